// Whether something is right, by running it and looking at every bit. The oracles use neither the
// solver nor the claims that lowering makes. Each gives what went wrong, or nothing.
#pragma once

#include <string>

#include "src/catalogue/atom.h"
#include "src/ir/program.h"

namespace atomcheck {

// These take a placed program that would run to its end.
std::string FaultOfOneStep(const Program& program);

// TMA transfers between matrices, waits, and copies from shared memory to registers.
std::string FaultOfChain(const Program& program);

// Traits of the right shape, with ThrID in order, against an instruction whose operands are each
// one run.
std::string FaultOfTraits(const Traits& traits, const Instruction& instruction);

}  // namespace atomcheck
