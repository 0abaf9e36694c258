// All that `verify` does with an input: it is imported, verified, and then given fixes.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "src/base/files.h"
#include "src/import/input.h"
#include "src/verify/verify.h"

namespace atomcheck {

struct KernelTimeline;

// These matter only to a document with a [kernel].
struct KernelOptions {
  std::string document_path = "-";  // The PTX lies relative to it.
  // By tensor. A file is opened again for each run of a changed document.
  std::vector<std::pair<std::string, std::function<Reader()>>> loads;
  bool is_strict = false;
  ImportOptions compile;  // -I and -D, for a .cu file.
  std::function<void(int64_t blocks_done, int64_t blocks)> on_progress;
  std::function<void(KernelTimeline)> on_timeline;  // It costs another run.
};

struct ReviewOptions {
  VerifyOptions verify;
  bool finds_fixes = true;
  KernelOptions kernel;
  // It is given the report as it stands before a search for fixes, which adds only those.
  std::function<void(const Report&)> on_verdict;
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
