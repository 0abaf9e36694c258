// Whether a program is right, by running it and looking at every bit. It uses neither the solver
// nor the claims that lowering makes about elements; of the requirements, only those that stop a
// GPU.
#pragma once

#include <string>

namespace atomcheck {

// Tries every value of the symbols, which must be few, and every base address that an alignment
// allows within a swizzle's period. Empty if the program is right; otherwise what went wrong.
std::string FaultBySimulation(const std::string& text);

}  // namespace atomcheck
