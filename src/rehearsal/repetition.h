// The step of the induction: a cluster's state comes round again.
//
// Take three moments of a run, a period apart. If at each the threads are at the same places, the
// barriers are in the same states, and what each byte stands for has moved on evenly, then the run
// would go on like that for any number of periods. docs/every_size.md says why that is enough.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <vector>

#include "src/rehearsal/whereabouts.h"

namespace atomcheck {

// What one step of a dial does to the loops.
struct Growth {
  struct OfLoop {
    Int turns = 0;
    Bounds steady;  // The turns that are all alike.
  };
  std::map<const Induction*, OfLoop> loops;
  int64_t least_period = 1;  // In steps.
};

class Repetition {
 public:
  Repetition(Growth growth, const Outline& outline)
      : growth_(std::move(growth)), outline_(outline) {}

  // Whether a thread that is at this loop's header must wait there for the next moment. Moments are
  // taken when nothing else can move, so they do not depend on the schedule.
  bool Holds(const LoopFrame& frame, size_t depth);
  // Of the innermost loop in which it holds a thread, or 0.
  size_t held_depth() const { return held_depth_; }
  // It lets the threads go on.
  void TakeMoment(Run& run, Cluster& cluster, const Whereabouts& threads);
  void OnLeaving(const LoopFrame& frame);

  // After the run: by how many steps at a time every loop that grows can be made longer, or 0.
  int64_t period() const { return unproved_ ? 0 : period_; }
  // Whether all of them repeated together, so that none comes after another. A shorter run is then
  // the same as this one until its own end draws near.
  bool is_shown_at_once() const { return proofs_ <= 1; }
  const Induction* unproved() const { return unproved_; }

 private:
  struct Moment {
    std::vector<std::vector<LoopFrame>> frames;
    std::vector<int64_t> control;  // All that must be just the same.
    std::vector<uint8_t> bytes;
    std::vector<Tag> tags;
  };

  const Growth::OfLoop* GrowthOf(const LoopFrame& frame) const;
  Moment Capture(const Run& run, Cluster& cluster, const Whereabouts& threads) const;
  // The entries that have gone on by that many steps and again, if the others have stood still.
  std::optional<std::vector<uint64_t>> Advanced(const std::array<const Moment*, 3>& moments,
                                                int64_t steps) const;

  Growth growth_;
  const Outline& outline_;
  std::map<uint64_t, Int> held_, released_;  // The turn, by entry.
  size_t held_depth_ = 0;
  int64_t proofs_ = 0;
  std::deque<Moment> moments_;
  std::set<uint64_t> proved_;
  int64_t period_ = growth_.least_period;
  const Induction* unproved_ = nullptr;
};

}  // namespace atomcheck
