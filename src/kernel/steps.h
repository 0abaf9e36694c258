// Tells an observer what each warp does, for a timeline.
#pragma once

#include "src/kernel/machine.h"

namespace atomcheck {

// The turn's operation is done.
void TellStep(const Turn& turn);
// The run ends, with these warps where they stand.
void TellLastSteps(Run& run, Cluster& cluster);

}  // namespace atomcheck
