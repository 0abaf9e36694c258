// Says which element of an MMA's operands is wrong, and what it should hold.
//
// The MMA alone shows only that its operands do not fit together. So they are kept until the result
// reaches an output, whose element tells which rows they should have had.
#pragma once

#include <memory>

#include "src/origin/odd_lines.h"

namespace atomcheck {

// A and B of one MMA, as it found them.
class KeptOperands {
 public:
  KeptOperands(const ProductPlace& place, const std::array<TaggedMatrix, 2>& operands);

  const PtxInstruction& place() const { return *place_; }
  const std::string& who() const { return who_; }
  int64_t depth() const { return depth_; }
  int64_t lines(size_t side) const { return std::ssize(sides_[side].cells) / depth_; }
  // As the instruction numbers it.
  int64_t NumberOf(size_t side, int64_t line) const { return side == 0 ? line + first_row_ : line; }
  TaggedNumber At(size_t side, int64_t line, int64_t k) const;
  const PtxInstruction* WriterOf(size_t side, int64_t line, int64_t k) const {
    return sides_[side].cells[line * depth_ + k].writer;
  }

 private:
  struct Cell {
    const PtxInstruction* writer = nullptr;
    uint64_t value = 0;
    uint32_t first_tag = 0;
    int first_bit = 0;
  };
  struct Side {
    ValueType type = ValueType::kOther;
    std::vector<Cell> cells;
    std::vector<Tag> tags;
  };

  const PtxInstruction* place_;
  std::string who_;
  int64_t first_row_, depth_;
  std::array<Side, 2> sides_;
};

// An element of D that is no sum of a statement.
struct SpoiledResult {
  std::shared_ptr<const KeptOperands> operands;
  ProductReading reading;
  std::array<int64_t, 2> lines{};  // Of A and of B.
  Quantity accumulator;
  std::string accumulator_name;  // Only of one that is misread.
  const PtxInstruction* accumulator_writer = nullptr;
};

Blame ExplainProduct(Quantities& quantities, const OddLines& odd_lines, const SpoiledResult& result,
                     SumPosition wanted);

}  // namespace atomcheck
