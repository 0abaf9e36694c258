// The algebra's laws. tests/cute compares its results with compiled CuTe.
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <numeric>

#include "src/expr/evaluate.h"
#include "src/layout/algebra.h"
#include "src/layout/parse.h"
#include "src/layout/preimage.h"

namespace atomcheck {
namespace {

template <typename Law>
void Check(Law law) {
  setenv("RC_PARAMS", "seed=1 max_success=300", 0);
  EXPECT_TRUE(rc::check(law));
}

int64_t Between(int least, int most) {
  return *rc::gen::resize(100, rc::gen::inRange(least, most + 1));
}

Layout AnyLayout() {
  std::vector<Leaf> leaves(Between(1, 4));
  for (Leaf& leaf : leaves) leaf = {Between(1, 6), Between(-4, 24)};
  return Layout::FromLeaves(leaves);
}

// Each stride is a multiple of the span below it; with no gaps, the offsets are 0 to size - 1.
Layout InjectiveLayout(bool has_gaps) {
  std::vector<Leaf> leaves;
  int64_t stride = 1;
  for (int64_t i = Between(1, 4); i > 0; --i) {
    stride *= has_gaps ? Between(1, 3) : 1;
    const Leaf leaf{Between(2, 5), stride};
    leaves.insert(leaves.begin() + Between(0, static_cast<int>(leaves.size())), leaf);
    stride *= leaf.extent;
  }
  return Layout::FromLeaves(leaves);
}

std::vector<int64_t> Offsets(const Layout& layout) {
  std::vector<int64_t> offsets(layout.size());
  for (int64_t i = 0; i < layout.size(); ++i) offsets[i] = layout(i);
  return offsets;
}

bool IsPermutation(const Layout& layout) {
  std::vector<int64_t> offsets = Offsets(layout);
  std::ranges::sort(offsets);
  return offsets == Offsets(Layout(layout.size(), 1));
}

TEST(Layout, CoalescingAndFittingKeepTheFunction) {
  Check([] {
    const Layout layout = AnyLayout();
    RC_ASSERT(Offsets(Coalesce(layout)) == Offsets(layout));
    RC_ASSERT(FitLayout(Offsets(layout)) == Coalesce(layout));
    RC_ASSERT(ParseLayout(ToString(layout)) == layout);
  });
}

TEST(Layout, PreimagesComeBack) {
  Check([] {
    const Layout layout = AnyLayout();
    const Expr offset = Expr::Variable({"offset", {-layout.cosize(), layout.cosize()}});
    const Expr again = layout(Preimage(layout, offset));
    for (const int64_t value : Offsets(layout))
      RC_ASSERT(Substitute(again, {{offset, value}}).Is(value));
  });
}

TEST(Layout, InversesUndo) {
  Check([] {
    const Layout layout = InjectiveLayout(true);
    const Layout right = RightInverse(layout);
    const Layout left = LeftInverse(layout);
    for (int64_t i = 0; i < right.size(); ++i) RC_ASSERT(layout(right(i)) == i);
    for (int64_t i = 0; i < layout.size(); ++i) RC_ASSERT(left(layout(i)) == i);
  });
}

TEST(Layout, AComplementFillsTheGaps) {
  Check([] {
    const Layout layout = InjectiveLayout(true);
    const int64_t cosize = layout.cosize() * Between(1, 3);
    const Layout whole({layout, Complement(layout, cosize)});
    RC_ASSERT(IsPermutation(whole) && whole.size() >= cosize);
  });
}

TEST(Layout, CompositionComposes) {
  Check([] {
    // An inner layout made of the outer's own digits, in another order.
    const Layout outer = AnyLayout();
    std::vector<Layout> digits = Layout::ColumnMajor(outer.mode_sizes()).modes();
    std::rotate(digits.begin(), digits.begin() + Between(0, outer.rank() - 1), digits.end());
    const Layout inner(digits);
    const Layout composed = Composition(outer, inner);
    for (int64_t i = 0; i < inner.size(); ++i) RC_ASSERT(composed(i) == outer(inner(i)));
  });
}

TEST(Layout, ProductsAndDividesPermute) {
  Check([] {
    const Layout block = InjectiveLayout(false);
    const Layout arrangement({Layout(Between(1, 3), 2), Layout(2, 1)});
    const Layout blocked = BlockedProduct(block, arrangement);
    for (const Layout& product :
         {LogicalProduct(block, arrangement), blocked, RakedProduct(block, arrangement)}) {
      RC_ASSERT(IsPermutation(product) && product.size() == block.size() * arrangement.size());
    }
    const Layout divided = ZippedDivide(blocked, TilerOf(block.mode_sizes()));
    RC_ASSERT(Offsets(divided.mode(0)) == Offsets(block) && IsPermutation(divided));
  });
}

TEST(Layout, RefusesWhatIsNoLayout) {
  EXPECT_THROW(Composition(ParseLayout("(64,3):(1,512)"), Layout(2, 96)), NotALayout);
  EXPECT_THROW(Complement(ParseLayout("(4,4):(1,2)"), 32), NotALayout);
  EXPECT_EQ(FitLayout(std::vector<int64_t>{0, 1, 3, 2}), std::nullopt);
}

TEST(LayoutText, ReadsCutesForms) {
  EXPECT_EQ(ToString(ParseLayout("(_4, (_2,3)) : (_-1,(4,_8))")), "(4,(2,3)):(-1,(4,8))");
  EXPECT_EQ(ToString(ParseLayout("(1,8)")), "(1,8):(0,1)");
  EXPECT_EQ(ToString(ParseTensorLayout("Sw<3,3,3> o _0 o (_8,64):(_64,_1)")),
            "Sw<3,3,3> o (_8,64):(_64,_1)");
  EXPECT_EQ(ParseTensorLayout("Sw<3,4,3> o smem_ptr[16b](unset) o (8,64):(64,1)").pointer_bits, 16);
  EXPECT_EQ(ParseTensorLayout("Sw<3,4,3>_smem_ptr[16b](0x400) o (8,64):(64,1)").pointer_bits, 16);
  EXPECT_EQ(ParseTensorLayout("smem_ptr[16b](0x400) o Sw<3,3,3> o _0 o (8,64):(64,1)").pointer_bits,
            0);
  EXPECT_EQ(ToString(ParseTensorLayout("(M,8):((K+8)*2,1)", {{"M", 4}, {"K", 1}})), "(4,8):(18,1)");
  EXPECT_EQ((Swizzle{3, 3, 3}(int64_t{64})), 72);
}

TEST(LayoutText, RefusesBadText) {
  for (const char* text : {"", "(4,8):(1)", "(4,0):(1,4)", "(4,8:(1,4)", "4:x",
                           "(4294967296,4294967296):(1,1)", "Sw<30,30,3> o 8:1"}) {
    EXPECT_THROW(ParseTensorLayout(text), InputError) << text;
  }
}

}  // namespace
}  // namespace atomcheck
