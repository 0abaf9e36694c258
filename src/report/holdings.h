// Who holds what after a simulation.
#pragma once

#include <optional>
#include <string>

#include "src/simulate/simulate.h"

namespace atomcheck {

// For each step, where each thread's runs start; then, for each tensor written, where its elements
// came from. With `only_thread`, that thread alone, with nothing left out.
std::string HoldingsText(const Simulation& simulation, std::optional<int64_t> only_thread);

// Runs the simulation again to follow one element, such as "sA(8,0)", from its start to its end.
std::string TraceText(const Simulation& simulation, std::string_view element);

// The byte in which an element such as "A(3,8)" starts. All of the program's tensors are global.
uint64_t GlobalAddressOf(const Program& program, std::string_view element);

}  // namespace atomcheck
