#include "tests/fix/fixes_of.h"

namespace atomcheck {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

constexpr const char* kLoad = R"toml(type = "f16"
global.A = "(16,64):(64,1)"
shared.s = "(16,64):(64,1)"
step = [{ from = "A", to = "s", atom = "UniversalCopy<uint128_t>", threads = "(16,8):(8,1)", values = "(1,8)" }])toml";

std::string LoadOf(const std::string& global, const std::string& symbols = "") {
  return Cat("symbols = { ", symbols, " }\n",
             Changed(kLoad, "A = \"(16,64):(64,1)\"", "A = " + global));
}

TEST(Fixes, NameTheRightChange) {
  EXPECT_THAT(FixesOf(Example("padded_rows")), ElementsAre(HasSubstr("from 20 to 24")));
  const std::string turned = Changed(Example("fragment_load"), "(32,16):(16,1)", "(32,16):(1,40)");
  EXPECT_THAT(FixesOf(turned), ElementsAre("use SM75_U16x4_LDSM_T"));
  const std::string sideways = Changed(Changed(kLoad, "(1,8)", "(8,1)"), "(16,8):(8,1)", "(2,64)");
  EXPECT_THAT(FixesOf(sideways).at(0), StartsWith("put the vector along mode 1"));
}

TEST(Fixes, OneServesWriterAndReader) {
  EXPECT_THAT(FixesOf(R"toml(type = "f32"
global.A = "(64,32):(32,1)"
global.B = "(64,32):(1,64)"
shared.s = "(32,32):(32,1)"
step = [
  { from = "A", to = "s", atom = "UniversalCopy<float>", threads = "(4,32):(32,1)" },
  { barrier = true },
  { from = "s", to = "B", atom = "UniversalCopy<float>", threads = "(32,4)" },
])toml"),
              ElementsAre("swizzle s with Sw<5,0,5>", HasSubstr("from 32 to 33")));
}

TEST(Costs, AFreeChangeComesBeforeMoreMemory) {
  EXPECT_THAT(FixesOf(Example("fragment_load")),
              ElementsAre("swizzle sA with Sw<1,3,3>",
                          EndsWith("(24,1); this takes 496 more bytes of shared memory")));
}

TEST(Costs, MoreMemoryComesBeforeBankConflicts) {
  EXPECT_THAT(FixesOf(Changed(Example("padded_rows"), "(20,1)", "(60,1)")),
              ElementsAre(AllOf(HasSubstr("from 60 to 72"), Not(HasSubstr("conflicts"))),
                          AllOf(HasSubstr("from 60 to 64"),
                                HasSubstr("adds bank conflicts to step 1 (32 "))));
}

TEST(Costs, ANarrowerAtomComesBeforeAskingMoreOfTheCaller) {
  const auto narrower =
      AllOf(StartsWith("use UniversalCopy<uint64_t>"), EndsWith("(2 a thread, up from 1)"));
  EXPECT_THAT(
      FixesOf(LoadOf("{ layout = '(16,64):(64,1)', align = 8 }")),
      ElementsAre(narrower, "align A to 16 bytes; this rules out some values of A's address"));
  EXPECT_THAT(FixesOf(LoadOf("'(16,64):(68,1)'")),
              ElementsAre(narrower, HasSubstr("changes how A must lie in global memory")));
  EXPECT_THAT(FixesOf(LoadOf("'(16,64):(ld,1)'", "ld = '?{div=4}'")),
              ElementsAre(narrower, "make ld a multiple of 8; this rules out some values of ld"));
}

TEST(Costs, APredicateComesBeforeFewerSizes) {
  EXPECT_THAT(FixesOf(LoadOf("'(M,64):(64,1)'", "M = '?'")),
              ElementsAre("predicate the copy", StartsWith("make M a multiple of 16")));
}

TEST(Fixes, APredicateLeavesNoOldContentsForALaterStep) {
  const std::string text = Changed(
      LoadOf("'(16,K):(64,1)'", "K = '?{div=8}'"), "}]",
      "}, { barrier = true }, { from = 's', to = 'r', atom = 'UniversalCopy<uint128_t>' }]\n"
      "registers.r = { threads = '(16,8):(8,1)', values = '(1,8)' }");
  EXPECT_THAT(FixesOf(text).at(0), EndsWith("leaves the rest of s for you to clear"));
  EXPECT_EQ(FixesOf(Changed(text, "\"UniversalCopy", "\"SM80_CP_ASYNC_CACHEGLOBAL")).at(0),
            "in step 1, predicate the copy and use SM80_CP_ASYNC_CACHEGLOBAL_ZFILL<uint128_t>");
}

TEST(Combinations, MendEveryErrorAndHoldNothingNeedless) {
  const Report report = Verified(Example("any_size"), true);
  ASSERT_EQ(report.findings.size(), 2);
  for (const Finding& finding : report.findings) {
    EXPECT_EQ(finding.fixes.at(0).summary,
              "predicate the copy; make ld a multiple of 8; this rules out some values of ld");
  }
  // The first map asks for a multiple of 8, and the second for one of 16.
  EXPECT_THAT(FixesOf(R"toml(type = "f16"
symbols.K = "?"
tensor_map.a = { dims = ["K", 8], strides = ["2 * K"], box = [8, 8] }
tensor_map.b = { dims = ["K", 8], strides = ["K"], box = [8, 8] }
assume = ["K <= 4096"])toml"),
              ElementsAre("make K a multiple of 16; this rules out some values of K"));
}

TEST(Conditions, AreNotSoughtAmongDozensOfSymbols) {
  std::vector<std::string> names, symbols;
  for (int i = 0; i < 40; ++i) symbols.push_back(names.emplace_back(Cat('m', i)) + " = '?'");
  const Report report =
      Verified(LoadOf(Cat("'(16,64):(64+", Join(names, "+"), ",1)'"), Join(symbols, ", ")));
  const Finding& finding = FindingFor(report, Rule::kMisaligned);
  EXPECT_THAT(finding.conditions, IsEmpty());
  EXPECT_TRUE(WitnessOf(finding, "m38") == 1 && WitnessOf(finding, "m39") == 2);
}

}  // namespace
}  // namespace atomcheck
