#include "src/launch/simulate_kernel.h"

#include <algorithm>

#include "src/launch/kernel_report.h"

namespace atomcheck {

KernelSimulation SimulateKernel(PreparedLaunch& prepared, RunOptions options) {
  KernelSimulation result;
  for (const Fault& fault : FindFaults(prepared.program()))
    result.findings.push_back(fault.finding);
  if (!result.findings.empty()) {
    result.end = RunEnd::kFaulted;
    return result;
  }
  prepared.AllocateAll();
  const KernelLaunch launch = prepared.Launch();
  options.computes = true;
  const KernelOutcome outcome = RunPtx(prepared.ptx(), launch, options);
  bool has_error = false;
  for (const KernelFinding& found : outcome.findings) {
    const bool is_error = found.severity == Severity::kError;
    const bool stops_a_gpu = is_error && found.consequence != Consequence::kWrongResult;
    has_error |= is_error;
    if (stops_a_gpu) result.end = RunEnd::kFaulted;
    if (stops_a_gpu || !outcome.is_finished ||
        !std::ranges::contains(prepared.document().allowed, found.rule))
      result.findings.push_back(FindingOf(found, prepared.ptx(), launch));
  }
  DropRepeats(result.findings);
  std::ranges::stable_sort(result.findings, {}, &Finding::severity);
  if (outcome.is_finished || result.end == RunEnd::kFaulted) return result;
  for (const KernelDoubt& doubt : outcome.doubts) {
    if (!doubt.rule) result.doubts.push_back(DoubtOf(doubt, prepared.ptx()));
  }
  result.end = has_error && result.doubts.empty() ? RunEnd::kFaulted : RunEnd::kUndecided;
  if (!has_error && result.doubts.empty())
    result.doubts.push_back(DoubtOf(outcome.doubts.at(0), prepared.ptx()));
  return result;
}

}  // namespace atomcheck
