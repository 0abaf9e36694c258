// What an instruction must satisfy, whoever uses it.
#pragma once

#include "src/catalogue/features.h"
#include "src/ir/program.h"

namespace atomcheck {

// The route stays within its operands and writes nothing twice.
Part InstructionRequirements(const Instruction& instruction, Location location);

// Requires the target's architecture to be among `available`.
void RequireArchitecture(const std::string& feature, const Architectures& available,
                         Location location, const Target& target, Part& part,
                         std::source_location site = std::source_location::current());
void RequireAvailable(Feature feature, Location location, const Target& target, Part& part,
                      std::source_location site = std::source_location::current());
void RequireAvailable(const Instruction& instruction, Location location, const Target& target,
                      Part& part, std::source_location site = std::source_location::current());

}  // namespace atomcheck
