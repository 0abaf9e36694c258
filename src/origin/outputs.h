// Holds each element of a statement's left side to what the statement asks of it.
#pragma once

#include <unordered_set>

#include "src/origin/odd_lines.h"

namespace atomcheck {

struct OutputFindings {
  std::vector<EnsureFault> faults;
  std::vector<std::string> assumptions;  // Only if no element may be wrong.
};

// `blind_reductions` are the places that combined a value into unwritten memory.
OutputFindings CheckOutput(Quantities& quantities, const OddLines& odd_lines,
                           const std::unordered_set<const PtxInstruction*>& blind_reductions,
                           const BoundStatement& statement, const FinalMemory& memory);

}  // namespace atomcheck
