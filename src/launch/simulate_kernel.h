// The part of `sim` for a document with a [kernel].
#pragma once

#include "src/launch/prepared_launch.h"
#include "src/verify/report.h"

namespace atomcheck {

// A race or a wrong element does not stop a run: it gives what one schedule would.
enum class RunEnd : uint8_t { kFinished, kFaulted, kUndecided };

struct KernelSimulation {
  RunEnd end = RunEnd::kFinished;
  std::vector<Finding> findings;
  std::vector<Doubt> doubts;  // Why it ended, if that is undecided.
};

// Leaves the results in the launch's tensors. Those that were not loaded start as zeros.
KernelSimulation SimulateKernel(PreparedLaunch& prepared, RunOptions options);

}  // namespace atomcheck
