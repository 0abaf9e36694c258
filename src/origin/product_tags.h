// The tags of an MMA's results.
#pragma once

#include "src/origin/product_faults.h"

namespace atomcheck {

void PropagateProduct(Quantities& quantities, OddLines& odd_lines, bool computes_products,
                      const ProductPlace& place, const MatrixProduct& product,
                      const ProductTags& tags);

}  // namespace atomcheck
