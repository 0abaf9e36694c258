// What tensor and bulk copies have in common: the tiles that they fill or drain in shared memory.
#pragma once

#include "src/lower/context.h"

namespace atomcheck {

// Where the keys that all engine steps share were written.
EngineSource SourceOfEngine(const StepDecl& decl, const Delivery& delivery,
                            std::string_view instruction_key);

// The CTAs in whose shared memory the step has this side.
std::vector<int64_t> CtasOn(Side side, const Step& step);

// A shared tensor that stands for a tile of another tensor.
struct EngineTile {
  View far, near;  // `near` is the shared tensor.
  std::vector<int64_t> shape;
  std::string group;
};

// The views that the group's first transfer set, or else these. `far` says which modes the tile
// has; further modes of the shared tensor are stages, of which `offset_bytes` picks one.
EngineTile JoinGroup(Context& context, const View& far, const Tensor& shared,
                     const Expr& offset_bytes, Direction direction, int64_t cta);

// The move's pieces, with no coordinate yet.
Transfer EngineTransfer(const Move& move, const EngineTile& tile, Direction direction,
                        Location location);

}  // namespace atomcheck
