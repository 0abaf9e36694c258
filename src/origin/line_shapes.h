// Sorts the lines of an MMA's operand into those that differ only in their row.
//
// The 64 lines of a right A all hold k = 16 to 31, each of its own row. The first is read element
// by element. For the others it is enough that each tag lies the same distance from the first
// line's.
#pragma once

#include <vector>

#include "src/origin/operand_cells.h"

namespace atomcheck {

class LineShapes {
 public:
  struct Shape {
    int64_t first_line = 0;
    int bytes = 0;                     // The most that a cell touches.
    std::vector<OperandCell> cells{};  // Of its first line.
    bool is_unknown = false;
    // Whether other lines can have it: all its cells are constants, or elements of one row.
    bool is_uniform = true;
    bool has_plain_bytes = false;
    std::optional<int64_t> lead;  // The k of its first element.
    std::vector<Tag> tags{};      // `bytes` for each cell.
  };
  struct Line {
    static constexpr int kLost = -1;
    int shape = kLost;
    int64_t row_shift = 0;  // From the shape's first line.
  };

  LineShapes(Quantities& quantities, CellCache& cells, const ProductReading& reading, size_t side,
             const TaggedMatrix& matrix, const PtxInstruction* reader);

  const std::vector<Shape>& shapes() const { return shapes_; }
  const std::vector<Line>& lines() const { return lines_; }
  std::vector<std::optional<LineLead>> Leads() const;

 private:
  Line Classify(int64_t line);
  std::optional<int64_t> RowShift(const Shape& shape, int64_t line);
  bool HasTagsOf(const Shape& shape, int64_t line, uint64_t distance) const;
  std::optional<Shape> ReadShape(int64_t line);

  Quantities& quantities_;
  CellCache& cells_;
  ProductReading reading_;
  size_t side_;
  const TaggedMatrix& matrix_;
  const PtxInstruction* reader_;
  std::vector<Shape> shapes_;
  std::vector<Line> lines_;
};

}  // namespace atomcheck
