// What must be true of each visit by itself, at every size.
#pragma once

#include "src/outline/roles.h"
#include "src/visits/size_claim.h"
#include "src/visits/tiles.h"

namespace atomcheck {

// Of one tensor's visits, whose boxes are in that view. Unless the view is flat, they also say that
// no two of its coordinates are one element.
std::vector<SizeClaim> BoundsClaims(const ClaimContext& context, size_t tensor,
                                    const TensorView& view, const std::vector<Box>& boxes);
std::vector<SizeClaim> AlignmentClaims(const ClaimContext& context);
std::vector<SizeClaim> TensorCopyClaims(const ClaimContext& context);
std::vector<SizeClaim> DemandClaims(const ClaimContext& context);
std::vector<SizeClaim> OverflowClaims(const ClaimContext& context, const Roles& roles);
// That a mask or a map keeps a visit from no element that is there.
std::vector<SizeClaim> MaskClaims(const ClaimContext& context, const Roles& roles,
                                  const Tiles& tiles);

// That each side has an element within its axis.
Formulas MeetsExtents(const Tiles& tiles, const Visit& visit, const VisitTile& tile);

}  // namespace atomcheck
