// A printed layout, as threads over a tile.
#pragma once

#include "src/ir/tensor.h"
#include "src/notation/printed_layout.h"

namespace atomcheck {

// A formula gives the column-major index within the tile, or else the coordinates. Their tile is
// `shape`, or with none the least that holds them.
Tiling ThreadLayoutOf(const PrintedLayout& printed, std::vector<int64_t> shape = {});

}  // namespace atomcheck
