// What a run of a kernel found, in the terms of a report.
#pragma once

#include "src/kernel/launch.h"
#include "src/launch/ptx_file.h"
#include "src/verify/report.h"

namespace atomcheck {

// RunKernel, whose errors then name the PTX. A lack of order comes first among the findings, since
// wrong and unwritten values often follow from it.
KernelOutcome RunPtx(const PtxFile& ptx, const KernelLaunch& launch, const RunOptions& options);

Finding FindingOf(const KernelFinding& found, const PtxFile& ptx, const KernelLaunch& launch);
Doubt DoubtOf(const KernelDoubt& doubt, const PtxFile& ptx);

// Unrolled code gives many pairs of instructions for one pair of places in the source. The first
// stays.
void DropRepeats(std::vector<Finding>& findings);

// Adds the run's findings, doubts, checks and assumptions, and lets them bear on the verdict. A
// rule that is `allowed` gives neither a finding nor a doubt, but a run that it cut short is no
// proof.
void AddOutcome(const KernelOutcome& outcome, const PtxFile& ptx, const KernelLaunch& launch,
                const std::vector<Rule>& allowed, Report& report);

}  // namespace atomcheck
