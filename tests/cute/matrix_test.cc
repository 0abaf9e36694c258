// What CuTe builds for wgmma and tcgen05.mma, against what atomcheck derives and proves.
#include "tests/cute/from_cute.h"
// It needs cute/tensor.hpp first.
#include <cute/atom/mma_traits_sm100.hpp>

#include "tests/support/commands.h"

namespace atomcheck {
namespace {

namespace c = cute;

// A tile of two instructions' rows and 128 elements of K.
template <template <auto> class Descriptors, auto kMajor, typename Type, typename Atom>
void ExpectCutesDescriptors(const std::string& mnemonic, const char* type) {
  constexpr int kRows = 128;
  constexpr int kK = 256 / c::sizeof_bits_v<Type>;
  const auto layout = c::tile_to_shape(Atom{}, c::Shape<c::Int<2 * kRows>, c::_128>{});
  const auto tensor = c::make_tensor(c::make_smem_ptr(static_cast<Type*>(nullptr)), layout);
  // On a host CuTe complains that it has no shared address, and takes 0.
  testing::internal::CaptureStdout();
  const auto descriptors = c::make_tensor<Descriptors<kMajor>>(
      c::tiled_divide(tensor, c::Shape<c::Int<kRows>, c::Int<kK>>{}));
  testing::internal::GetCapturedStdout();
  std::vector<uint64_t> expected;
  for (int row = 0; row < c::size<1>(descriptors); ++row) {
    for (int k = 0; k < c::size<2>(descriptors); ++k) expected.push_back(descriptors(0, row, k));
  }
  const auto swizzle = layout.layout_a();
  const std::string text =
      Cat("shared.s = { type = '", type, "', layout = 'Sw<", swizzle.num_bits, ',',
          swizzle.num_base, ',', swizzle.num_shft, "> o smem_ptr[", c::sizeof_bits_v<Type>,
          "b](unset) o ", TextOf(layout.layout_b()), "' }\nstep = [{ instruction = '", mnemonic,
          "', operand = 'B', from = 's' }]");
  const Report report = Verified(text);
  ASSERT_EQ(Summary(report), "proved") << text;
  EXPECT_EQ(report.steps.at(0).descriptors, expected) << text;
}

template <auto kMajor>
using Gmma = c::GMMA::smem_desc<kMajor>;
template <auto kMajor>
using Umma = c::UMMA::smem_desc<kMajor>;

template <template <auto> class Descriptors, auto kMajor, typename Type>
void ExpectKMajorAtoms(const std::string& mnemonic, const char* type) {
  ExpectCutesDescriptors<Descriptors, kMajor, Type, c::GMMA::Layout_K_INTER_Atom<Type>>(mnemonic,
                                                                                        type);
  ExpectCutesDescriptors<Descriptors, kMajor, Type, c::GMMA::Layout_K_SW32_Atom<Type>>(mnemonic,
                                                                                       type);
  ExpectCutesDescriptors<Descriptors, kMajor, Type, c::GMMA::Layout_K_SW64_Atom<Type>>(mnemonic,
                                                                                       type);
  ExpectCutesDescriptors<Descriptors, kMajor, Type, c::GMMA::Layout_K_SW128_Atom<Type>>(mnemonic,
                                                                                        type);
}

template <template <auto> class Descriptors, auto kMajor, typename Type>
void ExpectMnMajorAtoms(const std::string& mnemonic, const char* type) {
  ExpectCutesDescriptors<Descriptors, kMajor, Type, c::GMMA::Layout_MN_INTER_Atom<Type>>(mnemonic,
                                                                                         type);
  ExpectCutesDescriptors<Descriptors, kMajor, Type, c::GMMA::Layout_MN_SW32_Atom<Type>>(mnemonic,
                                                                                        type);
  ExpectCutesDescriptors<Descriptors, kMajor, Type, c::GMMA::Layout_MN_SW64_Atom<Type>>(mnemonic,
                                                                                        type);
  ExpectCutesDescriptors<Descriptors, kMajor, Type, c::GMMA::Layout_MN_SW128_Atom<Type>>(mnemonic,
                                                                                         type);
}

TEST(MatrixDescriptors, OfGmmaAtoms) {
  const std::string f16 = "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16";
  ExpectKMajorAtoms<Gmma, c::GMMA::Major::K, c::half_t>(f16, "f16");
  ExpectMnMajorAtoms<Gmma, c::GMMA::Major::MN, c::half_t>(f16, "f16");
}

// UMMA's first eight atoms are GMMA's under another name.
TEST(MatrixDescriptors, OfUmmaAtoms) {
  const std::string i8 = "tcgen05.mma.cta_group::1.kind::i8.m128n128k32";
  ExpectKMajorAtoms<Umma, c::UMMA::Major::K, int8_t>(i8, "s8");
  ExpectMnMajorAtoms<Umma, c::UMMA::Major::MN, int8_t>(i8, "s8");
  ExpectCutesDescriptors<Umma, c::UMMA::Major::MN, c::tfloat32_t,
                         c::UMMA::Layout_MN_SW128_32B_Atom<c::tfloat32_t>>(
      "tcgen05.mma.cta_group::1.kind::tf32.m128n128k8", "tf32");
}

// The first mode of CuTe's fragment is the instruction's operand, as rows and columns.
template <typename Fragment, typename Shape>
std::string AnswerFor(const char* qualifiers, const char* operand, const char* type) {
  const auto layout = c::layout<0>(Fragment::make(c::Shape<Shape, c::_1, c::_1>{}).layout());
  return Summary(Cat("tmem.t = { type = '", type, "', layout = '", TextOf(layout),
                     "', regroup = false }\nstep = [{ instruction = 'tcgen05.mma.", qualifiers,
                     "', operand = '", operand, "', ", *operand == 'D' ? "to" : "from",
                     " = 't' }]"));
}

template <int kRows, int kColumns>
using Extent = c::Shape<c::Int<kRows>, c::Int<kColumns>>;

TEST(TensorMemoryFragments, OfAccumulators) {
  using One = c::UMMA::tmem_frg_1sm<float>;
  using Pair = c::UMMA::tmem_frg_2sm<float>;
  using Stationary = c::UMMA::tmem_frg_ws_1sm<float>;
  EXPECT_EQ((AnswerFor<One, Extent<128, 64>>("cta_group::1.kind::f16.m128n64k16", "D", "f32")),
            "proved");
  EXPECT_EQ((AnswerFor<One, Extent<64, 64>>("cta_group::1.kind::f16.m64n64k16", "D", "f32")),
            "proved");
  EXPECT_EQ((AnswerFor<Pair, Extent<128, 64>>("cta_group::2.kind::f16.m256n64k16", "D", "f32")),
            "proved");
  EXPECT_EQ((AnswerFor<Pair, Extent<64, 64>>("cta_group::2.kind::f16.m128n64k16", "D", "f32")),
            "proved");
  EXPECT_EQ(
      (AnswerFor<Stationary, Extent<64, 128>>("ws.cta_group::1.kind::f16.m64n128k16", "D", "f32")),
      "proved");
  EXPECT_EQ(
      (AnswerFor<Stationary, Extent<32, 128>>("ws.cta_group::1.kind::f16.m32n128k16", "D", "f32")),
      "proved");
  EXPECT_EQ((AnswerFor<c::UMMA::tmem_frg_1sm<c::half_t>, Extent<128, 64>>(
                "cta_group::1.kind::f16.m128n64k16", "D", "f16")),
            "proved");
  EXPECT_EQ((AnswerFor<One, Extent<64, 64>>("cta_group::2.kind::f16.m128n64k16", "D", "f32")),
            "refuted wrong-element");
}

TEST(TensorMemoryFragments, OfA) {
  using Mode = c::UMMA::TmemAllocMode;
  using One = c::UMMA::tmem_frg_1sm<c::half_t, c::half_t, Mode::NonInterleaved>;
  using Pair = c::UMMA::tmem_frg_2sm<c::half_t, c::half_t, Mode::Duplicated>;
  EXPECT_EQ((AnswerFor<One, Extent<128, 16>>("cta_group::1.kind::f16.m128n64k16", "A", "f16")),
            "proved");
  EXPECT_EQ((AnswerFor<One, Extent<64, 16>>("cta_group::1.kind::f16.m64n64k16", "A", "f16")),
            "proved");
  EXPECT_EQ((AnswerFor<Pair, Extent<64, 16>>("cta_group::2.kind::f16.m128n64k16", "A", "f16")),
            "proved");
}

TEST(TensorMemoryFragments, OfScaleFactors) {
  using Mode = c::UMMA::TmemAllocMode;
  using A = c::UMMA::tmem_sf_frg<uint8_t, 16, 1, true, Mode::ScaleFactorDuplicated4by1>;
  using B = c::UMMA::tmem_sf_frg<uint8_t, 16, 1, false, Mode::ScaleFactorDuplicated4by1>;
  using SplitB = c::UMMA::tmem_sf_frg<uint8_t, 16, 2, false, Mode::ScaleFactorDuplicated2by2>;
  using Narrow = c::Shape<c::_128, Extent<16, 4>>;
  using Wide = c::Shape<c::_256, Extent<16, 4>>;
  EXPECT_EQ((AnswerFor<A, Narrow>("cta_group::1.kind::mxf4nvf4.block_scale.block16.m128n256k64",
                                  "SFA", "ue4m3")),
            "proved");
  EXPECT_EQ((AnswerFor<B, Wide>("cta_group::1.kind::mxf4nvf4.block_scale.block16.m128n256k64",
                                "SFB", "ue4m3")),
            "proved");
  EXPECT_EQ((AnswerFor<SplitB, Wide>("cta_group::2.kind::mxf4nvf4.block_scale.block16.m128n256k64",
                                     "SFB", "ue4m3")),
            "proved");
}

}  // namespace
}  // namespace atomcheck
