// Triton's linear layouts, as CuTe's.
//
// Each bit of a register, lane, warp or offset number has a basis: a coordinate. A number's
// coordinate is the XOR of its bits' bases.
#pragma once

#include "src/notation/printed_layout.h"

namespace atomcheck {

using Bases = std::vector<std::vector<int64_t>>;

// An empty shape is the least that holds the bases. Both throw if CuTe has no such layout.
PrintedLayout DistributedLayout(const Bases& registers, const Bases& threads,
                                std::vector<int64_t> shape);
PrintedLayout SharedLayout(const Bases& offsets, std::vector<int64_t> shape);

}  // namespace atomcheck
