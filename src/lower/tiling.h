// CuTe's ways of laying threads over a tile.
#pragma once

#include "src/document/document.h"
#include "src/ir/tensor.h"

namespace atomcheck {

// make_tiled_copy: `threads` and `values` each send a coordinate to a number. With (16,8):(8,1) and
// (1,8), the tile is 16 x 64 and thread 9 holds columns 8 to 15 of row 1.
Tiling TileThreads(const Layout& threads, const Layout& values);

// make_tiled_copy_A, _B or _C of make_tiled_mma.
Tiling TileMma(const TiledMma& mma);

// A bare (thread, value) layout comes back without a tiler: its tile is the tensor that it meets.
Tiling MakeTiling(const TilingDecl& decl);

}  // namespace atomcheck
