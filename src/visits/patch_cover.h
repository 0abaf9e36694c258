// That every element of an output is reached.
#pragma once

#include "src/outline/roles.h"
#include "src/visits/patch.h"

namespace atomcheck {

std::vector<SizeClaim> CoverClaims(const ClaimContext& context, const Roles& roles,
                                   const Tiles& tiles);

}  // namespace atomcheck
