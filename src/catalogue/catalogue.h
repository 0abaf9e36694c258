// The instructions of specs/instructions/.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "src/ir/instruction.h"
#include "src/toml/node.h"

namespace atomcheck {

using InstructionPtr = std::shared_ptr<const Instruction>;

std::vector<InstructionPtr> AllInstructions();

// What a mnemonic may mean, widest first: several where it leaves the size out, none if it is
// unknown or ptxas refuses it. Qualifiers may come in any order and any letter case.
std::vector<InstructionPtr> FindInstructions(std::string_view mnemonic);
// Throws, with the cause, if ptxas refuses these qualifiers on every target.
void CheckQualifiers(std::string_view mnemonic);
// As FindInstructions, but it throws if there is none.
std::vector<InstructionPtr> CatalogueMeanings(const Node& mnemonic);
std::vector<std::string> InstructionNames();

// The instructions that a C++ assignment between two spaces may become.
std::vector<InstructionPtr> FindAssignments(Space from, Space to, int64_t bits);

// The entry as it is written, with its family's values filled in.
Node CatalogueEntry(std::string_view name);

}  // namespace atomcheck
