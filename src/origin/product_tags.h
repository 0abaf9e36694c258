// The tags of an MMA's results.
#pragma once

#include "src/origin/odd_lines.h"

namespace atomcheck {

// What lasts from one MMA to the next.
struct ProductMemory {
  OddLines odd_lines;
  int64_t kept_cells = 0;  // Of the operands of faulty MMAs.
};

void PropagateProduct(Quantities& quantities, ProductMemory& memory, bool computes_products,
                      const ProductPlace& place, const MatrixProduct& product,
                      const ProductTags& tags);

}  // namespace atomcheck
