// Which instruction a register tensor's `mma` means, and what that asks of the target.
#include "src/catalogue/mma_forms.h"
#include "src/catalogue/tables.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

using testing::HasSubstr;

std::string Fragment(std::string_view architecture, std::string_view type, std::string_view mma,
                     std::string_view operand) {
  return Cat(architecture.empty() ? "" : Cat("arch = '", architecture, "'\n"), "type = '", type,
             "'\nregisters.r = { mma = '", mma, "', operand = '", operand, "' }\n");
}

TEST(Mma, ExistsWhereTheManualsSay) {
  struct Case {
    const char *type, *mma, *operand, *has_it, *lacks_it;
  };
  for (const Case& one : std::initializer_list<Case>{
           {"f16", "m16n8k16", "A", "sm_80", "sm_75"},
           {"f32", "m16n8k16", "C", "sm_80", "sm_75"},
           {"f16", "m16n8k8", "B", "sm_75", "gfx942"},
           {"bf16", "m16n8k8", "A", "sm_80", "sm_75"},
           {"f32", "m16n8k8", "A", "sm_80", "sm_75"},
           {"f64", "m16n8k16", "C", "sm_90", "sm_89"},
           {"e5m2", "m16n8k32", "B", "sm_89", "sm_86"},
           {"e2m1", "m16n8k64", "A", "sm_121a", "sm_120"},
           {"s4", "SM80_8x8x32_S32S4U4S32_TN_SATURATE", "A", "sm_75", "gfx950"},
           {"u1", "SM80_8x8x128_S32U1U1S32_TN_ANDPOPC", "A", "sm_80", "sm_75"},
           {"u8", "cute::SM120_16x8x32_TN<float_e2m1_t, float_e2m1_t, float>", "A", "sm_120f",
            "sm_100a"},
           {"f32", "mma.sync.aligned.m16n8k16.row.col.f32.e4m3.e5m2.f32", "C", "sm_89", "sm_80"},
           {"f32", "m64n128k16", "C", "sm_90a", "sm_100a"},
           {"f16", "SM90_64x64x16_F32F16F16_RS", "A", "sm_90a", "sm_90"},
           {"bf16", "16x16x32", "A", "gfx950", "gfx942"},
           {"fp8", "16x16x32", "A", "gfx942", "sm_90"},
           {"i8", "32x32x32", "B", "gfx950", "gfx942"},
           {"tf32", "v_mfma_f32_16x16x8_xf32", "A", "gfx942", "gfx950"},
           {"f16", "__builtin_amdgcn_mfma_f32_32x32x16_f16", "A", "gfx950", "gfx1250"}}) {
    SCOPED_TRACE(one.mma);
    EXPECT_EQ(Summary(Fragment(one.has_it, one.type, one.mma, one.operand)), "proved");
    EXPECT_EQ(Summary(Fragment(one.lacks_it, one.type, one.mma, one.operand)),
              "refuted unsupported-arch");
    EXPECT_EQ(Summary(Fragment("", one.type, one.mma, one.operand)), "proved");
  }
}

TEST(Mma, IsRefusedWhereItsFragmentIsNotKnown) {
  struct Case {
    const char *architecture, *type, *mma, *operand, *cause;
  };
  for (const Case& one : std::initializer_list<Case>{
           {"", "f16", "m16n16k16", "B", "wmma"},
           {"sm_90", "f32", "m16n16k8", "C", "wmma"},
           {"sm_86", "s8", "m32n8k16", "A", "wmma"},
           {"gfx1250", "f16", "16x16x32", "A", "gfx1250's WMMA"},
           {"", "f16", "m8n8k4", "A", "Volta"},
           {"", "f16", "m8n8k4", "C", "Volta"},
           {"sm_120a", "e3m2", "m16n8k32", "B", "a byte of its own"},
           {"", "e2m1", "SM120_16x8x32_TN", "A", "a byte of its own"},
           {"", "e4m3", "m8n8k16", "A", "only s8, u8"},
           {"", "s8", "m64n40k32", "A", "only e4m3, e5m2"},
           {"", "s32", "SM90_64x40x32_S32S8S8_SS_TN", "C", "unknown MMA"},
           {"", "f16", "m64n8k16", "B", "from shared memory"},
           {"", "f16", "SM90_64x8x16_F32F16F16_SS", "A", "from shared memory"}}) {
    EXPECT_THAT(Summary(Fragment(one.architecture, one.type, one.mma, one.operand)),
                HasSubstr(one.cause))
        << one.mma;
  }
}

TEST(Mma, AShapeTakesItsFragmentFromTheType) {
  const auto layout = [](const char* mma, MmaOperand operand, const char* type) {
    return ToString(FindMmaFragment(mma, operand, FindType(type)).tv);
  };
  // Lane 16 starts in row 4 of an f32 result, and in row 1 of an f64 one.
  EXPECT_EQ(layout("16x16x4", MmaOperand::kC, "f32"), "((16,4),4):((16,4),1)");
  EXPECT_EQ(layout("16x16x4", MmaOperand::kC, "bf16"), "((16,4),4):((16,4),1)");
  EXPECT_EQ(layout("16x16x4", MmaOperand::kC, "f64"), "((16,4),4):((16,1),4)");
  EXPECT_EQ(layout("m16n8k32", MmaOperand::kB, "s4"), "((4,8),8):((64,1),8)");
  EXPECT_EQ(layout("m16n8k32", MmaOperand::kB, "u8"), "((4,8),(4,2)):((32,1),(8,128))");
  EXPECT_EQ(layout("m16n8k16", MmaOperand::kA, "b16"), layout("m16n8k16", MmaOperand::kA, "bf16"));
  // Weights that are converted after loading keep the order of the instruction that is named.
  EXPECT_EQ(layout("SM80_16x8x16_F32F16F16F32_TN", MmaOperand::kA, "s8"),
            layout("m16n8k16", MmaOperand::kA, "f16"));
}

TEST(Mma, TheCopiesSayWhoseShapeItIs) {
  const std::string text = Fragment("", "f16", "m16n16k16", "A") +
                           "shared.s = '(16,16):(16,1)'\nallow = ['bank-conflict']\n"
                           "step = [{ from = 's', to = 'r', atom = 'ds_read_b64' }]";
  const std::string nvidias = Changed(text, "ds_read_b64", "ld.shared.v2.b32");
  EXPECT_EQ(Summary(text), "proved");
  EXPECT_THAT(Summary(nvidias), HasSubstr("wmma"));
  EXPECT_EQ(Summary(Changed(nvidias, "m16n16k16", "16x16x16")), "refuted unsupported-arch");
}

TEST(Mma, WithNoArchTensorMemoryMayBorrowWgmmasLayout) {
  const std::string text = Fragment("", "f32", "m64n8k16", "C") + "tmem.t = '(128,8):(65536,1)'";
  const Report report = Verified(text);
  EXPECT_EQ(Summary(report), "proved");
  EXPECT_THAT(report.assumptions, testing::Contains(HasSubstr("only borrows the layout")));
  EXPECT_EQ(Summary("arch = 'sm_100a'\n" + text), "refuted unsupported-arch");
}

TEST(Mma, AVerdictRestsOnItsEvidence) {
  EXPECT_EQ(Verified(Fragment("", "e4m3", "m16n8k32", "A")).evidence, Evidence::kHardware);
  EXPECT_EQ(Verified(Fragment("", "e2m1", "m16n8k64", "A")).evidence, Evidence::kAssembled);
  EXPECT_EQ(Verified(Fragment("", "f64", "16x16x4", "C")).evidence, Evidence::kAssembled);
}

}  // namespace
}  // namespace atomcheck
