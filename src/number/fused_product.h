// A product of floating-point matrices whose inputs have less than 64 bits.
#pragma once

#include "src/number/product.h"

namespace atomcheck {

void MultiplyByFusedSums(const MatrixProduct& product);

}  // namespace atomcheck
