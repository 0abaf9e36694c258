// What the warps of one cluster did, in an order that their synchronization allows.
#pragma once

#include <vector>

#include "src/kernel/launch.h"
#include "src/launch/ptx_file.h"

namespace atomcheck {

// A warp's neighbouring steps of one kind and one source line.
struct TimelineStep {
  StepKind kind = StepKind::kOther;
  int64_t warp = 0;    // In the cluster.
  int64_t column = 0;  // It stands to the right of all that it has waited for.
  int64_t count = 1;
  size_t place = 0;  // Of the first, among the timeline's places.
  SharedSpans read, written;
  bool is_at_fault = false, is_unfinished = false;
};

struct KernelTimeline {
  int64_t block = 0, warps_per_block = 1;
  bool is_cut = false;  // A long run keeps only its start, or what leads up to its error.
  std::vector<TimelineStep> steps;
  std::vector<CodePlace> places;
};

// Runs the launch, and keeps the cluster in which the first error is found, or else the first.
KernelTimeline RecordTimeline(const PtxFile& ptx, const KernelLaunch& launch, RunOptions options);

}  // namespace atomcheck
