// That no two clusters, and no two turns of a loop, touch an element that one of them writes.
#pragma once

#include "src/visits/patch.h"

namespace atomcheck {

std::vector<SizeClaim> RaceClaims(const ClaimContext& context, const Tiles& tiles);

// That no two clusters or turns give the patch one origin.
Holds OriginsDiffer(const ClaimContext& context, const Patch& patch);

}  // namespace atomcheck
