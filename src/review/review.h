// All that `verify` does with an input: it is imported, verified, and then given fixes.
#pragma once

#include <string>
#include <string_view>

#include "src/import/input.h"
#include "src/verify/verify.h"

namespace atomcheck {

struct ReviewOptions {
  VerifyOptions verify;
  bool finds_fixes = true;
};

// Bad input comes back as the verdict kInvalid.
Report ReviewDocument(std::string_view text, const ReviewOptions& options, Solver& solver);

// A document, a C++ header or pasted text. Findings point at the lines of `text`, and a fix is of
// the document that `import` prints.
Report ReviewInput(const std::string& name, std::string_view text,
                   const ImportOptions& import_options, const ReviewOptions& options,
                   Solver& solver);
Report ReviewImported(const Imported& imported, const ReviewOptions& options, Solver& solver);

}  // namespace atomcheck
