// Composable Kernel's batched transpose through LDS, on gfx950.
//
// A block loads a tile of `rows` x `columns`, stores it to LDS as it is, reads it back with
// transposing reads and stores the result. CK calls the rows Second and the columns Lead.
#pragma once

#include <array>

#include "src/expr/expr.h"
#include "src/import/imported/imported.h"

namespace atomcheck {

// BatchedTransposeLdsProblem's arguments.
struct CkTranspose {
  std::string type;
  std::array<int64_t, 2> tile{};   // Rows, columns.
  std::array<int64_t, 2> waves{};  // Along each.
  bool pads_rows = false;
  bool pads_columns = false;
};

// One wave's share of the tile, cut into quadrants: what 16 lanes transpose in one read.
struct CkWave {
  static constexpr int64_t kQuadrantColumns = 16;
  static constexpr int64_t kGroups = 4;  // Of 16 lanes.

  Expr rows, columns;
  int64_t quadrant_rows = 0;  // 4 for 16-bit elements, 8 for 8-bit ones.

  Expr quadrants_across() const { return columns / kQuadrantColumns; }
  Expr quadrants_down() const { return rows / quadrant_rows; }
  Expr reads() const { return quadrants_across() * quadrants_down() / kGroups; }
  // Which quadrant a group of lanes takes in one of its reads.
  Expr QuadrantRow(const Expr& group, const Expr& read) const {
    return group / Max(quadrants_across(), 1) * reads() + read;
  }
  Expr QuadrantColumn(const Expr& group) const { return group % Max(quadrants_across(), 1); }

  // The two of CK's four assertions that are about a wave's share.
  Expr PassesAssertions() const {
    return IsMultiple(columns, kQuadrantColumns) && IsMultiple(rows, quadrant_rows);
  }
  // With those, exactly what it takes for every quadrant to be read once.
  Expr IsSufficient() const;
};

// Throws, in CK's terms, where CK would not compile.
Imported ImportCkTranspose(const CkTranspose& problem);

// "BatchedTransposeLdsProblem<half_t, sequence<64, 64>, sequence<2, 2>, false, false>", anywhere in
// the text.
std::optional<CkTranspose> FindCkTranspose(std::string_view text);

}  // namespace atomcheck
