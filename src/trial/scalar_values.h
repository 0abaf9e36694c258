// Operands on which scalar instructions are likely to go wrong.
#pragma once

#include <cstdint>
#include <vector>

#include "gpu_validation/scalar_code.h"
#include "src/ptx/types.h"

namespace atomcheck {

// A byte lies in a wider register, as compilers have it.
int RegisterBitsOf(PtxType type);

// A column for each type. A lone input whose elements have 16 bits or fewer takes every value.
// Others start with every pair of edge values, and the rest are drawn: ties, sums that cancel,
// products near the least normal number, and plain random bits.
std::vector<ThreadValues> DrawScalarValues(const std::vector<PtxType>& types, int64_t threads,
                                           uint64_t seed);

}  // namespace atomcheck
