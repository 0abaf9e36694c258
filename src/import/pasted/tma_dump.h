// What CUTLASS prints when the driver refuses a tensor map.
#pragma once

#include "src/import/imported/imported.h"

namespace atomcheck {

bool HasTmaDump(std::string_view text);
// The dumps may stand in a longer log, with a prefix on each line.
void ImportTmaDumps(std::string_view text, const ImportOptions& options, Imported& out);

}  // namespace atomcheck
