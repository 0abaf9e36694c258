#include "tests/fix/fixes_of.h"

namespace atomcheck {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

std::string Ramp(size_t count) {
  std::string bytes(count, '\0');
  for (size_t i = 0; i < count; ++i) bytes[i] = static_cast<char>(i % 251 + 1);
  return bytes;
}

std::string SharedAfter(const std::string& text, const std::string& load) {
  const Ran ran = Atomcheck({"sim", Scratch("t.toml", text), "--load", load, "--save", "shared=-"});
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
  return ran.out;
}

TEST(Repairs, AWideSwizzledBoxFoldsOrSplits) {
  const std::string whole = Example("tma_two_boxes");
  const std::string text =
      Changed(Changed(whole, "tile = [64, 64]", "tile = [64, 128]"),
              "[[step]]\ntma_load = \"b\"\nat = [0, 64]\nto = \"sB\"\noffset = 8192\n\n", "");
  const Report report = Verified(text, true);
  EXPECT_EQ(Summary(report), "refuted tma-swizzle-span");
  const std::vector<Fix>& fixes = report.findings[0].fixes;
  ASSERT_GE(fixes.size(), 2);
  EXPECT_THAT(fixes[0].summary, StartsWith("fold"));
  EXPECT_THAT(fixes[0].calls.at(0),
              HasSubstr("/*dims*/ {64, 64, 2}, /*strides*/ {256, 128}, /*box*/ {64, 64, 2}"));
  EXPECT_THAT(fixes[1].summary, StartsWith("split each transfer into 2 boxes"));
  const std::string load = "B=" + Scratch("b", Ramp(size_t{2} * 64 * 128));
  for (const Fix& fix : fixes)
    EXPECT_TRUE(SharedAfter(fix.document, load) == SharedAfter(whole, load)) << fix.summary;
}

TEST(Repairs, ARecastMustNotMoveTheEdge) {
  const std::string text = Example("tma_wide_box");
  EXPECT_EQ(Summary(text), "refuted tma-box");
  EXPECT_THAT(FixesOf(text), ElementsAre("recast to u16, with an inner box of 256",
                                         StartsWith("fold"), StartsWith("split")));
  const std::string odd = Changed(Changed(text, "(128,1024):(1024,1)", "(128,1001):(1008,1)"),
                                  "at = [0, 0]", "at = [0, 512]");
  EXPECT_THAT(FixesOf(odd), ElementsAre(StartsWith("split each transfer into 2 boxes")));
  EXPECT_THAT(Summary(Changed(odd, "tile = [1, 512]", "tile = [1, 512], recast = 'u16'")),
              HasSubstr("tma-dims"));
}

TEST(Repairs, InTheDriversTermsLeaveTheSameBytes) {
  const std::string text =
      R"toml(tensor_map.m = { dtype = "f16", dims = [1024, 9], strides = [2048], box = [512, 2], oob_fill = "nan" }
step = [{ tma_load = "m", coords = [256, 8], smem = 128 }, { expect_tx = 2048 }])toml";
  const Report report = Verified(text, true);
  const std::vector<Fix>& fixes = report.findings.at(0).fixes;
  ASSERT_EQ(fixes.size(), 3);
  EXPECT_EQ(fixes[0].summary, "recast to f32, with an inner box of 256");
  EXPECT_THAT(fixes[2].summary, HasSubstr("4 boxes"));
  const std::string global = Ramp(size_t{2048} * 9);
  std::string expected = std::string(128, '\0') + global.substr(8 * 2048 + 512, 1024);
  while (expected.size() < 128 + 2048) expected += "\xF7\x7F";
  for (const Fix& fix : fixes)
    EXPECT_TRUE(SharedAfter(fix.document, "global=" + Scratch("g", global)) == expected)
        << fix.summary;
  EXPECT_THAT(FixesOf(Changed(text, "f16", "tf32")),
              testing::Not(testing::Contains(StartsWith("recast"))));
}

TEST(Repairs, StridesAndBuffers) {
  EXPECT_THAT(FixesOf("tensor_map.m = { dtype = 'f16', dims = [100, 8, 2], strides = [200, 1600], "
                      "box = [64, 8, 1] }"),
              ElementsAre(HasSubstr("[208, 1664]")));
  EXPECT_THAT(FixesOf("tensor_map.m = { dtype = 'f16', dims = [64], box = [64] }\nstep = [{ "
                      "tma_load = 'm', coords = [0], smem = 16 }]"),
              ElementsAre("align the buffer to 128 bytes"));
}

TEST(Repairs, ASwizzleGetsItsAlignmentAndItsSpan) {
  EXPECT_THAT(FixesOf(Changed(Example("tma_two_boxes"), "align = 1024", "align = 128")).at(0),
              "align sB to 1024 bytes");
  EXPECT_THAT(FixesOf(R"toml(type = "f16"
global.A = "(8,32):(32,1)"
shared.s = { layout = "Sw<3,3,3> o (8,32):(32,1)", align = 1024 }
tensor_map.m = { tensor = "A", tile = [8, 32], swizzle = "128B" }
step = [{ tma_load = "m", at = [0, 0], to = "s" }])toml"),
              testing::Contains(HasSubstr("swizzle = \"64B\"")));
}

constexpr const char* kWideBox = R"toml(type = "f16"
global.B = "(128,128):(128,1)"
shared.sB = { layout = "Sw<3,3,4> o (64,128,3):(128,1,8192)", align = 1024 }
tensor_map.b = { tensor = "B", tile = [64, 128], swizzle = "128B" }
step = [{ tma_load = "b", at = [0, 0], to = "sB" }, { expect_tx = 16384 }])toml";

TEST(Repairs, ANewLayoutKeepsTheStages) {
  EXPECT_THAT(FixesOf(kWideBox),
              testing::AllOf(testing::SizeIs(2),
                             testing::Each(HasSubstr("(64,(64,2),3):(64,(1,4096),8192)"))));
}

TEST(Repairs, AHalfLoadedTileIsLoadedAndNotCutDown) {
  const std::string text =
      Changed(kWideBox, "Sw<3,3,4> o (64,128,3):(128,1,8192)", "Sw<3,3,3> o (128,128):(128,1)");
  EXPECT_THAT(FixesOf(text),
              testing::AllOf(
                  testing::Not(testing::IsEmpty()),
                  testing::Each(HasSubstr(
                      "load the rest of sB too; in step 2, expect 32768 bytes; this moves more"))));
}

TEST(Repairs, ASecondBoxGetsItsPlaceInTheTile) {
  EXPECT_THAT(FixesOf(Changed(Example("tma_two_boxes"), "offset = 8192\n", "")),
              ElementsAre("in step 2, use offset = 8192"));
}

TEST(Repairs, AnOffsetInElementsKeepsEveryStage) {
  EXPECT_THAT(FixesOf(R"toml(type = "f16"
symbols.s = "0..2"
global.A = "(64,64):(64,1)"
shared.sA = { layout = "Sw<3,3,3> o (8,64):(64,1)", shape = [64, 64, 3], align = 1024 }
tensor_map.a = { tensor = "A", tile = [64, 64], swizzle = "128B" }
step = [{ tma_load = "a", at = [0, 0], to = "sA", offset = "4096 * s" }, { expect_tx = 8192 }])toml"),
              ElementsAre("count each offset into sA in bytes, multiplying it by 2"));
}

TEST(Repairs, DroppingASwizzleComesLastAndSaysWhatItCosts) {
  const std::string text = R"toml(type = "f16"
global.A = "(64,64):(64,1)"
shared.sA = { layout = "Sw<3,3,3> o (64,64):(64,1)", align = 1024 }
registers.rA = { mma = "SM80_16x8x16_F32F16F16F32_TN", warps = [4, 1, 1], operand = "A" }
tensor_map.a = { tensor = "A", tile = [64, 64] }
step = [
  { tma_load = "a", at = [0, 0], to = "sA" },
  { expect_tx = 8192 },
  { from = "sA", to = "rA", atom = "SM75_U32x4_LDSM_N" },
])toml";
  const auto conflicts =
      testing::EndsWith("adds bank conflicts to step 3 (32 wavefronts where 4 would do)");
  EXPECT_THAT(FixesOf(text), ElementsAre("use swizzle = \"128B\" in a", conflicts));
  std::string wide =
      Changed(Changed(text, "(64,64):(64,1)", "(64,128):(128,1)"), "[64, 64]", "[64, 128]");
  wide = Changed(Changed(wide, "Sw<3,3,3>", "Sw<3,3,4>"), "8192", "16384");
  EXPECT_THAT(FixesOf(wide),
              ElementsAre(StartsWith("use swizzle = \"128B\" in a; fold"), conflicts));
  EXPECT_THAT(Atomcheck({"verify", "--format", "json", Scratch("t.toml", text)}).out,
              HasSubstr(R"("costs":[{"kind":"bank-conflicts","message":"adds bank conflicts)"));
}

TEST(StrideFixes, LeaveTheRowsAfterADimensionOfOneElement) {
  EXPECT_THAT(FixesOf("tensor_map.m = { dtype = 'f16', dims = [64, 1, 8], strides = [2, 4096], box "
                      "= [64, 1, 8] }")
                  .at(0),
              testing::HasSubstr("[16, 4096]"));
}

}  // namespace
}  // namespace atomcheck
