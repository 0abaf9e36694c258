// The kernels of tests/data/kernels, against what an H100 did with them.
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "src/base/npy.h"
#include "src/catalogue/tables.h"
#include "src/number/float_format.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kFolder = "tests/data/kernels/";

Json Expected() { return Json::parse(Contents(Cat(kFolder, "expected.json"))); }

// Under the sanitizers, every seventh.
bool IsSampled(int64_t index) { return Setting("ATOMCHECK_SANITIZED", 0) == 0 || index % 7 == 0; }

std::string InputBytes(const Json& input) {
  const ElementType& type = FindType(input["type"].get<std::string>());
  const FloatFormat* format = FloatFormatOf(type);
  const int64_t low = input["low"], high = input["high"];
  const uint32_t seed = input["seed"];
  const int64_t count = Product(input["shape"].get<std::vector<int64_t>>());
  std::string bytes;
  for (uint32_t i = 0; i < count; ++i) {
    uint32_t x = i + (seed << 20);
    for (int round = 0; round < 2; ++round) {
      x *= 2654435761U;
      x ^= x >> 15;
    }
    const int64_t value = low + x % (high - low + 1);
    const uint64_t bits = format ? DoubleToFloat(*format, static_cast<double>(value)) : value;
    bytes.append(reinterpret_cast<const char*>(&bits), type.bits / kByteBits);
  }
  return bytes;
}

void AddLoads(const Json& kernel, bool only_indices, std::vector<std::string>& arguments) {
  for (const auto& [name, input] : kernel["inputs"].items()) {
    if (!only_indices || input["type"] == "s32")
      arguments.push_back(Cat("--load=", name, '=', Scratch(name + ".bin", InputBytes(input))));
  }
}

uint32_t Crc32(std::string_view bytes) {
  uint32_t crc = ~0U;
  for (const unsigned char byte : bytes) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc % 2 * 0xEDB88320U);
  }
  return ~crc;
}

std::vector<double> Numbers(std::string_view bytes, const ElementType& type) {
  const size_t item_bytes = type.bits / kByteBits;
  std::vector<double> numbers;
  for (size_t at = 0; at < bytes.size(); at += item_bytes) {
    uint64_t bits = 0;
    bytes.copy(reinterpret_cast<char*>(&bits), item_bytes, at);
    numbers.push_back(FloatToDouble(*FloatFormatOf(type), bits));
  }
  return numbers;
}

Json ReportOn(const std::string& name, const std::string& ptx) {
  Scratch(name + ".ptx", ptx);
  std::vector<std::string> arguments = {
      "verify", "--format=json", "--time-limit=3600",
      Scratch(name + ".toml", Contents(Cat(kFolder, name, ".toml")))};
  AddLoads(Expected()["kernels"][name], true, arguments);
  return Json::parse(Atomcheck(arguments).out);
}

TEST(Corpus, ComputesWhatTheGpuDid) {
  const Json kernels = Expected()["kernels"];
  ASSERT_EQ(kernels.size(), 11U);
  for (int64_t index = 0; const auto& [name, kernel] : kernels.items()) {
    if (const char* only = std::getenv("ATOMCHECK_KERNEL"); only && name != only) continue;
    if (!IsSampled(index++)) continue;
    SCOPED_TRACE(name);
    std::vector<std::string> arguments = {
        "sim", Cat(kFolder, name, ".toml"),
        Cat("--save=", kernel["output"]["tensor"].get<std::string>(), "=-")};
    AddLoads(kernel, false, arguments);
    const Ran ran = Atomcheck(arguments);
    EXPECT_THAT(ran.err, testing::Not(testing::HasSubstr("error")));
    if (kernel.contains("crc32")) {
      EXPECT_EQ(Crc32(ran.out), kernel["crc32"]);
      continue;
    }
    const ElementType& type = FindType(kernel["output"]["type"].get<std::string>());
    const std::string npy = Contents(Cat(kFolder, kernel["npy"].get<std::string>()));
    EXPECT_THAT(Numbers(ran.out, type),
                testing::Pointwise(testing::DoubleNear(kernel["tolerance"].get<double>()),
                                   Numbers(npy.substr(ParseNpy(npy).header_bytes), type)));
  }
}

TEST(Corpus, IsProved) {
  const Json kernels = Expected()["kernels"];
  for (int64_t index = 1; const auto& [name, kernel] : kernels.items()) {
    if (!IsSampled(index++)) continue;
    const Json report = ReportOn(name, Contents(Cat(kFolder, name, ".ptx")));
    EXPECT_EQ(report["verdict"], "proved") << name << report["findings"] << report["doubts"];
  }
}

// A finding that a mutant must get: its rule, how its one or two instructions start, and words of
// its fix, if there is one. The mutant is known by its line.
struct Caught {
  const char* kernel;
  int line;
  const char *rule, *place, *other, *fix;
};

constexpr std::array kCaught = std::to_array<Caught>({
    {"matmul_sm80", 232, "data-race", "ldmatrix", "cp.async.cg", "cp.async.wait_group 2;"},
    {"matmul_sm80", 306, "data-race", "ldmatrix", "cp.async.cg", "bar.sync 0;"},
    {"matmul_sm80", 95, "wrong-element", "mma.sync", "", ""},
    {"matmul_sm90", 523, "data-race", "cp.async.cg", "wgmma.mma_async",
     "wgmma.wait_group.sync.aligned 1;"},
    {"matmul_fp8_sm90", 242, "wrong-element", "wgmma.mma_async", "", ""},
    {"matmul_tma_sm90", 407, "data-race", "wgmma.mma_async", "cp.async.bulk.tensor",
     "before line 424 of the PTX, on the next of the 3 mbarriers from global_smem+98304"},
    {"matmul_tma_sm90", 421, "wrong-element", "wgmma.mma_async", "", ""},
    {"matmul_tma_sm100", 364, "data-race", "tcgen05.ld", "tcgen05.mma",
     "on the mbarrier at global_smem+73760"},
    {"matmul_device_maps_sm90", 96, "wrong-element", "wgmma.mma_async", "", ""},
    {"matmul_specialised_sm90", 384, "data-race", "cp.async.bulk.tensor", "wgmma.mma_async",
     "before line 391 of the PTX, on the next of the 3 mbarriers from global_smem+90464"},
    {"matmul_specialised_sm90", 652, "data-race", "stmatrix", "cp.async.bulk.tensor",
     "cp.async.bulk.wait_group.read 0;"},
    {"attention_sm90", 235, "proxy-fence", "wgmma.mma_async", "st.shared",
     "fence.proxy.async.shared::cta;"},
    {"attention_sm90", 364, "data-race", "wgmma.mma_async", "", "wgmma.wait_group.sync.aligned 0;"},
    {"transpose_sm80", 184, "data-race", "ldmatrix", "st.shared", "bar.sync 0;"},
    {"softmax_sm80", 141, "data-race", "ld.shared", "st.shared", "bar.sync 0;"},
});

std::string MutantPtx(const Json& mutant) {
  std::string ptx = Contents(Cat(kFolder, mutant["kernel"].get<std::string>(), ".ptx"));
  const std::string old = mutant["old"];
  size_t at = ptx.find(old);
  for (int occurrence = 1; occurrence < mutant["occurrence"]; ++occurrence)
    at = ptx.find(old, at + 1);
  return ptx.replace(at, old.size(), mutant["new"].get<std::string>());
}

// Which access of a race runs later is the interpreter's choice.
bool Matches(const Json& finding, const Caught& caught) {
  const std::string first = finding.value("/ptx/text"_json_pointer, "");
  const std::string second = finding.value("/other/ptx/text"_json_pointer, "");
  return finding["rule"] == caught.rule &&
         ((first.contains(caught.place) && second.contains(caught.other)) ||
          (second.contains(caught.place) && first.contains(caught.other)));
}

TEST(Corpus, HasItsMutantsCaughtAndMended) {
  const Json mutants = Expected()["mutants"];
  ASSERT_EQ(mutants.size(), kCaught.size());
  for (size_t i = 0; i < kCaught.size(); ++i) {
    if (!IsSampled(static_cast<int64_t>(i))) continue;
    const Caught& caught = kCaught[i];
    SCOPED_TRACE(Cat(caught.kernel, ':', caught.line));
    ASSERT_EQ(mutants[i]["line"], caught.line);
    const Json report = ReportOn(caught.kernel, MutantPtx(mutants[i]));
    const Json& findings = report["findings"];
    const auto found = std::ranges::find_if(
        findings, [&](const Json& finding) { return Matches(finding, caught); });
    EXPECT_EQ(report["verdict"], "refuted");
    if (found == findings.end()) {
      ADD_FAILURE() << findings.dump().substr(0, 2000);
      continue;
    }
    const std::string fix = found->value("/fixes/0/summary"_json_pointer, "");
    EXPECT_EQ(fix.empty(), *caught.fix == '\0');
    EXPECT_THAT(fix, testing::HasSubstr(caught.fix));
    EXPECT_EQ(found->contains("/fixes/0/edits/1"_json_pointer), fix.starts_with("count turns"));
    EXPECT_FALSE(found->contains("/fixes/0/edits/2"_json_pointer));
  }
}

}  // namespace
}  // namespace atomcheck
