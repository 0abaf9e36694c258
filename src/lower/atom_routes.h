// `wrong-route`: an atom's traits send each bit where its instruction does.
#pragma once

#include "src/catalogue/atom.h"
#include "src/ir/requirement.h"

namespace atomcheck {

// Where the atom's `key` stands, or else its instruction.
Location LocationIn(const Atom& atom, std::string_view key);

// The traits must have the instruction's shape, and a ValID if it reaches tensor memory.
void RequireTrueRoute(const Atom& atom, const Traits& traits, const InstructionPtr& instruction,
                      Part& part);

}  // namespace atomcheck
