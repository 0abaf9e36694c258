// Atoms that could stand in for one that does not fit.
#pragma once

#include <string>
#include <vector>

#include "src/catalogue/atom.h"

namespace atomcheck {

// Those between the same spaces and no wider, in the spelling that the author chose, widest first.
std::vector<std::string> OtherAtoms(const Atom& atom);

}  // namespace atomcheck
