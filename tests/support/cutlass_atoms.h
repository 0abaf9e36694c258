// CUTLASS's 202 copy atoms, as CuTe prints them.
#pragma once

#include <string>
#include <vector>

#include "src/catalogue/atom.h"

namespace atomcheck {

struct CutlassAtom {
  std::string name, instruction, family;
  Traits traits;

  // An [atom] table with these traits, held to `mnemonic` if there is one.
  std::string Document(const std::string& mnemonic) const;
  bool is_assignment() const { return instruction.starts_with('('); }
};

std::vector<CutlassAtom> CutlassAtoms();

// Whether they are the same functions.
bool AreSame(const Traits& a, const Traits& b);

}  // namespace atomcheck
