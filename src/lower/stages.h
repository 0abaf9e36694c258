// Telling a pipeline's stages from the modes of a tile.
//
// (M,K,L) in global memory and (128,64,3) in shared memory both have a third mode, but one is a
// batch and the other is stages. The tile is then 128 x 64, and any batch may go to any stage.
#pragma once

#include <vector>

#include "src/contents/transfer.h"
#include "src/document/document.h"
#include "src/ir/program.h"

namespace atomcheck {

// Whether some step that copies to or from the tensor names a `stage`.
bool IsUsedByStage(const Document& document, const Tensor& tensor);

// Whether the tensor is on the chip and has modes beyond the tile's.
bool HasStages(const View& view);

// How many leading modes a tiled copy or a raw step pairs between two tensors in memory.
size_t RankOfLaneTile(const Document& document, const StepDecl& step, const Tensor& from,
                      const Tensor& to, size_t tiler_rank);

// How many modes of a shared tensor cannot be stages to a tensor or bulk copy at this offset.
size_t LeastRankOfBox(const Document& document, const Program& program, const Tensor& shared,
                      const Expr& offset_bytes);

// The modes of `far` that a bulk copy pairs with the first of `near`, the shared tensor.
View TileOfBulkCopy(const Document& document, const StepDecl& step, const Tensor& far,
                    const Tensor& near, Side near_side, size_t least_rank);

// A TMA box along one mode of its global tensor.
struct BoxMode {
  Int elements = 1;
  bool is_flat = true;  // One element, and not the innermost.
};

// Takes those flat modes out of the tile that the shared tensor does not stand for.
void DropFlatModes(View& tile, std::vector<BoxMode> box, const Tensor& shared, size_t least_rank);

// Says so where one tensor's stages could have been paired with the other's batch.
void AssumeStagesOverBatch(const View& one, const View& other, Program& program);

}  // namespace atomcheck
