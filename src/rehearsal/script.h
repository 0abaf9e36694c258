// All that is known of a kernel before a rehearsal, arranged for looking up by place.
#pragma once

#include <map>
#include <vector>

#include "src/outline/roles.h"
#include "src/visits/tiles.h"

namespace atomcheck {

struct Script {
  Script(const OpenLaunch& launch, const LoopNest& loops, const Outline& outline,
         const Roles& roles, const Tiles& tiles, const std::vector<TensorView>& views);

  // A register's formula in each thread, with every mask open. Null where a thread has none.
  struct Expected {
    Reg reg = 0;
    std::vector<std::optional<Formula>> values;
  };
  // What a rehearsal does at one operation.
  struct Cue {
    std::vector<Expected> checked;  // Operands that steer are held to their formulas.
    std::vector<Reg> blurred;
    std::optional<Expected> opened;               // The result of a mask's comparison.
    std::map<size_t, size_t> by_address, by_map;  // Each thread's visit.
  };
  // Where tiles start along an axis that is not summed.
  struct Origin {
    size_t axis = 0;
    Formula formula;
    std::vector<const Induction*> loops;  // Those that move it.
    Bounds distances;
  };

  const OpenLaunch& launch;
  const LoopNest& loops;
  const Outline& outline;
  const Roles& roles;
  const Tiles& tiles;
  const std::vector<TensorView>& views;
  std::map<Pc, std::map<const Passage*, Cue>> cues;
  std::vector<Origin> origins;
};

}  // namespace atomcheck
