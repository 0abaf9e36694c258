// A C++ header's Copy_Traits, as a document.
#pragma once

#include "src/import/header/operations.h"

namespace atomcheck {

Imported ImportHeader(const std::string& path, std::string_view text, const ImportOptions& options);

// An [atom] table with these traits. `how` is its keys that say what it runs.
void WriteAtom(const Operation& operation, const std::string& name, const Traits& traits,
               const std::string& how, Imported& out);

}  // namespace atomcheck
