// The copy operations of a C++ header, with their traits and their code, as nvcc compiles them.
#pragma once

#include <memory>
#include <span>

#include "src/base/embedded_file.h"
#include "src/catalogue/atom.h"
#include "src/import/header/declarations.h"
#include "src/import/header/probe_module.h"
#include "src/import/header/ptx_trace.h"
#include "src/import/imported/imported.h"

namespace atomcheck {

struct TracedOperation {
  Declaration declaration;
  std::optional<Traits> traits;
  std::string why_no_traits;  // Where they are declared but are not plain layouts.
  // copy(), as a function of two pointers. The sizes are 0 if it cannot be called.
  std::shared_ptr<const ProbeModule> module;
  std::string function;
  int64_t source_bytes = 0, destination_bytes = 0;
  Trace trace;
  // Why the traced copy() may not be all that CuTe runs, if it may not.
  std::optional<std::string> detour;

  // The line of an alias such as SrcLayout, or else of the struct.
  Location LocationOf(const std::string& alias = "") const;
};

struct Header {
  std::vector<TracedOperation> operations;
  std::vector<Declaration>
      templates;  // Left out, since nothing says what to instantiate them with.
};

// `path` may be "-", for which `text` is used. Operations with no traits are compiled only if
// `wants_all`.
Header CompileHeader(const std::string& path, std::string_view text, const ImportOptions& options,
                     bool wants_all);

// probe.cuh.
std::span<const EmbeddedFile> ProbeSource();

}  // namespace atomcheck
