// What can be told of a kernel's control flow before it runs. Each answer is worked out when it is
// first asked for.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "src/kernel/code.h"

namespace atomcheck {

// The operations between a branch and the place where all its ways meet again. They only compute,
// or also wait on mbarriers.
struct BranchRegion {
  Pc join = 0;
  bool has_waits = false, has_loop = false;
  std::vector<Reg> inputs;  // What may be read before it is written.
  std::vector<Reg> writes;
  std::vector<Reg> kept;  // Those of `writes` that some way leaves alone.
};

// A loop that does nothing but poll, read clocks and sleep until its poll succeeds.
struct PollingLoop {
  std::vector<Reg> counters;  // They depend on how often it turned.
};

class Flow {
 public:
  explicit Flow(const Code& code) : code_(code) {}

  // The first operation that every way from `branch` comes to, bar those into a trap. Nothing if
  // only the function's end is.
  std::optional<Pc> JoinOf(Pc branch);
  // Null if the ways do more than a BranchRegion may.
  const BranchRegion* RegionOf(Pc branch);
  // For a wait on an mbarrier or a strong load. Null if it is in no such loop.
  const PollingLoop* LoopOf(Pc poll);
  // Within its function. A call is a step like any other.
  std::vector<Pc> Successors(Pc pc) const;

 private:
  bool LeadsToTrap(Pc pc) const;
  void FindJoins(const FunctionCode& function);
  std::optional<BranchRegion> FindRegion(Pc branch);
  std::optional<std::vector<Pc>> BodyAfterFailure(Pc wait) const;
  std::vector<Pc> PureCycleThrough(Pc load) const;
  std::optional<PollingLoop> FindLoop(Pc poll) const;

  const Code& code_;
  std::vector<std::optional<Pc>> joins_;
  std::vector<const FunctionCode*> joined_;
  std::unordered_map<Pc, std::optional<BranchRegion>> regions_;
  std::unordered_map<Pc, std::optional<PollingLoop>> loops_;
};

}  // namespace atomcheck
