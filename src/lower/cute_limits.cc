#include "src/lower/cute_limits.h"

#include <algorithm>

#include "src/expr/sweep.h"
#include "src/layout/algebra.h"

namespace atomcheck {
namespace {

// Stand-ins for run-time numbers. They are multiples of any vector, and prime to each other
// otherwise.
constexpr int64_t kUnknownStride = int64_t{1} << 24;
constexpr int64_t kUnknownExtent = int64_t{1} << 12;

TensorLayout AsCompiled(const TensorLayout& layout) {
  TensorLayout compiled = layout;
  int64_t odd = 1;
  for (std::vector<SymbolicLeaf>& mode : compiled.modes) {
    for (SymbolicLeaf& leaf : mode) {
      if (!leaf.extent.constant()) leaf.extent = kUnknownExtent;
      if (leaf.dynamic_stride) leaf.stride = kUnknownStride * (odd += 2);
    }
  }
  return compiled;
}

// A stride that is 1 only at run time, and that the atom's vector depends on.
bool VectorizesAtRunTime(const Tensor& tensor, const Operand& operand) {
  const std::vector<SymbolicLeaf> leaves = tensor.layout.leaves();
  const auto is_unit = [](const SymbolicLeaf& leaf) {
    return leaf.stride.Is(1) && !leaf.extent.Is(1);
  };
  return operand.bits > tensor.type.bits &&
         std::ranges::none_of(leaves, [&](const SymbolicLeaf& leaf) {
           return is_unit(leaf) && !leaf.dynamic_stride;
         });
}

bool HasOnlyPowersOfTwo(const Layout& layout) {
  return std::ranges::all_of(layout.leaves(),
                             [](const Leaf& leaf) { return IsPowerOfTwo(leaf.extent); });
}

std::optional<std::string> WhyNoPartition(const Tensor& tensor, const Tiling& tiling,
                                          int64_t atom_threads, int64_t atom_values) {
  const Layout layout = *AsCompiled(tensor.layout).Concrete();
  if (layout.rank() < std::ssize(tiling.tiler)) return std::nullopt;
  try {
    const Layout tile = ZippedDivide(layout, TilerOf(tiling.tiler)).mode(0);
    const Layout tv = CoalesceModes(tiling.tv);
    const Layout by_atom = LogicalDivide(tv, TilerOf({atom_threads, atom_values}));
    const Layout partition = Composition(tile, Layout({tv.mode(0), by_atom.mode(1)}));
    if (HasOnlyPowersOfTwo(layout) && HasOnlyPowersOfTwo(tv)) return std::nullopt;
    const Expr thread = Expr::Index("thread", tiling.threads());
    const Expr value = Expr::Index("value", tiling.values());
    std::vector<Expr> coordinate = Unflatten(tv(thread, value), tiling.tiler);
    coordinate.resize(layout.rank());
    const Expr meant = TensorLayout::From(layout).PlainOffset(coordinate);
    const auto same = Tabulate({thread, value}, {Equal(partition(thread, value), meant)});
    if (!std::ranges::contains(same[0], 0)) return std::nullopt;
    return "it compiles, but its composition gives other addresses than the layouts mean";
  } catch (const NotALayout& refusal) {
    return refusal.what();
  }
}

}  // namespace

Expr StaticOffset(const View& view, const std::vector<Expr>& tile_coordinate) {
  Tensor compiled = *view.tensor;
  compiled.layout = AsCompiled(compiled.layout);
  compiled.base_bytes = 0;
  compiled.type.pitch_bits = compiled.type.bits;
  return View::Leading(compiled, tile_coordinate.size()).BitAddress(tile_coordinate) /
         compiled.type.bits;
}

void WarnWhereCuteRefuses(const Tiling& tiling, const Tile& tile, int64_t atom_threads,
                          int64_t atom_values, const LaneIssue& issue, Part& part) {
  const auto warn = [&](const Tensor& tensor, const std::string& message,
                        std::source_location site = std::source_location::current()) {
    part.Warn(Rule::kCuteRefuses, tensor.location, message, site);
    part.requirements.back().after = {Rule::kNotContiguous, Rule::kOutOfBounds,
                                      Rule::kWrongElement};
  };
  for (const Side side : kSides) {
    const Tensor& tensor = *tile.view(side).tensor;
    if (!tensor.in_memory() || tensor.layout.map || tiling.map) continue;
    const Swizzle& swizzle = tensor.layout.swizzle;
    if (std::abs(swizzle.shift) < swizzle.bits) {
      warn(tensor,
           Cat("CuTe refuses ", swizzle, ": its shift must be at least its number of bits"));
    }
    if (VectorizesAtRunTime(tensor, issue.instruction->operand(side))) {
      warn(tensor, Cat("CuTe will fail to vectorize ", tensor.name,
                       ": its stride of 1 is known only at run time; write it as _1"));
    } else if (const auto reason = WhyNoPartition(tensor, tiling, atom_threads, atom_values)) {
      warn(tensor, Cat("CuTe cannot partition ", tensor.name, " with this tiling: ", *reason));
    }
  }
}

}  // namespace atomcheck
