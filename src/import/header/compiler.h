// nvcc, run on a user's header or program.
#pragma once

#include <string>
#include <vector>

#include "src/import/header/cache.h"
#include "src/import/imported/imported.h"

namespace atomcheck {

// The compiler's first error. Its location is in the header, if it is there.
class CompileError : public InputError {
 public:
  using InputError::InputError;
};

class Compiler {
 public:
  // Throws if there is no nvcc. `header` is an absolute path with no links in it.
  Compiler(std::string header, const ImportOptions& options);

  // Everything besides file contents that a result depends on.
  std::string Identity() const;

  // The header, with `before` and `after` round it. Line markers name files by their real paths.
  std::string Preprocess(const std::string& architecture, const std::string& before) const;
  std::string CompileToPtx(const std::string& architecture, const std::string& before,
                           const std::string& after) const;
  // An executable that holds only PTX, and takes all of CUDA from `library`.
  Compiled CompileProgram(const std::string& architecture, const std::string& library) const;
  // The PTX of its kernels, as a program would have them.
  Compiled CompileKernels(const std::string& architecture) const;

 private:
  // With no library, to PTX.
  Compiled CompileWhole(const std::string& architecture, const std::string& library) const;
  std::string Run(const char* mode, const std::string& architecture, const std::string& before,
                  const std::string& after) const;

  std::string header_;
  std::string nvcc_;
  std::string host_compiler_;  // If nvcc's own folder has one.
  std::vector<std::string> include_folders_;
  std::vector<std::string> given_definitions_;
  std::string definitions_;
};

}  // namespace atomcheck
