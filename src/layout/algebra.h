// CuTe's layout algebra. Results have the same modes as CuTe's on static layouts.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "src/layout/layout.h"

namespace atomcheck {

// Thrown where CuTe has a static_assert: the result cannot be written as a layout.
class NotALayout : public InputError {
 public:
  using InputError::InputError;
};

// A layout for each leading mode of what it tiles. Extent n is n:1.
using Tiler = std::vector<Layout>;
Tiler TilerOf(const std::vector<int64_t>& extents);

// The same function with the fewest leaves.
Layout Coalesce(const Layout& layout);
Layout CoalesceModes(const Layout& layout);
// Without its stride-0 leaves.
Layout Filter(const Layout& layout);

// i -> outer(inner(i)), shaped like `inner`. Like CuTe, this takes inner's leaves one at a time,
// which is right only if their sums do not carry from one of outer's leaves to the next.
Layout Composition(const Layout& outer, const Layout& inner);

// The offsets at which copies of `layout` must start to fill [0, cosize).
Layout Complement(const Layout& layout, int64_t cosize);

// The largest R with layout(R(i)) == i.
Layout RightInverse(const Layout& layout);
// For an injective layout, an L with L(layout(i)) == i.
Layout LeftInverse(const Layout& layout);

// (tile, rest).
Layout LogicalDivide(const Layout& layout, const Layout& tile);
// ((tile 0, rest 0), (tile 1, rest 1), ...).
Layout LogicalDivide(const Layout& layout, const Tiler& tiler);
// ((tile 0, tile 1), (rest 0, rest 1, ...)).
Layout ZippedDivide(const Layout& layout, const Tiler& tiler);
// ((tile 0, tile 1), rest 0, rest 1, ...).
Layout TiledDivide(const Layout& layout, const Tiler& tiler);
// (tile 0, tile 1, rest 0, rest 1, ...).
Layout FlatDivide(const Layout& layout, const Tiler& tiler);

// (block, arrangement of blocks).
Layout LogicalProduct(const Layout& block, const Layout& arrangement);
// By mode, (block, arrangement) and (arrangement, block).
Layout BlockedProduct(const Layout& block, const Layout& arrangement);
Layout RakedProduct(const Layout& block, const Layout& arrangement);
// Repeats `block`, first mode fastest, to fill `extents`.
Layout TileToShape(const Layout& block, const std::vector<int64_t>& extents);

// The coalesced layout with layout(i) == offsets[i], if there is one.
std::optional<Layout> FitLayout(std::span<const int64_t> offsets);
// The same for rank 2, where offsets[a + first_extent * b] is the offset of (a, b).
std::optional<Layout> FitLayout(std::span<const int64_t> offsets, int64_t first_extent);

}  // namespace atomcheck
