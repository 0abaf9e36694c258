// The matrix instructions of specs/mma.toml.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "src/catalogue/mma.h"
#include "src/toml/node.h"

namespace atomcheck {

// One shape with one set of types.
struct MmaForm {
  std::string instruction;
  // CuTe's names, and those of them that leave A in shared memory.
  std::vector<std::string> names, names_with_shared_a;
  std::vector<std::string> shapes;  // Such as "m16n8k16". Other forms may have the same.
  std::array<int64_t, 3> shape_mnk{};
  std::array<const ElementType*, 3> types{};
  int64_t item_bits = 0;            // The room of an element of A or B in a register.
  const Node* fragments = nullptr;  // Their formulas, if they are known.
  std::string no_fragments;         // Otherwise what this instruction is, and why they are not.
  Architectures architectures;
  Evidence evidence = Evidence::kManual;

  const ElementType& type(MmaOperand operand) const { return *types[static_cast<size_t>(operand)]; }
  int64_t threads() const { return fragments->Get("threads").Integer(); }
  bool InRegisters(MmaOperand operand) const { return fragments->Find(ToString(operand)); }
  // (thread, value) -> column-major index within the operand, which is in registers.
  Layout FragmentOf(MmaOperand operand) const;
};

const std::vector<MmaForm>& AllMmaForms();

// CuTe's other name for the same instruction, or else `name`. Both are in small letters.
std::string UsualMmaName(const std::string& name);

// Where at least one of the forms exists.
Architectures ArchitecturesOf(const std::vector<const MmaForm*>& forms);

}  // namespace atomcheck
