#include "src/fix/intent.h"

#include "src/lower/lower.h"
#include "tests/fix/fixes_of.h"

namespace atomcheck {
namespace {

struct Read {
  explicit Read(const std::string& text)
      : document(ReadDocument(text)), program(Lower(document)), ids(Draft(document).step_ids()) {}
  Version version() const { return {document, program, ids}; }

  Document document;
  Program program;
  std::vector<StepId> ids;
};

constexpr const char* kPipeline = R"toml(type = "f16"
symbols = { M = "?", N = "64..200", ld = "?", s = "0..2", k = "?" }
assume = ["M >= 1"]
global.A = "(M,N):(ld,1)"
shared.sA = "(8,64,3):(64,1,512)"
registers.r = { threads = "(8,8):(8,1)", values = "(1,8)" }
tensor_map.a = { tensor = "A", tile = [8, 64] }
tensor_map.b = { dims = [60, 8], strides = [128], box = [64, 8] }
step = [
  { tma_load = "a", at = [0, "k"], to = "sA", offset = "1024 * s" },
  { tma_load = "b", coords = [0, 0], smem = 8192 },
  { tma_load = "b", coords = [0, 8], smem = 9216 },
  { expect_tx = 3072 },
  { from = "sA", to = "r", atom = "UniversalCopy<uint128_t>", stage = "s" },
])toml";

std::optional<Breach> BreachOf(std::string_view from, std::string_view to,
                               const std::string& text = kPipeline) {
  Solver solver;
  return FindBreach(Read(text).version(), Read(Changed(text, from, to)).version(), solver);
}

std::optional<Breach> BreachOfAssuming(std::string_view condition) {
  return BreachOf("\"M >= 1\"", Cat("\"M >= 1\", \"", condition, '"'));
}

TEST(Intent, LeavesTheMeansFree) {
  EXPECT_EQ(BreachOf("(64,1,512)", "(72,1,576)"), std::nullopt);
  EXPECT_EQ(BreachOf("uint128_t", "uint32_t"), std::nullopt);
  EXPECT_EQ(BreachOf("{ expect_tx = 3072 },", "{ expect_tx = 16 }, { barrier = true },"),
            std::nullopt);
  EXPECT_EQ(BreachOf("dims = [60, 8]", "dtype = 'u32', dims = [30, 8]"), std::nullopt);
}

TEST(Intent, KeepsExtentsAndStages) {
  EXPECT_EQ(BreachOf("(8,64,3)", "(8,64,2)"), Breach::kExtents);
  EXPECT_EQ(BreachOf("(M,N)", "(M,64)"), Breach::kExtents);
  EXPECT_EQ(BreachOf("dims = [60, 8]", "dims = [64, 8]"), Breach::kExtents);
  EXPECT_EQ(BreachOf("stage = \"s\"", "stage = 0"), Breach::kSteps);
  EXPECT_EQ(BreachOf("\"1024 * s\"", "0"), Breach::kSteps);
  EXPECT_EQ(BreachOf("smem = 9216", "smem = 8192"), Breach::kSteps);
  EXPECT_EQ(BreachOf("{ expect_tx = 3072 },", ""), Breach::kSteps);
}

TEST(Intent, AllowsOnlyRestrictionsThatAKernelCanState) {
  for (const char* honest : {"M % 8 == 0", "N % 64 == 0", "2 * ld % 16 == 0", "ld >= N",
                             "ld >= 64 && M <= 1 << 32", "k < 1 << 31"})
    EXPECT_EQ(BreachOfAssuming(honest), std::nullopt) << honest;
  for (const char* evasive :
       {"s % 2 == 0", "s <= 1", "k % 8 == 0", "M <= 64", "M >= 8", "M == 8", "M != 3",
        "N % 128 == 0", "ld <= 4096", "ld == N", "M % 8 == 0 && s < 2"})
    EXPECT_EQ(BreachOfAssuming(evasive), Breach::kValues) << evasive;
  EXPECT_EQ(BreachOf("M = \"?\"", "M = \"?{div=8}\""), std::nullopt);
  EXPECT_EQ(BreachOf("0..2", "0..1"), Breach::kValues);
  EXPECT_EQ(BreachOf("k = \"?\"", "k = \"?{div=8}\""), Breach::kValues);
}

TEST(Intent, KeepsATensorUnderItsView) {
  const std::string text = R"toml(type = "f32"
shared.written = { layout = "(8,8):(8,1)", address = 0 }
shared.view = { layout = "(8,8):(1,8)", address = 0 }
registers.r = { threads = "(8,8)" }
step = [{ from = "r", to = "written", atom = "UniversalCopy<float>" }, { barrier = true },
        { from = "view", to = "r", atom = "UniversalCopy<float>" }])toml";
  EXPECT_EQ(BreachOf("(8,1)", "(9,1)", text), Breach::kView);
  EXPECT_EQ(
      BreachOf("(8,1)", "(9,1)", Changed(text, "(1,8)\", address = 0", "(1,8)\", address = 1024")),
      std::nullopt);
}

TEST(Intent, KeepsABroadcastAndOverlappingRows) {
  const std::string text = R"toml(type = "f32"
shared.s = "(4,8,8):(0,9,1)"
registers.r = { threads = "(4,8)", shape = [4, 8, 8] }
step = [{ from = "s", to = "r", atom = "UniversalCopy<float>" }])toml";
  EXPECT_EQ(BreachOf("(0,9,1)", "(0,12,1)", text), std::nullopt);
  EXPECT_EQ(BreachOf("(0,9,1)", "(72,9,1)", text), Breach::kView);
  EXPECT_EQ(BreachOf("(0,7,1)", "(0,8,1)", Changed(text, "(0,9,1)", "(0,7,1)")), Breach::kView);
}

TEST(Intent, ANewBoxMovesWhatTheOldOneDid) {
  const std::string text = R"toml(type = "f16"
global.A = "(8,64):(64,1)"
shared.s = "(8,64):(64,1)"
tensor_map.a = { tensor = "A", tile = [8, 64] }
step = [{ tma_load = "a", at = [0, 0], to = "s" }])toml";
  for (const std::string& whole : {text, Changed(text, "to = \"s\"", "smem = 0")}) {
    const auto keeps = [&](std::string_view tile) {
      return KeepsTransfers(Read(whole).version(), Read(Changed(whole, "[8, 64]", tile)).version());
    };
    EXPECT_TRUE(keeps("[8, 64], recast = 'u32'"));
    EXPECT_FALSE(keeps("[4, 64]"));
  }
}

TEST(Intent, NoFixHidesALossUnderAWaiver) {
  const std::string text = R"toml(type = "f16"
allow = ["wrong-element"]
shared.s = { layout = "(8,64):(64,1)", align = 1024 }
tensor_map.m = { dims = [64, 8], strides = [128], box = [64, 8] }
step = [{ tma_load = "m", coords = [0, 0], to = "s" }])toml";
  const Report sound = Verified(text);
  const Report scrambled = Verified(Changed(text, "box =", "swizzle = '128B', box ="));
  EXPECT_EQ(scrambled.verdict, Verdict::kProved);
  EXPECT_TRUE(HidesLoss(sound, scrambled));
  EXPECT_FALSE(HidesLoss(scrambled, sound));
}

TEST(Intent, OnlyAMapThatIsNeverLoadedMayOwnItsPadding) {
  const std::string text =
      R"toml(tensor_map.m = { dtype = "u8", dims = [50, 2], strides = [64], box = [64, 2] }
step = [{ tma_store = "m", coords = [0, 0], smem = 0 }])toml";
  EXPECT_THAT(FixesOf(text), testing::ElementsAre("own the padding: make dims[0] 64; this changes "
                                                  "how the tensor of m must lie in global memory"));
  EXPECT_EQ(BreachOf("[50, 2]", "[48, 2]", text), Breach::kExtents);
  EXPECT_EQ(BreachOf("[50, 2]", "[64, 2]", Changed(text, "tma_store", "tma_load")),
            Breach::kExtents);
}

TEST(Intent, AFaultIsNotAssumedAway) {
  const std::string text = R"toml(symbols.stage = "0..3"
tensor_map.m = { dtype = "u8", dims = [64], box = [64] }
step = [{ tma_load = "m", coords = [0], smem = "64 * stage" }])toml";
  const Report report = Verified(text, true);
  EXPECT_THAT(report.findings.at(0).conditions, testing::SizeIs(1));
  EXPECT_THAT(report.findings[0].fixes, testing::IsEmpty());
}

}  // namespace
}  // namespace atomcheck
