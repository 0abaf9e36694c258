// What an atom, and a document's own instruction, must satisfy.
#pragma once

#include "src/ir/program.h"
#include "src/spec/atom.h"

namespace atomcheck {

// Adds the atom's part to the program. False if its shape is wrong, so that no step can use it.
bool LowerAtom(const Atom& atom, const InstructionPtr& instruction, int64_t element_bits,
               Program& program);

// The route stays within its operands and writes nothing twice.
Part InstructionRequirements(const Instruction& instruction, Location location);

// Requires the program's architecture to be among `available`.
void RequireArchitecture(const std::string& feature, const Architectures& available,
                         Location location, const Program& program, Part& part);

// "lane 5, register 1, bits 0-15" or "row 9, bytes 4-5".
std::string DescribePlace(const Instruction& instruction, const Operand& operand, Int lane, Int bit,
                          Int bits);

}  // namespace atomcheck
