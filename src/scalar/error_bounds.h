// How far a GPU's result of an approximate instruction may lie from the one computed here.
#pragma once

#include <cstdint>
#include <string_view>

#include "src/scalar/scalar.h"

namespace atomcheck {

// The greatest distance among the elements of the two results, as a share of the bound. So they
// agree up to 1. Some bounds depend on the first input.
double ShareOfErrorBound(std::string_view mnemonic, const ScalarInstruction& instruction,
                         uint64_t first_input, uint64_t computed, uint64_t seen);

}  // namespace atomcheck
