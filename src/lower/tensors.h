// Declared tensors, given their shapes and base addresses.
#pragma once

#include "src/lower/lower.h"

namespace atomcheck {

// Fills the program's tensors, and adds their bases to its symbols.
void LowerTensors(const Document& document, const LowerOptions& options, Program& program);

// The first byte of shared memory that a placed tensor takes, and one past its last. In tensor
// memory they count within a lane.
std::pair<int64_t, int64_t> BytesTaken(const Tensor& tensor);

// The tile that a (thread, value) layout with no tiler covers when it meets `tensor`.
std::vector<int64_t> WholeTile(const Tiling& tiling, const TensorLayout& tensor, Space space);

}  // namespace atomcheck
