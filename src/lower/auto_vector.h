// AutoVectorizingCopy: the widest run that CuTe can see in one thread's slices of both tensors.
//
// It looks no further than the slices. A thread that has a whole row of (32,64):(68,1) copies 16
// bytes at a time, although the rows of other threads do not start at multiples of 16.
#pragma once

#include "src/lower/lanes.h"

namespace atomcheck {

// The most values, from thread 0's first on, that CuTe can see to be one aligned run at both ends.
int64_t CommonVectorBits(const Tiling& tiling, const Tile& tile, int64_t limit_bits);

// CuTe finds a run among all of a thread's values and repeats, in any order. This gives each thread
// the same elements with the widest such run first, or else the tiling as it is.
Tiling InVectorOrder(const CopyStep& copy, const Tiling& tiling, const Tile& tile);

}  // namespace atomcheck
