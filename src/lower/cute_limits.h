// Copies that the hardware would do but CuTe will not compile.
#pragma once

#include "src/lower/lanes.h"

namespace atomcheck {

// An element's offset within its tile as the C++ compiler sees it: a stride known only at run time
// is some large number that continues no other mode.
Expr StaticOffset(const View& view, const std::vector<Expr>& tile_coordinate);

// `cute-refuses`.
void WarnWhereCuteRefuses(const Tiling& tiling, const Tile& tile, int64_t atom_threads,
                          int64_t atom_values, const LaneIssue& issue, Part& part);

}  // namespace atomcheck
