// What an atom must satisfy: its shape, a bijection, and its instruction's route.
#pragma once

#include "src/catalogue/atom.h"
#include "src/ir/program.h"

namespace atomcheck {

// Adds the atom's part to the program. False if its shape is wrong, so that no step can use it.
bool LowerAtom(const Atom& atom, const InstructionPtr& instruction, int64_t element_bits,
               Program& program);

}  // namespace atomcheck
