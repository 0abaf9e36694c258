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

// Neighbouring MMAs share their operands, and finding an element's coordinate takes divisions.
class CellCache {
 public:
  // As ReadCell. The reference lasts until the next call.
  const OperandCell& Read(Quantities& quantities, const ProductReading& reading, size_t side,
                          const TaggedNumber& number, const PtxInstruction* reader) {
    const Tag tag = number.tags[0];
    const std::optional<size_t> factor = reading.factors[side];
    // Only then does the first tag say all.
    if (!factor || tag.is_plain() || !AreConsecutive(number.tags, number.bytes()))
      return uncached_ = ReadCell(quantities, reading, side, number, reader);
    const uint64_t role = (reading.contraction * 2 + *factor) << 16 |
                          static_cast<uint64_t>(number.type) << 8 | number.first_bit;
    if (entries_.empty()) entries_.resize(size_t{1} << kIndexBits);
    Entry& entry = entries_[MixHash(role, tag.bits()) >> (64 - kIndexBits)];
    if (entry.tag != tag || entry.role != role)
      entry = {tag, role, ReadCell(quantities, reading, side, number, reader)};
    return entry.cell;
  }

 private:
  static constexpr int kIndexBits = 11;
  struct Entry {
    Tag tag;
    uint64_t role = 0;
    OperandCell cell;
  };

  std::vector<Entry> entries_;
  OperandCell uncached_;
};

// A line's first element of its factor.
struct LineLead {
  int64_t k = 0;
  FactorShare share;
};

}  // namespace atomcheck
