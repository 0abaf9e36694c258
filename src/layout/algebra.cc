#include "src/layout/algebra.h"

#include <algorithm>

#include "src/base/text.h"

namespace atomcheck {
namespace {

std::vector<Leaf> Merged(const std::vector<Leaf>& leaves) {
  std::vector<Leaf> merged;
  for (const Leaf& leaf : leaves) {
    if (leaf.extent == 1) continue;
    if (!merged.empty() && Int{merged.back().extent} * merged.back().stride == leaf.stride) {
      merged.back().extent = CheckedMul(merged.back().extent, leaf.extent);
    } else {
      merged.push_back(leaf);
    }
  }
  return merged;
}

Layout ComposeLeaf(const std::vector<Leaf>& outer, Leaf rest) {
  if (rest.stride == 0) return {rest.extent, 0};
  std::vector<Leaf> result;
  for (size_t i = 0; i + 1 < outer.size(); ++i) {
    const int64_t extent = outer[i].extent;
    const int64_t step = Narrow(Abs(rest.stride));
    if (rest.stride % extent != 0 && rest.stride > extent) {
      throw NotALayout(Cat("a stride of ", rest.stride, " does not fit a mode of extent ", extent));
    }
    const int64_t taken = std::min(CeilDiv(extent, step), rest.extent);
    if (rest.extent % taken != 0) {
      throw NotALayout(Cat(rest.extent, " steps of ", rest.stride,
                           " do not divide evenly over a mode of extent ", extent));
    }
    if (taken > 1) result.push_back({taken, CheckedMul(rest.stride, outer[i].stride)});
    rest = {rest.extent / taken, CeilDiv(step, extent) * (rest.stride < 0 ? -1 : 1)};
  }
  if (result.empty() || rest.extent > 1) {
    result.push_back({rest.extent, CheckedMul(rest.stride, outer.back().stride)});
  }
  return Layout::FromLeaves(result);
}

Layout ComposeModes(const std::vector<Leaf>& outer, const Layout& inner) {
  if (inner.is_leaf()) return ComposeLeaf(outer, inner.leaves()[0]);
  std::vector<Layout> modes;
  for (const Layout& mode : inner.modes()) modes.push_back(ComposeModes(outer, mode));
  return Layout(std::move(modes));
}

// A leaf, and the weight of its digit in the index.
struct Digit {
  Leaf leaf;
  int64_t weight;
};

std::vector<Digit> DigitsByStride(const Layout& layout) {
  std::vector<Digit> digits;
  int64_t weight = 1;
  for (const Leaf& leaf : Merged(layout.leaves())) {
    digits.push_back({leaf, weight});
    weight = CheckedMul(weight, leaf.extent);
  }
  std::ranges::stable_sort(digits, {}, [](const Digit& digit) { return digit.leaf.stride; });
  return digits;
}

Layout Padded(const Layout& layout, int rank) {
  std::vector<Layout> modes = layout.modes();
  modes.resize(std::max(rank, layout.rank()));
  return Layout(std::move(modes));
}

Layout ProductByMode(const Layout& block, const Layout& arrangement, int inner) {
  const int rank = std::max(block.rank(), arrangement.rank());
  const Layout product = LogicalProduct(Padded(block, rank), Padded(arrangement, rank));
  std::vector<Layout> modes;
  modes.reserve(rank);
  for (int i = 0; i < rank; ++i) {
    modes.emplace_back(std::vector{product.mode(inner).mode(i), product.mode(1 - inner).mode(i)});
  }
  return Layout(std::move(modes));
}

Layout Appended(std::vector<Layout> modes, const Layout& more) {
  for (const Layout& mode : more.modes()) modes.push_back(mode);
  return Layout(std::move(modes));
}

}  // namespace

Tiler TilerOf(const std::vector<int64_t>& extents) {
  Tiler tiler;
  for (const int64_t extent : extents) tiler.emplace_back(extent, extent == 1 ? 0 : 1);
  return tiler;
}

Layout Coalesce(const Layout& layout) { return Layout::FromLeaves(Merged(layout.leaves())); }

Layout CoalesceModes(const Layout& layout) {
  std::vector<Layout> modes = layout.modes();
  for (Layout& mode : modes) mode = Coalesce(mode);
  return Layout(std::move(modes));
}

Layout Filter(const Layout& layout) {
  std::vector<Leaf> leaves = layout.leaves();
  std::erase_if(leaves, [](const Leaf& leaf) { return leaf.stride == 0; });
  return Layout::FromLeaves(Merged(leaves));
}

Layout Composition(const Layout& outer, const Layout& inner) {
  // The last leaf extends without end, so it counts even when its extent is 1.
  std::vector<Leaf> leaves = outer.leaves();
  leaves.back().extent = std::max<int64_t>(leaves.back().extent, 2);
  return ComposeModes(Merged(leaves), inner);
}

Layout Complement(const Layout& layout, int64_t cosize) {
  std::vector<Leaf> gaps;
  int64_t filled = 1;
  for (const Digit& digit : DigitsByStride(Filter(layout))) {
    if (digit.leaf.stride < filled) {
      throw NotALayout(Cat(layout, " has no complement: its modes overlap or interleave"));
    }
    gaps.push_back({digit.leaf.stride / filled, filled});
    filled = CheckedMul(digit.leaf.stride, digit.leaf.extent);
  }
  gaps.push_back({CeilDiv(cosize, filled), filled});
  return Layout::FromLeaves(Merged(gaps));
}

Layout RightInverse(const Layout& layout) {
  std::vector<Leaf> inverse;
  int64_t reached = 1;
  for (const Digit& digit : DigitsByStride(layout)) {
    if (digit.leaf.stride != reached) continue;
    inverse.push_back({digit.leaf.extent, digit.weight});
    reached = CheckedMul(reached, digit.leaf.extent);
  }
  return Layout::FromLeaves(Merged(inverse));
}

Layout LeftInverse(const Layout& layout) {
  std::vector<Leaf> inverse;
  Digit below{{1, 1}, 0};
  for (const Digit& digit : DigitsByStride(layout)) {
    if (digit.leaf.stride == 0) continue;
    if (digit.leaf.stride < 0 || digit.leaf.stride % below.leaf.stride != 0) {
      throw NotALayout(Cat(layout, " has no left inverse: its strides do not divide each other"));
    }
    inverse.push_back({digit.leaf.stride / below.leaf.stride, below.weight});
    below = digit;
  }
  inverse.push_back({below.leaf.extent, below.weight});
  return Layout::FromLeaves(Merged(inverse));
}

Layout LogicalDivide(const Layout& layout, const Layout& tile) {
  return Composition(layout, Layout({tile, Complement(tile, layout.size())}));
}

Layout LogicalDivide(const Layout& layout, const Tiler& tiler) {
  if (std::ssize(tiler) > layout.rank()) {
    throw NotALayout(Cat("the tiler has more modes than ", layout));
  }
  std::vector<Layout> modes = layout.modes();
  for (size_t i = 0; i < tiler.size(); ++i) modes[i] = LogicalDivide(modes[i], tiler[i]);
  return Layout(std::move(modes));
}

Layout ZippedDivide(const Layout& layout, const Tiler& tiler) {
  std::vector<Layout> rests = LogicalDivide(layout, tiler).modes();
  std::vector<Layout> tiles;
  for (size_t i = 0; i < tiler.size(); ++i) {
    tiles.push_back(rests[i].mode(0));
    rests[i] = Layout(rests[i].mode(1));
  }
  return Layout({Layout(std::move(tiles)), Layout(std::move(rests))});
}

Layout TiledDivide(const Layout& layout, const Tiler& tiler) {
  const Layout zipped = ZippedDivide(layout, tiler);
  return Appended({zipped.mode(0)}, zipped.mode(1));
}

Layout FlatDivide(const Layout& layout, const Tiler& tiler) {
  const Layout zipped = ZippedDivide(layout, tiler);
  return Appended(zipped.mode(0).modes(), zipped.mode(1));
}

Layout LogicalProduct(const Layout& block, const Layout& arrangement) {
  const Layout starts = Complement(block, CheckedMul(block.size(), arrangement.cosize()));
  return Layout({block, Composition(starts, arrangement)});
}

Layout BlockedProduct(const Layout& block, const Layout& arrangement) {
  return ProductByMode(block, arrangement, 0);
}

Layout RakedProduct(const Layout& block, const Layout& arrangement) {
  return ProductByMode(block, arrangement, 1);
}

Layout TileToShape(const Layout& block, const std::vector<int64_t>& extents) {
  const Layout padded = Padded(block, static_cast<int>(extents.size()));
  std::vector<int64_t> repeats = padded.mode_sizes();
  for (size_t i = 0; i < repeats.size(); ++i) {
    if (i >= extents.size() || extents[i] % repeats[i] != 0) {
      throw NotALayout(Cat(block, " does not divide the shape (", Join(extents, ","), ')'));
    }
    repeats[i] = extents[i] / repeats[i];
  }
  return BlockedProduct(padded, Layout::ColumnMajor(repeats));
}

std::optional<Layout> FitLayout(std::span<const int64_t> offsets) {
  const int64_t size = std::ssize(offsets);
  std::vector<Leaf> leaves;
  for (int64_t weight = 1; weight < size; weight *= leaves.back().extent) {
    const int64_t stride = offsets[weight];
    int64_t extent = 2;
    while (extent * weight < size && offsets[extent * weight] == Int{extent} * stride) ++extent;
    if (size % (extent * weight) != 0) return std::nullopt;
    leaves.push_back({extent, stride});
  }
  const Layout layout = Layout::FromLeaves(leaves);
  for (int64_t i = 0; i < size; ++i) {
    if (layout(i) != offsets[i]) return std::nullopt;
  }
  return layout;
}

std::optional<Layout> FitLayout(std::span<const int64_t> offsets, int64_t first_extent) {
  std::vector<int64_t> second_offsets;
  for (int64_t i = 0; i < std::ssize(offsets); ++i) {
    if (i % first_extent == 0) second_offsets.push_back(offsets[i]);
    if (offsets[i] != Int{second_offsets.back()} + offsets[i % first_extent]) return std::nullopt;
  }
  const std::optional<Layout> first = FitLayout(offsets.first(first_extent));
  const std::optional<Layout> second = FitLayout(second_offsets);
  if (!first || !second) return std::nullopt;
  return Layout({*first, *second});
}

}  // namespace atomcheck
