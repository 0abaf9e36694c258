#include "src/layout/preimage.h"

#include <algorithm>

#include "src/base/text.h"
#include "src/layout/algebra.h"

namespace atomcheck {
namespace {

constexpr int64_t kLargestTable = int64_t{1} << 22;

Expr PreimageByTable(const Layout& layout, const Expr& offset, int64_t least_offset) {
  if (layout.size() > kLargestTable || layout.cosize() > kLargestTable) {
    throw InputError(Cat(layout, " is too large to invert: its modes overlap or interleave"));
  }
  std::vector<int64_t> table(layout.cosize());
  for (int64_t i = layout.size(); i-- > 0;) table[layout(i) - least_offset] = i;
  return Expr::Lookup(std::move(table), offset - least_offset);
}

}  // namespace

bool StridesNest(std::vector<Leaf> leaves) {
  std::ranges::sort(leaves, {}, [](const Leaf& leaf) { return Abs(leaf.stride); });
  Int reach = 0;
  for (const Leaf& leaf : leaves) {
    if (leaf.extent > 1 && Abs(leaf.stride) <= reach) return false;
    reach += (leaf.extent - 1) * Abs(leaf.stride);
  }
  return true;
}

Expr Preimage(const Layout& layout, const Expr& offset) {
  struct Digit {
    int64_t distance, extent, weight;
    bool reversed;
  };
  std::vector<Digit> digits;
  int64_t weight = 1;
  int64_t least_offset = 0;
  for (const Leaf& leaf : layout.leaves()) {
    if (leaf.extent > 1 && leaf.stride != 0) {
      digits.push_back({std::abs(leaf.stride), leaf.extent, weight, leaf.stride < 0});
    }
    least_offset += (leaf.extent - 1) * std::min<int64_t>(leaf.stride, 0);
    weight *= leaf.extent;
  }
  std::ranges::sort(digits, {}, &Digit::distance);
  if (!StridesNest(Filter(layout).leaves())) return PreimageByTable(layout, offset, least_offset);

  Expr index = 0;
  Expr rest = offset - least_offset;
  for (size_t i = digits.size(); i-- > 0;) {
    const Digit& digit = digits[i];
    const Expr position = rest / digit.distance % digit.extent;
    index = index + (digit.reversed ? digit.extent - 1 - position : position) * digit.weight;
    rest = rest % digit.distance;
  }
  return index;
}

}  // namespace atomcheck
