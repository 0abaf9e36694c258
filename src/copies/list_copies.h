// A kernel's copies, in the terms of a report.
#pragma once

#include <vector>

#include "src/copies/census.h"
#include "src/kernel/launch.h"
#include "src/launch/ptx_file.h"
#include "src/verify/copy_report.h"

namespace atomcheck {

std::vector<CopyReport> ListCopies(const CopyCensus& census, const PtxFile& ptx,
                                   const KernelLaunch& launch);

// `bank-conflict`, once for the instructions of one source line that conflict alike.
void WarnOfBankConflicts(const CopyCensus& census, const Architecture& architecture,
                         KernelOutcome& outcome);

}  // namespace atomcheck
