// Edits that may order two accesses. None has to be right, since each is then tried.
#pragma once

#include <vector>

#include "src/kernel/launch.h"
#include "src/mend/control_flow.h"
#include "src/mend/ptx_edit.h"

namespace atomcheck {

// Remedies for the first of the findings, the likeliest first. One slip often gives many findings,
// so places that lie between the accesses of the others too are preferred. A wait leaves no group
// pending.
std::vector<PtxEdits> RemediesFor(const std::vector<KernelFinding>& findings,
                                  const PtxModule& module, FlowGraph& flow, MbarrierRings& rings);

}  // namespace atomcheck
