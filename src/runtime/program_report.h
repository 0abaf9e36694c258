// What `run` is asked, and what it finds.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "src/kernel/launch.h"
#include "src/launch/ptx_file.h"
#include "src/runtime/host_process.h"
#include "src/verify/report.h"

namespace atomcheck {

// Where neither the user nor an executable says.
const Architecture& UsualGpu();

struct ProgramOptions {
  std::string program;  // A .cu file or an executable.
  std::vector<std::string> arguments, include_folders, definitions;
  const Architecture* architecture = nullptr;
  std::optional<int64_t> multiprocessors;
  bool is_strict = false, finds_fixes = true;
  std::chrono::seconds time_limit{};  // Of each launch.

  // Once for each new finding. That of a tensor map points into `document`.
  std::function<void(const Finding&, std::string_view document)> on_finding;
  // Before it runs, so its buffers hold what it starts from. They are numbered from 1.
  std::function<void(int64_t number, const PtxFile&, const KernelLaunch&)> on_launch;
  std::function<void(const std::string& activity, int64_t done, int64_t total)> on_progress;
};

struct LaunchSummary {
  std::string kernel;
  Dim3 grid{}, block{}, cluster{};
  int64_t shared_bytes = 0;
  Verdict verdict = Verdict::kProved;
};

struct ProgramReport {
  Report report;
  std::vector<LaunchSummary> launches;
  std::optional<ProgramEnd> end;  // If the program ran until it ended by itself.
};

// Bad input comes back as the verdict kInvalid.
ProgramReport RunProgram(const ProgramOptions& options);

}  // namespace atomcheck
