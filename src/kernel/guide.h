// Who watches a run from within, and may steer it. A proof for every size uses this to give a block
// stand-ins for its tensors, and to see that the block's state repeats.
#pragma once

#include "src/kernel/accesses.h"

namespace atomcheck {

class Guide {
 public:
  virtual ~Guide() = default;

  // Also when the run starts over.
  virtual void OnStart(Run&) {}
  // Around each try at an operation, before its guard has thinned the turn's lanes. False puts the
  // try off to the next round.
  virtual bool Before(Turn&) { return true; }
  virtual void After(Turn&) {}
  // Each time that all of the cluster's warps have had their turn.
  virtual void OnRound(Run&, Cluster&) {}

  // The global address to use in place of the one that the lane gives.
  virtual std::optional<uint64_t> Redirect(Turn&, const Address&, int /*lane*/) { return {}; }
  // Where it has none, and the lane's own address is in global memory.
  virtual void OnOwnAddress(Turn&, uint64_t) {}
  // In place of a tensor copy's map and coordinates, it sets others. False if it leaves them.
  virtual bool Redirect(Turn&, TensorIssue&, int /*lane*/) { return false; }
};

}  // namespace atomcheck
