// What the three kinds of MMA share.
#pragma once

#include "src/kernel/tables.h"

namespace atomcheck {

// A matrix, its tags, and who put a byte of it there.
struct Factor {
  MatrixView view;
  Tag* tags = nullptr;
  std::function<Pc(uint32_t byte)> writer_of;
};

struct ProductFactors {
  Factor a, b, d;
  std::optional<Factor> c, a_scales, b_scales;
};

Factor FactorIn(Turn& turn, const PlacedOperand& operand, const ElementType& type, int64_t cta);
// Leaves the footprints, and ends the run if a byte is out of bounds.
void TouchOperand(Turn& turn, const Accessor& accessor, const PlacedOperand& operand,
                  std::span<const StoredOperand::Stretch> stretches, int64_t cta);
// `product` has all but its matrices. Their rows start at `first_row` of the instruction's.
void RunProduct(Turn& turn, MatrixProduct product, const ProductFactors& factors,
                int64_t first_row);

}  // namespace atomcheck
