// A warp-level instruction, as the catalogue describes it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "src/expr/expr.h"
#include "src/ir/hardware.h"

namespace atomcheck {

// One side of an instruction. A lane's operand is `bits` of its registers, or the `bits` that
// follow the address it gives.
struct Operand {
  Space space = Space::kRegisters;
  int64_t bits = 0;
  int64_t align_bits = 1;
  int64_t lanes = 0;                // Later lanes' operands are ignored.
  bool misalignment_faults = true;  // Else what is moved is undefined.

  bool in_memory() const { return space != Space::kRegisters; }
};

// An integer operand, such as cp.async's src-size.
struct Parameter {
  Expr variable;  // Its name and legal range.
  std::optional<int64_t> usual;
  // With this value an instruction is predicated off without being skipped.
  std::optional<int64_t> masked;
};

// A place among the operands of one side.
struct Position {
  Expr lane;
  Expr element;
};

// For every `each`, the element at `from` goes to `to`. One of the two is `each` itself.
// For ldmatrix.x1, (lane 5, element 1) takes `from` = (lane 1, element 3): halfword 3 of row 1.
struct Route {
  Position each;  // Two variables.
  int64_t element_bits = 0;
  Position from;
  Position to;
  Expr writes = true;   // Else the destination keeps its value.
  Expr reads = true;    // Else it becomes zero.
  Expr defined = true;  // Else the manual does not say what it becomes.
};

// Which lanes shared memory serves together, as a function of `lane`.
struct Phases {
  Expr lane;
  Expr phase;
  // Used instead when neighbouring lanes pair up on their addresses.
  std::optional<Expr> merged_phase;
  // If not 0, a phase also splits wherever its lanes read different global lines of this size.
  int64_t source_line_bytes = 0;
  std::string caveat;  // What a count rests on, where it is not exact.
};

struct Instruction {
  std::string name;
  Architectures architectures;
  int64_t lanes = 1;  // How many run it together.
  Operand from;
  Operand to;
  Route route;
  std::vector<Parameter> parameters;
  std::optional<Phases> phases;
  std::string assembly;
  std::string source;
  Evidence evidence = Evidence::kUser;
};

}  // namespace atomcheck
