// What the copy engine does with a tensor map and coordinates. docs/tma.md says it in words.
#pragma once

#include <optional>

#include "src/ir/issue.h"
#include "src/ir/move.h"

namespace atomcheck {

inline constexpr int kMostTmaRank = 5;

// The dimension that an im2col corner's entry bounds. With interleave the channels come after the
// pixels.
inline size_t DimensionOfCorner(const TensorMap& map, size_t corner) {
  return map.interleave == Interleave::kNone ? corner + 1 : corner;
}
// One past the last coordinate between the corners. The driver adds in 32 signed bits.
Expr WindowEnd(const TensorMap& map, size_t corner);

// The bytes from a box's first to its last in shared memory, gaps included.
Expr SharedRoomBytes(const TensorMap& map);

// Where a bit of a box lies before the swizzle. The driver refuses a box wider than its swizzle;
// such a box is taken to mean columns of that width one after another, which gives a repair its
// aim.
Expr PlainSharedBit(const TensorMap& map, int64_t rows, const Expr& row, const Expr& bit_in_row);

// A box is a list of rows. One thread's move walks its rows and the runs of each.
struct BoxWalk {
  Move move;  // Within one CTA's shared memory.
  Expr row;
  Expr bit_in_row;
  std::vector<Expr> coords;  // Of the run in the map's dimensions; dimension 0 counts bits.
  int64_t rows = 0;
  int64_t row_bits = 0;
  int64_t tx_bytes = 0;
};

// Nothing if the box is too malformed to have a meaning.
std::optional<BoxWalk> WalkBox(const TensorIssue& issue);

}  // namespace atomcheck
