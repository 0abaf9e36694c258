// Our results must have the very modes that CuTe's have.
#include "tests/cute/from_cute.h"

namespace atomcheck {
namespace {

template <int kExtent, int kStride>
using L1 = cute::Layout<cute::Int<kExtent>, cute::Int<kStride>>;
template <typename... Modes>
using Ln = decltype(cute::make_layout(Modes{}...));

// The stride of a mode of extent 1 is never used.
Layout Plain(const Layout& layout) {
  if (layout.is_leaf()) return layout.size() == 1 ? Layout() : layout;
  std::vector<Layout> modes = layout.modes();
  for (Layout& mode : modes) mode = Plain(mode);
  return Layout(modes);
}

template <typename CuteLayout>
void ExpectSame(const Layout& ours, const CuteLayout& theirs) {
  EXPECT_EQ(ToString(Plain(ours)), ToString(Plain(FromCute(theirs))));
}

template <typename... Layouts>
void CompareUnary() {
  const auto compare = [](auto layout) {
    const Layout ours = FromCute(layout);
    SCOPED_TRACE(ToString(ours));
    EXPECT_EQ(ours.cosize(), cute::cosize(layout));
    for (int i = 0; i < 2 * ours.size(); ++i) EXPECT_EQ(ours(i), layout(i));
    ExpectSame(Coalesce(ours), cute::coalesce(layout));
    ExpectSame(Filter(ours), cute::filter(layout));
    ExpectSame(Complement(ours, 720), cute::complement(layout, cute::Int<720>{}));
    ExpectSame(RightInverse(ours), cute::right_inverse(layout));
    ExpectSame(LeftInverse(ours), cute::left_inverse(layout));
  };
  (compare(Layouts{}), ...);
}

template <typename Outer, typename... Inners>
void CompareBinary() {
  const auto compare = [](auto inner) {
    SCOPED_TRACE(TextOf(Outer{}) + " with " + TextOf(inner));
    ExpectSame(Composition(FromCute(Outer{}), FromCute(inner)), cute::composition(Outer{}, inner));
    ExpectSame(LogicalDivide(FromCute(Outer{}), FromCute(inner)),
               cute::logical_divide(Outer{}, inner));
  };
  (compare(Inners{}), ...);
}

template <typename Block, typename Arrangement>
void CompareProducts() {
  const Layout block = FromCute(Block{});
  const Layout arrangement = FromCute(Arrangement{});
  ExpectSame(LogicalProduct(block, arrangement), cute::logical_product(Block{}, Arrangement{}));
  ExpectSame(BlockedProduct(block, arrangement), cute::blocked_product(Block{}, Arrangement{}));
  ExpectSame(RakedProduct(block, arrangement), cute::raked_product(Block{}, Arrangement{}));
}

TEST(CuteAlgebra, OneLayout) {
  CompareUnary<L1<6, 1>, L1<5, 3>, Ln<L1<3, 4>, L1<4, 1>>, Ln<L1<2, 1>, Ln<L1<1, 6>, L1<6, 2>>>,
               Ln<L1<2, 3>, L1<5, 12>>, Ln<L1<4, 0>, L1<3, 1>>,
               Ln<Ln<L1<3, 10>, L1<2, 1>>, Ln<L1<5, 2>, L1<2, 60>>>>();
}

TEST(CuteAlgebra, CompositionAndDivision) {
  CompareBinary<Ln<L1<6, 8>, L1<2, 2>>, Ln<L1<4, 3>, L1<3, 1>>, L1<3, 2>, L1<2, 1>, L1<12, 1>>();
  CompareBinary<Ln<L1<10, 16>, L1<2, 4>>, Ln<L1<5, 1>, L1<4, 5>>, L1<5, 2>>();
  CompareBinary<Ln<L1<4, 2>, L1<2, 1>, L1<3, 8>>, L1<4, 2>, L1<8, 1>, Ln<L1<2, 4>, L1<2, 0>>>();
  CompareBinary<L1<20, 2>, Ln<L1<5, 4>, L1<4, 1>>, L1<8, 1>>();
}

TEST(CuteAlgebra, Tilers) {
  const Ln<L1<9, 59>, Ln<L1<4, 13>, L1<8, 1>>, L1<2, 600>> layout;
  const auto tiler = cute::make_tile(L1<3, 3>{}, Ln<L1<2, 1>, L1<4, 8>>{});
  const Tiler ours = {Layout(3, 3), ParseLayout("(2,4):(1,8)")};
  ExpectSame(LogicalDivide(FromCute(layout), ours), cute::logical_divide(layout, tiler));
  ExpectSame(ZippedDivide(FromCute(layout), ours), cute::zipped_divide(layout, tiler));
  ExpectSame(TiledDivide(FromCute(layout), ours), cute::tiled_divide(layout, tiler));
  ExpectSame(FlatDivide(FromCute(layout), ours), cute::flat_divide(layout, tiler));
}

TEST(CuteAlgebra, Products) {
  CompareProducts<Ln<L1<2, 5>, L1<5, 1>>, Ln<L1<3, 1>, L1<4, 3>>>();
  CompareProducts<Ln<L1<2, 4>, L1<2, 1>>, Ln<L1<4, 2>, L1<2, 1>>>();
  const Ln<L1<8, 64>, L1<64, 1>> atom;
  ExpectSame(
      CoalesceModes(TileToShape(FromCute(atom), {24, 128, 3})),
      cute::coalesce(cute::tile_to_shape(atom, cute::Shape<cute::_24, cute::_128, cute::_3>{}),
                     cute::Step<cute::_1, cute::_1, cute::_1>{}));
}

TEST(CuteAlgebra, Swizzles) {
  for (int64_t i = 0; i < 4096; ++i) {
    EXPECT_EQ((Swizzle{3, 3, 3}(i)), (cute::Swizzle<3, 3, 3>{}(i)));
    EXPECT_EQ((Swizzle{2, 1, -4}(i)), (cute::Swizzle<2, 1, -4>{}(i)));
  }
}

}  // namespace
}  // namespace atomcheck
