// `atomcheck run`, as a process, since the program's own output passes through it.
#include <sys/resource.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "src/base/process.h"
#include "src/runtime/fat_binary.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;

constexpr std::chrono::seconds kPatience{900};
const std::string kPrograms = "tests/data/programs/";
const std::string kCalls = kPrograms + "calls.cu";
const std::string kExample = "examples/programs/stage_rows.cu";

struct RanProgram : Ran {
  nlohmann::json report;

  std::set<std::string> Rules(const std::string& severity) const {
    std::set<std::string> rules;
    for (const nlohmann::json& finding : report["findings"]) {
      if (finding["severity"] == severity) rules.insert(finding["rule"].get<std::string>());
    }
    return rules;
  }
};

RanProgram RunOnStandIn(const std::vector<std::string>& arguments) {
  static const TemporaryFolder kFolder;
  const fs::path& folder = kFolder.path();
  std::vector<std::string> command = {
      "/bin/sh", "-c",
      R"(ATOMCHECK_CACHE=$0/cache src/cli/atomcheck run --report "$0/report" "$@" >"$0/out" 2>"$0/err"; echo $?)",
      folder};
  command.append_range(arguments);
  const int status = std::stoi(RunProcess(command, fs::current_path(), kPatience).output);
  return {{status, Contents(folder / "out"), Contents(folder / "err")},
          nlohmann::json::parse(Contents(folder / "report"))};
}

TEST(Calls, GiveWhatAnH100Gave) {
  std::string printed;
  for (const char* part :
       {"device", "memory", "streams", "launches", "maps", "misaligned", "stray", "trap", "assert"})
    printed += RunOnStandIn({"--no-fixes", kCalls, "--", part}).out;
  EXPECT_EQ(printed, Contents(kPrograms + "calls.txt"));
}

TEST(Calls, ThatAreRefusedAreFindings) {
  EXPECT_THAT(RunOnStandIn({kCalls, "--", "launches"}).err,
              HasSubstr("until cudaFuncAttributeMaxDynamicSharedMemorySize is set higher"));
  EXPECT_THAT(RunOnStandIn({kCalls, "--", "maps"}).err,
              AllOf(HasSubstr("error[tma-stride]"), HasSubstr("strides are [272] bytes")));
  EXPECT_THAT(RunOnStandIn({kCalls, "--", "assert"}).err, HasSubstr("`is_assertion == 0` fails"));
}

TEST(Calls, ThatAreLackedFailAndAreNamed) {
  const RanProgram ran = RunOnStandIn({kCalls, "--", "graph"});
  EXPECT_THAT(ran.out, HasSubstr("801 cudaErrorNotSupported"));
  EXPECT_THAT(ran.err, HasSubstr("lacks cudaGraphCreate"));
  EXPECT_NE(ran.report["verdict"], "proved");
  EXPECT_EQ(RunOnStandIn({kCalls, "--", "device"}).status, 3);
}

TEST(Reports, SurviveACrash) {
  const RanProgram ran = RunOnStandIn({kCalls, "--", "crash"});
  EXPECT_EQ(ran.status, 1);
  EXPECT_EQ(ran.report["exit_status"], 134);
  EXPECT_EQ(ran.report["launches"].size(), 1);
  EXPECT_EQ(ran.Rules("error"), std::set<std::string>{"uninitialized-read"});
}

TEST(Memory, IsTouchedLazilyAndAProofKeepsTheProgramsStatus) {
  const RanProgram ran = RunOnStandIn({"--", kCalls, "pool"});
  EXPECT_EQ(ran.report["verdict"], "proved");
  EXPECT_EQ(ran.status, 7);
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  EXPECT_LT(usage.ru_maxrss, 2 << 20);
}

TEST(Sources, AreCompiledAgainWhenAFileThatTheyIncludeChanges) {
  const TemporaryFolder folder;
  const fs::path includes = folder.path() / "it's $(odd)";
  fs::create_directory(includes);
  const std::string source = Scratch("status.cu",
                                     "#include <status.h>\n__global__ void K() {}\nint main() { "
                                     "K<<<1, 1>>>(); return STATUS + sizeof TEXT; }\n");
  const auto status_with = [&](const std::string& header) {
    fs::copy_file(Scratch("given.h", header), includes / "status.h",
                  fs::copy_options::overwrite_existing);
    return RunOnStandIn({"-I" + includes.string(), "-DTEXT=\"a, `b`\"", source});
  };
  EXPECT_EQ(status_with("#define STATUS 10\n").status, 17);
  EXPECT_EQ(status_with("#define STATUS 20\n").status, 27);
  const RanProgram broken = status_with("#define STATUS nothing\n");
  EXPECT_EQ(broken.status, 2);
  EXPECT_THAT(broken.err, AllOf(HasSubstr("does not compile"), HasSubstr("status.cu:3")));
}

TEST(Calls, FillByElementsAsTheDriverDoes) {
  const std::string source = Scratch("fills.cu", R"(
#include <cuda.h>
#include <cstdio>
int main() {
  unsigned *device, host[3];
  cudaMalloc(&device, sizeof host);
  cuMemsetD32Async(CUdeviceptr(device), 0x1020304, 3, 0);
  cuMemsetD16(CUdeviceptr(device + 2), 0x506, 1);
  const int beyond = cuMemsetD32(CUdeviceptr(device), 0, 4);
  cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost);
  printf("%x %x %d", host[1], host[2], beyond);
})");
  EXPECT_EQ(RunOnStandIn({source}).out, "1020304 1020506 1");
}

std::string Built(const std::vector<std::string>& flags) {
  const std::string prefix = ATOMCHECK_TOOLCHAIN, executable = Scratch("built");
  std::vector<std::string> command = {prefix + "/bin/nvcc",
                                      "-ccbin",
                                      prefix + "/bin/x86_64-conda-linux-gnu-g++",
                                      "--no-device-link",
                                      kExample,
                                      "-o",
                                      executable};
  command.append_range(flags);
  const ProcessResult result = RunProcess(command, fs::current_path(), kPatience);
  EXPECT_TRUE(result.succeeded) << result.output;
  return executable;
}

TEST(Executables, GiveTheirPtxHoweverItIsCompressed) {
  for (const char* mode : {"speed", "none"}) {
    const RanProgram ran =
        RunOnStandIn({Built({"-cudart=shared", "-arch=sm_80", Cat("--compress-mode=", mode)})});
    EXPECT_EQ(ran.out, "PASS\n") << ran.err;
    EXPECT_EQ(ran.report["arch"], "sm_80");
    EXPECT_EQ(ran.status, 0);
  }
  EXPECT_THROW(PtxIn(std::string("\x50\xED\x55\xBA\1\0\x10\0\x40\0\0\0\0\0\0\0", 16) +
                     std::string(64, '\x7F')),
               InputError);
}

TEST(Executables, ThatCannotBeServedAreBadInputWithARemedy) {
  EXPECT_EQ(RunOnStandIn({"README.md"}).status, 2);
  const RanProgram linked_in = RunOnStandIn({Built({"-arch=compute_80"})});
  EXPECT_EQ(linked_in.status, 2);
  EXPECT_THAT(linked_in.err, HasSubstr("-cudart shared"));
  const RanProgram only_machine_code =
      RunOnStandIn({Built({"-cudart=shared", "-gencode=arch=compute_90,code=sm_90"})});
  EXPECT_EQ(only_machine_code.status, 2);
  EXPECT_THAT(only_machine_code.err, AllOf(HasSubstr("no PTX"), HasSubstr("code=compute_90a")));
}

TEST(Programs, MayUseThrustsVectors) {
  const RanProgram ran = RunOnStandIn({kPrograms + "vectors.cu"});
  EXPECT_EQ(ran.out, "9 25 3 0\n");
  EXPECT_EQ(ran.status, 0) << ran.err;
}

TEST(Programs, GetAVerifiedFixAtTheirOwnLine) {
  const RanProgram ran = RunOnStandIn({"-DEARLY", kExample});
  EXPECT_EQ(ran.status, 1);
  EXPECT_THAT(ran.err, AllOf(HasSubstr("error[data-race]"), HasSubstr("stage_rows.cu:21"),
                             HasSubstr("(verified)")));
}

// ATOMCHECK_PROGRAMS=1 takes all of them, CUTLASS's too.
TEST(Programs, PrintWhatAnH100DidOrShowTheirHazard) {
  const nlohmann::json cases = nlohmann::json::parse(Contents(kPrograms + "expected.json"));
  const auto stride = static_cast<size_t>(Setting("ATOMCHECK_PROGRAMS", 12));
  for (size_t i = 0; i < cases.size(); i += stride) {
    const nlohmann::json& expected = cases[i];
    SCOPED_TRACE(expected.dump());
    std::vector<std::string> arguments = {"--no-fixes", "--arch", expected["arch"],
                                          "-I" + kPrograms, "-DNDEBUG"};
    for (const std::string definition : expected["defines"]) arguments.push_back("-D" + definition);
    arguments.insert(arguments.end(), {kPrograms + expected["file"].get<std::string>(), "--"});
    arguments.append_range(expected["args"].get<std::vector<std::string>>());
    const RanProgram ran = RunOnStandIn(arguments);
    if (!expected["rules"].empty()) {
      EXPECT_THAT(ran.Rules("error"), testing::Contains(testing::AnyOfArray(
                                          expected["rules"].get<std::vector<std::string>>())));
    } else if (!expected.contains("h100")) {
      EXPECT_THAT(ran.out, testing::StartsWith("PASS"));
      EXPECT_THAT(ran.Rules("error"), testing::IsEmpty());
    } else if (ran.Rules("error") != std::set<std::string>{"uninitialized-read"} ||
               !expected["why"].get<std::string>().starts_with("no hazard")) {
      EXPECT_EQ(ran.out, expected["h100"][0].get<std::string>() + '\n');
      EXPECT_EQ(ran.report["verdict"], "proved") << ran.err;
    }
  }
}

}  // namespace
}  // namespace atomcheck
