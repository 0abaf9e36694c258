#include "src/ir/injectivity.h"

#include <algorithm>

#include "src/layout/algebra.h"
#include "src/layout/preimage.h"

namespace atomcheck {
namespace {

// If there are no differences d, not all zero, with sum(d * stride) == 0.
// The order of the leaves is nothing to that, and in order of stride most of them merge.
Holds NoVanishingDifference(const Layout& layout) {
  std::vector<Leaf> leaves = layout.leaves();
  std::ranges::stable_sort(leaves, {}, [](const Leaf& leaf) { return Abs(leaf.stride); });
  Holds claim{.conclusion = true};
  Expr sum = 0;
  for (const Leaf& leaf : Coalesce(Layout::FromLeaves(leaves)).leaves()) {
    const Expr difference = Expr::Variable(
        {Cat("difference", claim.variables.size()), {1 - leaf.extent, leaf.extent - 1}});
    claim.variables.push_back(difference);
    sum = sum + difference * leaf.stride;
    claim.conclusion = claim.conclusion && Equal(difference, 0);
  }
  claim.premise = Equal(sum, 0);
  return claim;
}

// Each stride exceeds all that the smaller ones can add up to. It needs no product of two unknowns
// to be searched, which suits symbolic strides.
Holds NestingClaim(const std::vector<SymbolicLeaf>& leaves) {
  const auto distance = [](const SymbolicLeaf& leaf) { return Max(leaf.stride, -leaf.stride); };
  Expr nested = true;
  for (const SymbolicLeaf& leaf : leaves) {
    Expr reach = 0;
    for (const SymbolicLeaf& other : leaves) {
      if (&other == &leaf) continue;
      reach = reach +
              Select(distance(other) <= distance(leaf), (other.extent - 1) * distance(other), 0);
    }
    nested = nested && (Equal(leaf.extent, 1) || reach < distance(leaf));
  }
  return {.conclusion = nested};
}

Holds MapIsInjective(const CoordinateMap& map) {
  const std::vector<Expr>& one = map.coordinate();
  const std::vector<Expr> other = Twins(one);
  return {Concat(one, other), Equal(map.Of(one), map.Of(other)), AllEqual(one, other)};
}

}  // namespace

std::vector<Holds> InjectivityLemmas(const TensorLayout& layout) {
  std::vector<SymbolicLeaf> leaves = layout.leaves();
  std::erase_if(leaves, [](const SymbolicLeaf& leaf) { return leaf.extent.Is(1); });
  const std::optional<Layout> concrete = layout.Concrete();
  std::vector<Holds> lemmas = {concrete ? NoVanishingDifference(*concrete) : NestingClaim(leaves)};
  if (layout.swizzle.bits != 0) {
    const Expr offset = Expr::Index("offset", layout.swizzle.period());
    lemmas.push_back({{offset}, true, Equal(layout.swizzle.Undo(layout.swizzle(offset)), offset)});
  }
  if (layout.map) lemmas.push_back(MapIsInjective(*layout.map));
  return lemmas;
}

bool IsPlainlyInjective(const TensorLayout& layout) {
  const std::optional<Layout> concrete = layout.Concrete();
  const bool swizzle_permutes = layout.swizzle.bits == 0 || layout.swizzle.shift != 0;
  return concrete && swizzle_permutes && (!layout.map || layout.map->is_injective()) &&
         StridesNest(concrete->leaves());
}

}  // namespace atomcheck
