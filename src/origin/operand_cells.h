// The elements of an MMA's operands, as factors of a statement.
#pragma once

#include <optional>

#include "src/number/product.h"
#include "src/origin/quantity.h"

namespace atomcheck {

// A row of A or of B is a line, and runs along K.
struct TaggedMatrix {
  const MatrixView* view = nullptr;
  const Tag* tags = nullptr;
  ValueType type = ValueType::kOther;
  bool ignores_sign = false;

  TaggedNumber At(int64_t row, int64_t column) const {
    const uint32_t bit = view->first_bits[row * view->columns + column];
    TaggedNumber number{tags + bit / 8, 0, type, static_cast<int>(bit % 8), ignores_sign};
    for (int byte = 0; byte < number.bytes(); ++byte)
      number.value |= uint64_t{view->bytes[bit / 8 + byte]} << 8 * byte;
    return number;
  }
};

// Which factors of a contraction A and B are taken for. A side with none must hold ones.
struct ProductReading {
  size_t contraction = 0;
  std::array<std::optional<size_t>, 2> factors;
};

// An element of A or B, under a reading.
struct OperandCell {
  Quantity quantity;
  std::optional<FactorShare> share;  // If it is an element of its side's factor.
};

inline OperandCell ReadCell(Quantities& quantities, const ProductReading& reading, size_t side,
                            const TaggedNumber& number, const PtxInstruction* reader) {
  OperandCell cell{quantities.Read(number, reader), std::nullopt};
  const std::optional<size_t> factor = reading.factors[side];
  if (cell.quantity.kind != Quantity::Kind::kElement || !factor) return cell;
  const Contraction& form = quantities.contractions()[reading.contraction];
  if (quantities.StepOf(cell.quantity).subject == form.BufferOf(*factor))
    cell.share = form.ShareOfSlot(*factor, cell.quantity.position);
  return cell;
}

// A line's first element of its factor.
struct LineLead {
  int64_t k = 0;
  FactorShare share;
};

}  // namespace atomcheck
