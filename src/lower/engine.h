// What tensor and bulk copies have in common: the tiles that they fill or drain in shared memory.
#pragma once

#include "src/lower/context.h"

namespace atomcheck {

// Where the keys that all engine steps share were written.
EngineSource SourceOfEngine(const StepDecl& decl, const Delivery& delivery,
                            std::string_view instruction_key);

// For each receiver of the step, the CTAs whose memories it reads and writes.
struct Leg {
  int64_t from_cta = 0, to_cta = 0;
};
std::vector<Leg> LegsOf(const Step& step);

// A shared tensor that stands for a tile of another tensor.
struct EngineTile {
  View far, near;  // `near` is the shared tensor. Both are as the first box of the fill set them.
  std::vector<int64_t> shape;
  Contribution contribution;
};

// The tile that a box belongs to. `far` starts at the box and says which modes the tile has;
// further modes of the shared tensor are stages. `offset_bytes` picks a stage, and the box's place
// in it.
EngineTile TileOfBox(const Context& context, const View& far, const Tensor& shared,
                     const Expr& offset_bytes, Direction direction, const Leg& leg);

// The move's pieces, with no coordinate yet.
Transfer EngineTransfer(const Move& move, const EngineTile& tile, Direction direction,
                        Location location);

}  // namespace atomcheck
