// The shapes, types and fragments of specs/mma.toml against CuTe's traits of the same names.
#include "src/catalogue/mma_forms.h"
#include "src/catalogue/tables.h"
#include "tests/cute/from_cute.h"

namespace atomcheck {
namespace {

using cute::float_e2m1_t, cute::float_e3m2_t, cute::float_e4m3_t, cute::float_ue8m0_t;

// With no layout for an operand that is not compared.
void Compare(const char* name, const std::array<int64_t, 3>& shape,
             const std::array<std::optional<Layout>, 3>& layouts, int64_t item_bits) {
  for (const MmaOperand operand : {MmaOperand::kA, MmaOperand::kB, MmaOperand::kC}) {
    const std::optional<Layout>& theirs = layouts[static_cast<size_t>(operand)];
    if (!theirs) continue;
    const MmaFragment ours = FindMmaFragment(name, operand, FindType("u8"));
    EXPECT_EQ(ToString(ours.tv), ToString(CoalesceModes(*theirs))) << name << ToString(operand);
    EXPECT_EQ(ours.shape_mnk, shape) << name;
    EXPECT_EQ(ours.forms[0]->item_bits, item_bits) << name;
  }
}

template <typename Op>
void CompareFragments(const char* name) {
  using Traits = cute::MMA_Traits<Op>;
  const auto [m, n, k] = std::array<int64_t, 3>{cute::size<0>(typename Traits::Shape_MNK{}),
                                                cute::size<1>(typename Traits::Shape_MNK{}),
                                                cute::size<2>(typename Traits::Shape_MNK{})};
  const Layout b = FromCute(typename Traits::BLayout{});
  const int64_t bits = cute::sizeof_bits_v<typename Traits::ValTypeA>;
  // The first is wgmma's, in shared memory. The second is tested below.
  const bool skips_b = m == 64 || (m == 16 && k == 32 && bits == 4);
  Compare(name, {m, n, k},
          {FromCute(typename Traits::ALayout{}), skips_b ? std::nullopt : std::optional(b),
           FromCute(typename Traits::CLayout{})},
          bits);
}

#define COMPARE(...) CompareFragments<cute::__VA_ARGS__>(#__VA_ARGS__)
#define COMPARE_INTEGERS(shape, bits)                  \
  COMPARE(SM80_##shape##_S32S##bits##S##bits##S32_TN); \
  COMPARE(SM80_##shape##_S32S##bits##U##bits##S32_TN); \
  COMPARE(SM80_##shape##_S32U##bits##S##bits##S32_TN); \
  COMPARE(SM80_##shape##_S32U##bits##U##bits##S32_TN); \
  COMPARE(SM80_##shape##_S32S##bits##S##bits##S32_TN_SATURATE)
#define COMPARE_BYTES(prefix, one, other, suffix) \
  COMPARE(prefix##one##one##suffix);              \
  COMPARE(prefix##one##other##suffix);            \
  COMPARE(prefix##other##one##suffix);            \
  COMPARE(prefix##other##other##suffix)

TEST(CuteFragments, EveryMmaSync) {
  COMPARE(SM75_16x8x8_F32F16F16F32_TN);
  COMPARE(SM75_8x8x16_S32S8S8S32_TN);
  COMPARE(SM80_16x8x8_F16F16F16F16_TN);
  COMPARE(SM80_16x8x8_F32F16F16F32_TN);
  COMPARE(SM80_16x8x8_F32BF16BF16F32_TN);
  COMPARE(SM80_16x8x16_F16F16F16F16_TN);
  COMPARE(SM80_16x8x16_F32F16F16F32_TN);
  COMPARE(SM80_16x8x16_F32BF16BF16F32_TN);
  COMPARE(SM80_16x8x4_F32TF32TF32F32_TN);
  COMPARE(SM80_16x8x8_F32TF32TF32F32_TN);
  COMPARE(SM80_8x8x4_F64F64F64F64_TN);
  COMPARE_INTEGERS(8x8x16, 8);
  COMPARE_INTEGERS(16x8x16, 8);
  COMPARE_INTEGERS(16x8x32, 8);
  COMPARE_INTEGERS(8x8x32, 4);
  COMPARE_INTEGERS(16x8x32, 4);
  COMPARE_INTEGERS(16x8x64, 4);
  COMPARE(SM80_8x8x128_S32U1U1S32_TN_XORPOPC);
  COMPARE(SM80_8x8x128_S32U1U1S32_TN_ANDPOPC);
  // 16x8x128 is left out, since CuTe's A has a stride that is nested unlike its shape.
  COMPARE(SM80_16x8x256_S32U1U1S32_TN_XORPOPC);
  COMPARE(SM80_16x8x256_S32U1U1S32_TN_ANDPOPC);
  COMPARE_BYTES(SM89_16x8x32_F32, E4M3, E5M2, F32_TN);
  COMPARE_BYTES(SM89_16x8x32_F16, E4M3, E5M2, F16_TN);
  COMPARE(SM90_16x8x4_F64F64F64F64_TN);
  COMPARE(SM90_16x8x8_F64F64F64F64_TN);
  COMPARE(SM90_16x8x16_F64F64F64F64_TN);
  COMPARE(SM120_16x8x32_TN<float_e2m1_t, float_e3m2_t, float>);
  COMPARE(SM120::BLOCKSCALED::SM120_16x8x32_TN_VS<float_e4m3_t, float_e2m1_t, float, float_ue8m0_t,
                                                  32>);
  COMPARE(SM120::BLOCKSCALED::SM120_16x8x64_TN_VS<float_e2m1_t, float_e2m1_t, float, float_ue8m0_t,
                                                  32>);
}

TEST(CuteFragments, EveryTypeOfWgmma) {
  constexpr auto kMajor = cute::GMMA::Major::K;
  COMPARE(SM90_64x16x16_F16F16F16_RS<kMajor, kMajor>);
  COMPARE(SM90_64x96x16_F32F16F16_RS<kMajor, kMajor>);
  COMPARE(SM90::GMMA::MMA_64x192x16_F32BF16BF16_RS<kMajor, kMajor>);
  COMPARE(SM90_64x8x8_F32TF32TF32_RS_TN<>);
  COMPARE_BYTES(SM90_64x32x32_S32, S8, U8, _RS_TN);
  COMPARE_BYTES(SM90_64x64x32_F16, E4M3, E5M2, _RS_TN<>);
  COMPARE_BYTES(SM90_64x256x32_F32, E4M3, E5M2, _RS_TN<>);
}

// Here the catalogue follows the manual and the device. CUTLASS 4.3.5 gives this operand a stride
// of 32 for 64, which reaches only 160 of its 256 elements.
TEST(CuteFragments, Int4BDiffersBecauseCutesIsNoBijection) {
  const Layout theirs = FromCute(cute::MMA_Traits<cute::SM80_16x8x32_S32S4S4S32_TN>::BLayout{});
  EXPECT_EQ(theirs.cosize(), 160);
  EXPECT_EQ(
      ToString(FindMmaFragment("SM80_16x8x32_S32S4S4S32_TN", MmaOperand::kB, FindType("s4")).tv),
      "((4,8),8):((64,1),8)");
}

}  // namespace
}  // namespace atomcheck
