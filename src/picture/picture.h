// What `show` draws, apart from how: figures, each a row of grids of cells.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "src/copies/timeline.h"
#include "src/verify/copy_report.h"

namespace atomcheck {

inline constexpr int32_t kNone = -1;

struct Cell {
  int32_t owner = kNone;  // Usually a thread. It decides the colour, and a cell with none is empty.
  int32_t element = kNone;  // Cells that hold the same data have the same number.
  int64_t value = kNone;
  int64_t address = kNone;
  bool is_marked = false;  // Part of the counterexample, or of a conflict.
};

// What one of a cell's numbers is called in a label, and in full.
struct CellField {
  std::string letter, name;
};

struct Grid {
  std::string title;
  std::string tensor;  // If a cell is the element (row, column) of one.
  std::string row_name = "row", column_name = "column";
  CellField owner{"T", "thread"}, value{"V", "value"};
  std::string address_name = "byte";
  bool labels_owner = true;
  std::vector<std::string> owner_names;  // Labels, where the owners are kinds and not numbers.
  std::vector<int64_t> rows, columns;    // Their numbers, in order.
  std::vector<Cell> cells;               // Row by row.

  // Throws if it would be too large to draw.
  void Lay(std::vector<int64_t> row_numbers, std::vector<int64_t> column_numbers);
  Cell& At(size_t row, size_t column) { return cells[row * columns.size() + column]; }
  const Cell& At(size_t row, size_t column) const { return cells[row * columns.size() + column]; }
  // "T5V2".
  std::string Label(const Cell& cell) const;
  size_t LongestLabel() const;
  // The row and column of the first marked cell.
  std::optional<std::pair<size_t, size_t>> FirstMark() const;
};

struct Figure {
  std::string title;
  std::string caption;
  std::vector<Grid> grids;
};

struct Picture {
  std::string title;
  std::vector<std::string> findings;
  std::vector<Figure> figures;
  std::optional<size_t> faulty_figure;  // The one that marks the first finding.
  // Of a kernel.
  std::optional<KernelTimeline> timeline;
  std::vector<CopyReport> copies;
};

// As many as fit, from a multiple of that many, so that `wanted` is among them: the first and the
// end.
std::pair<size_t, size_t> WindowAround(size_t all, size_t room, size_t wanted);

inline constexpr int64_t kMostCells = 1 << 20;

// `first`, and the numbers after it.
std::vector<int64_t> Numbers(int64_t count, int64_t first = 0);

// Paul Tol's "light" scheme: it stays distinct under colour blindness, and takes black text.
inline constexpr std::array<uint32_t, 8> kPalette = {0x77AADD, 0xEE8866, 0xEEDD88, 0xFFAABB,
                                                     0x99DDFF, 0x44BB99, 0xBBCC33, 0xAAAA00};

// Owners that are 1, 4, 8, 16 or 32 apart get different colours.
constexpr uint32_t ColourOf(int32_t owner) {
  return kPalette[(owner + owner / 8 + owner / 64) % kPalette.size()];
}

}  // namespace atomcheck
