// Looks for changes that mend a document's findings.
//
// A fix is offered only if the whole changed text is proved, if it still does what the author meant
// (intent.h), and if none of its changes can be left out. The cheapest comes first (cost.h).
#pragma once

#include <string_view>

#include "src/ir/program.h"
#include "src/verify/verify.h"

namespace atomcheck {

// The document that has the findings, in each of its forms.
struct Faulty {
  std::string_view text;
  const Document& document;
  const Program& program;
};

// How much of a file's time the search for its fixes may take.
std::chrono::seconds SearchTimeOf(const VerifyOptions& options);

// A fix for an error mends every error, so they all get the same ones. Warnings get fixes only
// where there is no error.
void AddFixes(const Faulty& faulty, const VerifyOptions& options, Solver& solver, Report& report);

}  // namespace atomcheck
