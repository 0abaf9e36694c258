// What tensor and bulk copies have in common: clusters, byte counts, and tiles in shared memory.
#pragma once

#include "src/lower/context.h"

namespace atomcheck {

// Adds a claim about symbols alone, whose message quotes `value` between `before` and `after`.
struct ValueRequirement {
  Rule rule;
  Location location;
  Expr holds;
  std::string before;
  Expr value;
  std::string after;
  Consequence consequence;

  void AddTo(Part& part) const;
};

// The CTAs whose shared memory a copy writes, checked against the cluster.
std::vector<int64_t> Receivers(const Context& context, const StepDecl& decl,
                               const Delivery& delivery, int64_t unicast_cta, Part& part);

// Adds a move for each receiver, or the one move of a store, and counts the bytes for the next
// wait.
void Deliver(Context& context, const Move& move, const Delivery& delivery,
             const std::vector<int64_t>& receivers, int64_t tx_bytes, Step& step);

// `tma-mode`, unless the type has this reduction.
void RequireReduction(const StepDecl& decl, const Delivery& delivery, const TmaType& type,
                      const std::vector<Reduction>& available, Part& part);

// A shared tensor that stands for a tile of another tensor.
struct EngineTile {
  View far, near;  // `near` is the shared tensor.
  std::vector<int64_t> shape;
  std::string group;
};

// The views that the group's first transfer set, or else these. `far` says which modes the tile
// has; further modes of the shared tensor are stages, of which `offset_bytes` picks one.
EngineTile JoinGroup(Context& context, const View& far, const Tensor& shared,
                     const Expr& offset_bytes, bool fills_shared, int64_t cta);

// The move's pieces, with no coordinate yet.
Transfer EngineTransfer(const Move& move, const EngineTile& tile, bool fills_shared,
                        Location location);

}  // namespace atomcheck
