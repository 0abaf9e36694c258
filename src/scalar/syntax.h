// Matching mnemonics to the definitions' syntax, and listing all that match.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "src/scalar/definition.h"

namespace atomcheck::scalar {

// One operand as it is written: a register, a pair p|q or a vector.
struct OperandShape {
  PtxOperand::Kind kind = PtxOperand::Kind::kRegister;  // Or kPair, kVector, kInteger or kCarry.
  bool is_output = false;
  PtxType type = PtxType::kB32;       // Of a pair's first part, and of all of a vector's.
  PtxType last_type = PtxType::kB32;  // Of a pair's second.
  size_t parts = 1;

  PtxType TypeOfPart(size_t part) const { return part == 0 ? type : last_type; }
};

struct SyntaxMatch {
  const ScalarDefinition* definition = nullptr;
  uint64_t flags = 0;
  std::vector<OperandShape> operands;
};

// Those that differ only in their operands all match, in the order of the definitions.
std::vector<SyntaxMatch> MatchMnemonic(std::string_view mnemonic);

std::vector<const ScalarDefinition*> AllDefinitions();

// All that the syntax spells, whether or not they are known. It throws if they are thousands.
std::vector<std::string> MnemonicsOf(std::string_view syntax);

}  // namespace atomcheck::scalar
