// A short sequence of instructions and byte permutations, composed into one instruction.
//
// Stages talk through named 32-bit registers. `from0`, `from1`, ... hold the wrapper's source and
// `to0`, `to1`, ... its destination; any other name is a temporary. Only the first stage may read
// memory and only the last may write it.
#pragma once

#include "src/catalogue/read_instruction.h"

namespace atomcheck {

// Reads `sequence` and `in_place`. With `in_place` alone, the table's `instruction` is the one
// stage.
Instruction ReadWrapper(const Node& table, const InstructionLookup& lookup);

}  // namespace atomcheck
