// Whether the outer dimensions of a tensor map reach the same bytes.
#pragma once

#include "src/ir/tensor_map.h"

namespace atomcheck {

// How many steps along this dimension lead into a row that the dimensions with smaller strides
// reach too. With rows of 128 bytes, 16 of them 128 bytes apart, and batches 1024 bytes apart, it
// is 1 for the batches. It is 0 if the first few steps meet no such row, or a size is a symbol.
int64_t StepsToOverlap(const TensorMap& map, size_t dimension);

}  // namespace atomcheck
