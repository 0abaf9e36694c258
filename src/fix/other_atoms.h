// Atoms that could stand in for one that does not fit.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "src/catalogue/atom.h"

namespace atomcheck {

// Those between the same spaces and no wider, in the spelling that the author chose, widest first.
std::vector<std::string> OtherAtoms(const Atom& atom);

// The same copy, but writing zeros where its predicate is false. It may be the atom itself.
std::optional<std::string> ZeroFillingForm(const Atom& atom);

}  // namespace atomcheck
