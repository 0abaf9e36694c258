// Every kernel that the harness generates must get through ptxas, and AMD's entries through LLVM.
#include <algorithm>
#include <filesystem>
#include <set>

#include "src/base/process.h"
#include "src/catalogue/tables.h"
#include "src/generate/probes.h"
#include "src/trial/trial.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

bool IsNvidias(const Instruction& instruction) {
  return instruction.architectures[0]->family == DefaultArchitecture().family;
}

ProcessResult RunTool(const char* variable, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), std::filesystem::canonical(EnvironmentVariable(variable)));
  return RunProcess(arguments, ".", std::chrono::seconds(300));
}

ProcessResult Ptxas(const std::string& ptx, const std::string& target) {
  return RunTool(
      "PTXAS", {"-O0", "-arch", target, "-o", Scratch("kernel.cubin"), Scratch("kernel.ptx", ptx)});
}

void ExpectAssembles(const std::string& text, const Settings& settings, std::string target) {
  static std::set<std::string> seen;
  const Program program = Place(ReadConcrete(text, "", settings), settings);
  if (target.empty())
    target = program.architecture->name == "sm_90" ? "sm_90a" : program.architecture->name;
  const std::string ptx = PrepareLaunch(program, target).ptx;
  if (!seen.insert(ptx).second) return;
  const ProcessResult result = Ptxas(ptx, target);
  EXPECT_TRUE(result.succeeded) << text << result.output;
}

TEST(Assemble, EachEntryForItsLeastArchitecture) {
  for (const InstructionPtr& instruction : AllInstructions()) {
    if (IsNvidias(*instruction))
      ExpectAssembles(ProbeDocument(*instruction), {}, instruction->architectures[0]->name);
  }
}

TEST(Assemble, BlackwellsExampleAndWrapper) {
  ExpectAssembles(Example("tmem_epilogue"), {}, "");
  ExpectAssembles(ProbeDocument(*FindCuteAtom("SM100_U8x16_LDSM_T")->instructions[0]), {}, "");
}

// With vector registers for the placeholders. An address in global memory takes two.
std::string AmdLine(const Instruction& instruction) {
  std::string line = instruction.assembly;
  for (const auto& [side, operand] :
       {std::pair{"%from", instruction.from}, {"%to", instruction.to}}) {
    const int64_t last = 3 + CeilDiv(operand.bits, kRegisterBits);
    line = operand.in_memory()
               ? ReplaceAll(line, side, operand.space == Space::kGlobal ? "v[0:1]" : "v0")
               : ReplaceAll(line, Cat(side, "_registers"), Cat("v[4:", last, ']'));
  }
  return line + '\n';
}

TEST(Assemble, AmdsEntriesExactlyWhereTheCatalogueSays) {
  for (const Architecture& architecture : AllArchitectures()) {
    if (architecture.family == DefaultArchitecture().family) continue;
    std::string text;
    std::vector<InstructionPtr> lines;
    for (const InstructionPtr& instruction : AllInstructions()) {
      if (IsNvidias(*instruction) || instruction->evidence != Evidence::kAssembled) continue;
      text += AmdLine(*instruction);
      lines.push_back(instruction);
    }
    ASSERT_GT(lines.size(), 30);
    const std::string errors =
        RunTool("CLANG", {"-c", "-target", "amdgcn-amd-amdhsa", "-mcpu=" + architecture.name, "-o",
                          Scratch("amd.o"), Scratch("amd.s", text)})
            .output;
    for (size_t i = 0; i < lines.size(); ++i) {
      EXPECT_NE(errors.contains(Cat("amd.s:", i + 1, ':')),
                std::ranges::contains(lines[i]->architectures, &architecture))
          << lines[i]->name << " on " << architecture.name << '\n'
          << errors;
    }
  }
}

TEST(Assemble, EachRecordedKernel) {
  for (const char* name : {"examples", "random", "steps"}) {
    for (const Recording& recording :
         ParseRecordings(Contents(Cat("gpu_validation/recordings/", name, ".jsonl")))) {
      if (recording.launch_hash.empty()) continue;
      ExpectAssembles(recording.document, {recording.settings.begin(), recording.settings.end()},
                      "");
    }
  }
}

TEST(Assemble, BlackwellsTransfers) {
  ExpectAssembles(R"toml(cluster = 2
tensor_map.m = { dtype = "u8", dims = [32, 8], strides = [32], box = [16, 1] }
step = [
  { tma_load = "m", coords = [0], rows = [5, 0, 9, 2], smem = 0 },
  { tma_load = "m", coords = [0, 0], smem = 128, cta = 1, cta_group = 2 },
  { tma_store = "m", coords = [0], rows = [3, 2, 1, 0], smem = 0 },
  { bulk_copy = 32, from = "shared", to = "global", byte_mask = 0x0FF0 },
  { tensormap_replace = "m", dtype = "16U4_ALIGN8B", box = [32, 1], swizzle = "128B_atom_32B" },
])toml",
                  {}, "");
}

}  // namespace
}  // namespace atomcheck
