// A document, as a picture.
#pragma once

#include "src/import/imported/imported.h"
#include "src/picture/picture.h"
#include "src/simulate/simulate.h"

namespace atomcheck {

// Symbols that `settings` leaves open take the counterexample's values, or else small ones.
Picture Draw(const std::string& name, const Imported& imported, const std::string& architecture,
             Settings settings);

}  // namespace atomcheck
