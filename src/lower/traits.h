// The traits that an instruction really has.
#pragma once

#include <optional>
#include <vector>

#include "src/spec/atom.h"

namespace atomcheck {

// A value for each of the instruction's parameters: from `operands`, or else the usual one.
std::vector<Expr> ParameterValues(const Instruction& instruction, const Scope& operands);

// The instruction's route with those values filled in.
Route BoundRoute(const Instruction& instruction, const std::vector<Expr>& parameter_values);

// The one of an atom's instructions that its layouts are about, if it has any.
InstructionPtr InstructionOf(const Atom& atom, const Architecture& architecture);

// The side where mistakes are made: the registers, since the other side is just rows.
Side LikelierAtFault(const Instruction& instruction);

// For each side, the layout that it must have if the other is to stay; the likelier at fault first.
// A side is left out if no layout fits.
std::vector<std::pair<Side, Layout>> TrueLayouts(const Atom& atom,
                                                 const Architecture& architecture);

// Traits for a bare mnemonic. The register side is the reference.
Traits TrueTraits(const Instruction& instruction, const Route& route);

}  // namespace atomcheck
