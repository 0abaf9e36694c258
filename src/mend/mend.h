// Looks for barriers, fences and waits that mend a kernel.
//
// A fix is offered only if the edited PTX, read and run again, is proved, and if none of its edits
// can be left out. Each of its waits leaves as many groups pending as it can.
#pragma once

#include <optional>

#include "src/kernel/launch.h"
#include "src/launch/ptx_file.h"
#include "src/verify/report.h"

namespace atomcheck {

struct FaultyKernel {
  const PtxFile& ptx;
  const KernelLaunch& launch;
  const KernelOutcome& outcome;
  const std::vector<Rule>& allowed;
};

struct KernelMending {
  std::optional<Fix> fix;
  // Every error. Where there is none, every warning that lacks some order.
  std::vector<const KernelFinding*> mended;
  bool is_out_of_time = false;
};

// The options are those of the run that found the faults, with the search's own deadline.
KernelMending MendKernel(const FaultyKernel& faulty, const RunOptions& options);

}  // namespace atomcheck
