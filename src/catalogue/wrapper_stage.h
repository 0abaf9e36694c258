// One stage of a wrapper, and the assembly of a sequence of them.
#pragma once

#include <string>
#include <vector>

#include "src/catalogue/catalogue.h"

namespace atomcheck {

using Registers = std::vector<std::string>;

struct Stage {
  const Node& source;
  InstructionPtr instruction;
  std::vector<Expr> parameters;
  Registers from, to;
  Expr lane = Expr::Index("lane", kMostLanes);
  Expr when = true;  // Which lanes keep the result.
};

// `prefix` and a number, for each register of the operand. None if it is in memory.
Registers Numbered(std::string_view prefix, const Operand& operand);

// In place, `to0` is another name for `from0`.
std::string StoredAs(const std::string& name, const Instruction& wrapper);

// Empty if a stage has none.
std::string AssemblyOf(const std::vector<Stage>& stages, const Instruction& wrapper);

}  // namespace atomcheck
