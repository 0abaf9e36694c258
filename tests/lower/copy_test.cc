#include "src/expr/syntax.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

using testing::HasSubstr;

std::string Conditions(const Finding& finding) { return Join(finding.conditions, " && "); }

TEST(Examples, FragmentLoad) {
  const Report report = Verified(Example("fragment_load"));
  EXPECT_EQ(Summary(report), "proved bank-conflict");
  EXPECT_EQ(report.steps[0].traffic.banks->wavefronts, 4);
  EXPECT_EQ(report.steps[0].traffic.banks->ideal_wavefronts, 2);
  EXPECT_THAT(report.findings[0].message,
              HasSubstr("lanes 0, 4 of warp 0 need different words of bank 0"));
  const std::string path = "examples/fragment_load.toml";
  EXPECT_THAT(Atomcheck({"sim", path, "--thread", "0"}).out,
              HasSubstr("sA(0,0)  sA(0,1)  sA(8,0)  sA(8,1)  sA(0,8)  sA(0,9)  sA(8,8)  sA(8,9)"));
  EXPECT_THAT(Atomcheck({"sim", path, "--thread", "41"}).out, HasSubstr("T41  sA(25,0)  sA(25,8)"));
}

TEST(Examples, AnySize) {
  const std::string text = Example("any_size");
  const Report report = Verified(text);
  EXPECT_EQ(Summary(report), "refuted misaligned out-of-bounds");
  const Finding& misaligned = FindingFor(report, Rule::kMisaligned);
  EXPECT_TRUE(WitnessOf(misaligned, "ld") == 65 && WitnessOf(misaligned, "thread") == 8);
  EXPECT_EQ(misaligned.location.line, 6);
  EXPECT_EQ(Conditions(misaligned), "ld % 8 == 0");
  EXPECT_EQ(Conditions(FindingFor(report, Rule::kOutOfBounds)), "M % 128 == 0");
  EXPECT_EQ(Summary(Changed(text, R"toml({ M = "?", ld = "?" })toml",
                            R"toml({ M = "?{div=128}", ld = "?{div=8}" })toml")),
            "proved");
  EXPECT_EQ(Summary(Changed(text, "\"ld >= 64\"", "\"ld % 8 == 0\", \"M % 128 == 0\"")), "proved");
  EXPECT_EQ(Conditions(FindingFor(Verified(Changed(text, "(128,64):(64,1)", "(96,64):(64,1)")),
                                  Rule::kOutOfBounds)),
            "M % 96 == 0");
}

TEST(Examples, HandSwizzle) {
  const std::string text = Example("hand_swizzle");
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_EQ(Verified(text).steps[0].traffic.banks->wavefronts, 4);
  EXPECT_THAT(Summary(Changed(text, " ^ (lane % 8)", "")),
              testing::StartsWith("refuted bank-conflict wrong-element"));
  EXPECT_THAT(Summary(Changed(text, "* 16\"", "* 16 + 4096\"")), HasSubstr("out-of-bounds"));
  EXPECT_THAT(Summary(Changed(text, "* 16\"", "* 16 + 8\"")), HasSubstr("misaligned"));
  EXPECT_EQ(Summary(Changed(text, "m8n8.x4", "m8n8.x2")), "refuted not-covered");
}

TEST(Examples, RealKernelsAreProvedAndConflictFree) {
  for (const char* name : {"gemm", "flash_attention_2"}) {
    const Report report = Verified(Example(name));
    EXPECT_EQ(Summary(report), "proved") << name;
    EXPECT_EQ(report.steps[0].traffic.sectors->sectors, 16);
  }
}

const std::string kStore = R"toml(type = "f16"
symbols = { M = "?{div=16}", N = "?{div=64}", ld = "?{div=8}" }
assume = ["ld >= N"]
shared.s = "(16,64):(64,1)"
global.C = "(M,N):(ld,1)"
step = [{ from = "s", to = "C", atom = "UniversalCopy<uint128_t>", threads = "(16,8):(8,1)", values = "(1,8)" }]
)toml";

TEST(Symbols, RowsOfAStoreMustNotOverlap) {
  EXPECT_EQ(Summary(kStore), "proved");
  const Report report = Verified(Changed(kStore, "assume = [\"ld >= N\"]", ""));
  EXPECT_EQ(Summary(report), "refuted write-race");
  EXPECT_EQ(Conditions(report.findings[0]), "ld >= N");
  EXPECT_EQ(Summary(Changed(kStore, "(M,N):(ld,1)", "(M,N,ld):(N,1,M*N)")), "proved");
}

TEST(Symbols, AFaultAtOneHugeSizeIsFound) {
  const std::string text =
      Changed(Changed(kStore, "ld = \"?{div=8}\"", "ld = \"?\""), "\"ld >= N\"",
              "\"ld >= N\", \"ld % 8 == 0 || ld == (1 << 40) - 1\"");
  EXPECT_TRUE(WitnessOf(FindingFor(Verified(text), Rule::kMisaligned), "ld") == kLargestSymbol - 1);
}

TEST(Symbols, EveryBaseAddressCounts) {
  const std::string text =
      Changed(kStore, "\"(M,N):(ld,1)\"", "{ layout = \"(M,N):(ld,1)\", align = 8 }");
  EXPECT_EQ(Conditions(FindingFor(Verified(text), Rule::kMisaligned)), "C.address % 16 == 0");
}

TEST(Symbols, OneRowNeedsNoAlignedPitch) {
  EXPECT_EQ(Summary(R"toml(type = "f16"
symbols.ld = "?"
global.A = "(1,64):(ld,1)"
shared.s = "(1,64):(64,1)"
step = [{ from = "A", to = "s", atom = "cp.async.cg.shared.global", threads = "(1,8)", values = "(1,8)" }])toml"),
            "proved");
}

TEST(Symbols, FreeStridesAreRefutedAtTheirSmallest) {
  const std::string text =
      Changed(Changed(kStore, "(ld,1)", "(ld,M)"), "UniversalCopy<uint128_t>", "DefaultCopy");
  EXPECT_TRUE(WitnessOf(FindingFor(Verified(text), Rule::kWriteRace), "ld") == 64);
}

TEST(Symbols, ASwizzledPitchHasItsCondition) {
  const Report report =
      Verified("symbols.ld = '?'\nassume = ['ld >= 64']\n" +
               Changed(Example("fragment_load"), "(32,16):(16,1)", "Sw<3,3,3> o (32,16):(ld,1)"));
  EXPECT_EQ(Conditions(FindingFor(report, Rule::kNotContiguous)), "ld % 8 == 0");
}

TEST(Predicates, StopSurplusThreads) {
  EXPECT_EQ(
      Summary(Changed(kStore, "\"(1,8)\"", "\"(1,8)\", predicated = true, launched_threads = 192")),
      "proved");
}

TEST(Copies, AStartWithinAByteIsWrongButDoesNotFault) {
  const std::string text =
      "type = 'u4'\nglobal.g = '(2,32):(1,2)'\nshared.s = '(2,32):(32,1)'\n"
      "step = [{ from = 'g', to = 's', atom = 'cp.async.cg.shared.global', threads = '(2,1)', "
      "values = '(1,32)' }]";
  EXPECT_EQ(Summary(text), "refuted misaligned not-contiguous");
  EXPECT_EQ(Atomcheck({"sim", Scratch("t.toml", text)}).status, 0);
}

TEST(Copies, ZeroFillFromAMisalignedSourceIsUndefinedButDoesNotFault) {
  const std::string text =
      "step = [{ instruction = 'cp.async.cg.shared.global 16 src_size', from_addresses = 'lane * "
      "20', to_addresses = 'lane * 16' }]";
  EXPECT_EQ(Summary(text), "refuted misaligned");
  EXPECT_THAT(Atomcheck({"sim", Scratch("t.toml", text)}).out, HasSubstr("undefined"));
  EXPECT_EQ(Atomcheck({"sim", Scratch("t.toml", Changed(text, " src_size", ""))}).status, 1);
}

TEST(Symbols, ContradictionsProveNothing) {
  EXPECT_THAT(Summary(Changed(kStore, "\"ld >= N\"", "\"ld >= N\", \"ld < 64\"")),
              HasSubstr("contradict"));
}

TEST(Predicates, ClipWholeVectorsOnly) {
  const std::string text =
      Changed(Changed(kStore, "\"(1,8)\"", "\"(1,8)\", predicated = true"), "?{div=16}", "?");
  EXPECT_EQ(Summary(Changed(text, "?{div=64}", "?{div=8}")), "proved");
  EXPECT_EQ(Conditions(FindingFor(Verified(Changed(text, "?{div=64}", "?")), Rule::kOutOfBounds)),
            "N % 8 == 0");
}

const std::string kChain = R"toml(type = "f32"
global.x = "(64,32):(32,1)"
global.y = "(64,32):(1,64)"
shared.s = "(32,32):(32,1)"
[[step]]
from = "x"
to = "s"
atom = "UniversalCopy<float>"
threads = "(4,32):(32,1)"
[[step]]
barrier = true
[[step]]
from = "s"
to = "y"
atom = "UniversalCopy<float>"
threads = "(32,4)"
)toml";

TEST(Chains, NeedTheirBarriersAndTheirTiles) {
  EXPECT_EQ(Summary(kChain), "proved bank-conflict");
  const std::string unordered = Changed(kChain, "[[step]]\nbarrier = true\n", "");
  EXPECT_EQ(Summary(unordered), "refuted bank-conflict missing-barrier");
  EXPECT_EQ(Summary("allow = ['missing-barrier', 'bank-conflict']\n" + unordered), "proved");
  EXPECT_EQ(Summary(Changed(unordered, "\"(32,4)\"", "\"(4,32):(32,1)\"")), "proved");
  EXPECT_EQ(Summary(Changed(kChain, "(64,32):(1,64)", "(96,32):(1,96)")),
            "refuted bank-conflict not-covered");
}

TEST(Chains, TensorsInUseMustNotOverlap) {
  const std::string text = R"toml(type = "f32"
shared.a = { layout = "32:1", address = 0 }
shared.b = { layout = "32:1", address = 128 }
step = [{ from = "a", to = "b", atom = "DefaultCopy", threads = "32:1" }])toml";
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_EQ(Summary(Changed(text, "128", "124")), "refuted write-race");
}

TEST(Copies, ALayoutThatFoldsLosesElements) {
  const std::string text = R"toml(type = "f32"
global.a = "(32,2):(1,32)"
shared.b = "(32,2):(1,0)"
step = [{ from = "a", to = "b", atom = "UniversalCopy<float>", threads = "(32,1)" }])toml";
  EXPECT_EQ(Summary(text), "refuted wrong-element");
  EXPECT_THAT(Summary(Changed(text, "(32,2):(1,0)", "Sw<3,0,0> o (32,2):(1,32)")),
              HasSubstr("not-bijective"));
}

TEST(Copies, AutoVectorizingTakesTheWidestRun) {
  const std::string text = Changed(kStore, "UniversalCopy<uint128_t>", "AutoVectorizingCopy");
  EXPECT_EQ(Verified(text).steps[0].title, "ld.shared.v4.b32 + st.global.v4.b32");
  EXPECT_EQ(Verified(Changed(text, "(16,64):(64,1)", "(16,64):(1,16)")).steps[0].title,
            "ld.shared.b16 + st.global.b16");
}

TEST(Copies, AnAtomWithNoInstructionIsTakenAtItsWord) {
  const std::string text =
      "atom.L = { src = '((16,2),128):((128,0),1)', dst = '(32,(32,2)):(32,(1,1024))' }\n" +
      Changed(Example("fragment_load"), "SM75_U32x2_LDSM_N", "L");
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_EQ(Verified(text).evidence, Evidence::kUser);
  EXPECT_EQ(Summary(Changed(text, "(32,16):(16,1)", "(32,16):(20,1)")), "refuted misaligned");
  EXPECT_THAT(Summary(Changed(text, "(1,1024)", "(1,512)")), HasSubstr("not-bijective"));
}

TEST(Waivers, ProveNothingThatWasNotChecked) {
  EXPECT_EQ(
      Summary("allow = ['atom-shape']\n" + Example("fragment_load") + "launched_threads = 48"),
      "undecided");
  const std::string shifted = Changed(Example("tma_two_boxes"), "align = 1024", "align = 128");
  EXPECT_EQ(Summary("allow = ['unsupported-arch']\narch = 'sm_80'\n" + shifted),
            "refuted wrong-element");
}

TEST(Enumeration, DecidesWhatZ3CannotAndSaysSo) {
  // The strides interleave, so no inverse is guessed.
  const Report report = Verified(
      "symbols.M = '?'\nassume = ['M > 9']\natom.A = { src = '(1,(3,4)):(0,(4,3))', dst = "
      "'(1,(4,3)):(0,(3,4))' }");
  EXPECT_EQ(Summary(report), "proved");
  EXPECT_THAT(report.checks,
              testing::Contains(testing::Field(&Check::method, Method::kEnumeration)));
}

TEST(Copies, MovmatrixTransposesFragments) {
  const std::string text = R"toml(type = "f16"
registers.a = { tv = "((4,8),2):((16,1),8)", tiler = [8, 8] }
registers.b = { tv = "((4,8),2):((2,8),1)", tiler = [8, 8] }
step = [{ from = "a", to = "b", atom = "movmatrix.sync.aligned.m8n8.trans.b16" }])toml";
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_EQ(Summary(Changed(text, "((2,8),1)", "((16,1),8)")), "refuted wrong-element");
}

TEST(Copies, RawStepsFillATileTogether) {
  const std::string text = Changed(Example("hand_swizzle"), "m8n8.x4", "m8n8.x2") + R"toml([[step]]
from = "sA"
to = "rA"
instruction = "ldmatrix.m8n8.x2.shared.b16"
addresses = "lane % 16 * 128 + (1 ^ lane % 8) * 16"
register = 2
)toml";
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_EQ(Summary(Changed(text, "register = 2", "register = 1")),
            "refuted not-covered wrong-element");
}

}  // namespace
}  // namespace atomcheck
