// A [kernel] document with symbols or open tables, and its launch at the least sizes.
#pragma once

#include <chrono>
#include <memory>
#include <string_view>

#include "src/launch/prepared_launch.h"
#include "src/verify/verify.h"

namespace atomcheck {

struct SizeQuestion {
  std::string_view text;
  const Document& document;
  const Program& program;
  std::shared_ptr<const PtxFile> ptx;
  const Settings& least_sizes;
  const PreparedLaunch& prepared;
  const KernelLaunch& launch;
  const VerifyOptions& verify;
  bool is_strict = false;
  bool has_loads = false;
  std::chrono::milliseconds search_time;  // For the conditions under which a refuted kernel holds.
  Solver& solver;

  RunOptions RunUntilDeadline() const {
    RunOptions options{.is_strict = is_strict};
    if (solver.deadline() != Deadline::max()) options.deadline = solver.deadline();
    return options;
  }
  bool Allows(Rule rule) const { return std::ranges::contains(document.allowed, rule); }
  bool IsError(const KernelFinding& found) const {
    return found.severity == Severity::kError && !Allows(found.rule);
  }
};

}  // namespace atomcheck
