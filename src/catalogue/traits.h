// The traits that an instruction really has.
#pragma once

#include <optional>
#include <vector>

#include "src/catalogue/atom.h"

namespace atomcheck {

// The one of an atom's instructions that its layouts are about, if it has any.
InstructionPtr InstructionOf(const Atom& atom, const Architecture& architecture);

// The side where mistakes are made: the registers, since the other side is just rows.
Side LikelierAtFault(const Instruction& instruction);

// For each side, the layout that it must have if the other is to stay; the likelier at fault first.
// A side is left out if no layout fits.
std::vector<std::pair<Side, Layout>> TrueLayouts(const Atom& atom,
                                                 const Architecture& architecture);

// Traits for a bare mnemonic. The register side is the reference.
Traits TrueTraits(const Instruction& instruction, const std::vector<Expr>& parameters);

std::optional<Side> TensorMemorySide(const Instruction& instruction);
// Bit of the tensor-memory operand -> its distance from the address, in bits.
Layout TrueValId(const Instruction& instruction, const std::vector<Expr>& parameters);
// Traits for tensor memory that leave ValID out number its bits as the catalogue does.
Traits WithValId(Traits traits, const Instruction& instruction,
                 const std::vector<Expr>& parameters);

// The logical bit that the traits give to a bit of a lane's operand.
Expr NumberAt(const Instruction& instruction, const std::vector<Expr>& parameters,
              const Traits& traits, Side side, const Expr& lane, const Expr& bit);

}  // namespace atomcheck
