// The files of `sim`, for steps and for kernels alike.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "src/cli/commands.h"
#include "src/cli/inputs.h"
#include "src/cli/progress.h"

namespace atomcheck {

struct SimFiles {
  using Saver = std::function<void(const std::string& name, bool as_npy, const ByteSink& write)>;

  // It throws if an output would take the place of an input or of another output. `ptx_path` is
  // empty if there is no such file.
  SimFiles(const SimFlags& flags, const std::string& ptx_path);

  bool saves_to_standard_output() const;
  void Save(const Saver& saver, const Console& console, Progress& progress) const;

  std::vector<NamedFile> loads, saves;
};

}  // namespace atomcheck
