// Decoding, and a case for each idea. The recordings hold every form to a GPU.
#include <gmock/gmock.h>

#include "tests/scalar/one_lane.h"

namespace atomcheck {
namespace {

struct LaneCase {
  const char* statement;
  std::vector<uint64_t> inputs, outputs;
};

void ExpectResults(std::initializer_list<LaneCase> cases) {
  for (const LaneCase& lane : cases) {
    const std::optional<ScalarInstruction> instruction = DecodeStatement(lane.statement);
    ASSERT_TRUE(instruction) << lane.statement;
    EXPECT_EQ(OneLane(*instruction, lane.inputs), lane.outputs) << lane.statement;
  }
}

constexpr uint64_t kOnes = ~uint64_t{0};

TEST(Scalar, ReadsLowBitsAndExtendsResultsByTheirSign) {
  ExpectResults({
      {"add.s16 d, a, b", {0x7FFF, 1}, {kOnes << 15}},
      {"add.u16 d, a, b", {0xAB'FFFF, 2}, {1}},
      {"mad.wide.s32 d, a, 4, c", {0xFFFF'FFFF, 100}, {96}},
      {"mul.hi.u64 d, a, b", {kOnes, kOnes}, {kOnes - 1}},
      {"cvt.s64.s8 d, a", {0x1280}, {kOnes << 7}},
      {"cvt.u64.u32 d, a", {kOnes}, {0xFFFF'FFFF}},
      {"shr.s32 d, a, 40", {0x8000'0000}, {kOnes}},
      {"shl.b32 d, a, 32", {1}, {0}},
      {"bfe.s32 d, a, 4, 4", {0x80}, {kOnes << 3}},
      {"setp.lt.s32 p, a, b", {0xFFFF'FFFF, 0}, {1}},
      {"setp.lt.u32 p, a, b", {0xFFFF'FFFF, 0}, {0}},
  });
}

TEST(Scalar, PacksAndUnpacksLowFirst) {
  ExpectResults({
      {"mov.b32 d, {a, b}", {0x1'1111, 0x2222}, {0x2222'1111}},
      {"mov.b64 {d, e}, a", {0x2'0000'0001}, {1, 2}},
      {"mov.b32 {_, e}, a", {0x2'0001}, {1, 2}},
      {"mov.b32 d, {a}", {7}, {7}},
      {"prmt.b32 d, a, b, 0x8541", {0x0000'1180, 0x5544}, {0xFF55'4411}},
      {"cvt.rn.f16x2.f32 d, a, b", {0x3F80'0000, 0xC000'0000}, {0x3C00'C000}},
  });
}

TEST(Scalar, NegatesPredicates) {
  ExpectResults({
      {"and.pred p, !q, r", {0, 1}, {1}},
      {"selp.b32 d, 5, 6, !p", {1}, {6}},
      {"setp.eq.and.s32 p|q, a, b, !r", {1, 2, 0}, {0, 1}},
      {"mov.pred p, -1", {}, {1}},
  });
  EXPECT_FALSE(DecodeStatement("selp.b32 d, a, b, !p")->is_plain_form);
}

TEST(Scalar, ChainsCarries) {
  ExpectResults({
      {"add.cc.u32 d, a, b", {0xFFFF'FFFF, 2}, {1, 1}},
      {"addc.u32 d, a, b", {3, 4, 1}, {8}},
      {"madc.hi.cc.u32 d, a, b, c", {0x8000'0000, 4, 0xFFFF'FFFD, 1}, {0, 1}},
  });
  EXPECT_EQ(DecodeStatement("add.cc.u32 d, a, b")->outputs[1].operand.kind,
            PtxOperand::Kind::kCarry);
}

TEST(Scalar, TakesLiteralsAsTheirOperandsType) {
  ExpectResults({
      {"add.f32 d, 0f3F800000, 0.5", {}, {0x3FC0'0000}},
      {"mov.f64 d, 1.5", {}, {0x3FF8'0000'0000'0000}},
      {"mov.b32 d, 0fFFC00001", {}, {0xFFC0'0001}},
      {"mov.f64 d, 0f3FC01234", {}, {0x3FC0'1234}},
      {"mov.u16 d, -2", {}, {0xFFFE}},
      {"fma.rm.f32 d, 1.0, 1.0, -1.0", {}, {0x8000'0000}},
      {"ex2.approx.ftz.f32 d, 3.0", {}, {0x4100'0000}},
  });
}

TEST(Scalar, TakesQualifiersInAnyOrder) {
  const auto usual = DecodeStatement("fma.rz.ftz.sat.f32 d, a, b, c");
  const auto shuffled = DecodeStatement("fma.sat.f32.ftz.rz d, a, b, c");
  ASSERT_TRUE(usual && shuffled);
  EXPECT_EQ(usual->function, shuffled->function);
  EXPECT_EQ(usual->modifiers, shuffled->modifiers);
}

TEST(Scalar, KnowsNoFormThatItWouldHaveToGuess) {
  for (const char* statement :
       {"add.novel.s32 d, a, b", "add.sat.u32 d, a, b", "add.rn.rz.f32 d, a, b",
        "add.ftz.ftz.f32 d, a, b", "add.s32.s32 d, a, b", "add d, a, b", "mul.s32 d, a, b",
        "cvt.f16.f32 d, a", "cvt.rni.f64.f16 d, a", "mov.b128 d, {a, b}", "ld.global.b32 d, [a]",
        "vadd.s32.s32.s32 d, a.b0, b"}) {
    EXPECT_FALSE(DecodeStatement(statement)) << statement;
  }
}

TEST(Scalar, RefusesOperandsThatDoNotFit) {
  for (const char* statement : {"add.s32 d, a", "add.s32 d, a, b, c", "add.s32 1, a, b",
                                "add.s32 d, [a], b", "add.s32 d, _, b", "mov.b32 d, {a, b, c}",
                                "setp.lt.and.s32 p, a, b", "setp.lt.f16 p|q, a, b",
                                "add.f32 d, a, 1", "add.s32 d, a, 1.0", "lop3.b32 d, a, b, c, e"}) {
    EXPECT_THROW(DecodeStatement(statement), InputError) << statement;
  }
  try {
    DecodeStatement("min.f32 d, a");
    FAIL();
  } catch (const InputError& error) {
    EXPECT_THAT(error.what(), testing::HasSubstr("`d, a, b` or `d, a, b, c`"));
    EXPECT_EQ(error.location().line, 5);
  }
}

TEST(Scalar, SaysWhatKindOfInstructionItIs) {
  const auto is_plain = [](const char* text) { return DecodeStatement(text)->is_plain_form; };
  EXPECT_TRUE(is_plain("mul.lo.s32 d, a, b"));
  EXPECT_TRUE(is_plain("cvt.rn.satfinite.e4m3x2.f32 d, a, b"));
  EXPECT_FALSE(is_plain("mul.hi.s32 d, a, b"));
  EXPECT_FALSE(is_plain("cvt.rn.relu.f16.f32 d, a"));
  EXPECT_FALSE(is_plain("prmt.b32.rc8 d, a, b, c"));
  EXPECT_EQ(DecodeStatement("cvt.rni.f32.f32 d, a")->kind, ScalarKind::kOther);
  EXPECT_TRUE(DecodeStatement("div.full.f32 d, a, b")->is_approximate);
  EXPECT_FALSE(DecodeStatement("div.rn.f32 d, a, b")->is_approximate);
}

}  // namespace
}  // namespace atomcheck
