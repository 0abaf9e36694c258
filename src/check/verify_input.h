// Verifies whatever the user has: a document, a C++ header or pasted text.
#pragma once

#include "src/check/verify.h"
#include "src/import/input.h"

namespace atomcheck {

// Findings point at the lines of `text`. A fix is of the document that `import` prints.
Report VerifyInput(const std::string& name, std::string_view text,
                   const ImportOptions& import_options, const VerifyOptions& options,
                   Solver& solver);

Report VerifyImported(const Imported& imported, VerifyOptions options, Solver& solver);

}  // namespace atomcheck
