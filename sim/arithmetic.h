// What the copy engine computes on the way, to the bit.
#pragma once

#include <cstdint>

#include "src/ir/tensor_map.h"

namespace atomcheck {

// To nearest, ties to even, at bit 13. Any NaN becomes 0x7FFFE000.
uint32_t RoundToTf32(uint32_t bits);

// The new value of an element of `bits` bits that held `old`.
uint64_t Reduce(Reduction reduction, NumberFormat format, int64_t bits, uint64_t old,
                uint64_t operand);

}  // namespace atomcheck
