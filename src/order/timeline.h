// Happens-before in one cluster, by vector clocks. It knows nothing of instructions or addresses.
//
// Each CTA has three agents: its threads together, its first thread, which starts the copy engine,
// and its mbarriers, which complete loads oldest first. An operation's Moment has what its CTA knew
// of all agents when it began. Comparing two moments therefore speaks for every schedule.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "src/ir/access.h"
#include "src/ir/issue.h"

namespace atomcheck {

// For each agent of one CTA, how many of the program's steps it is known to be done with.
struct StepsDone {
  size_t all_threads = 0;
  size_t first_thread = 0;
  size_t loads = 0;
};
using Clock = std::vector<StepsDone>;  // By CTA.

struct Moment {
  size_t step = 0;
  Actor actor;
  Clock known;
  // Operations that a thread must wait for, and that follow each other directly, are in flight
  // together. This is the step of the first of them.
  size_t batch_step = 0;
};

// What would have to stand between two operations to order them.
enum class Missing : uint8_t { kWait, kPeersWait, kOwnWait, kBarrier, kClusterBarrier };

// How an operation is ordered before a later one of the same block.
struct Order {
  bool always = false;
  bool within_a_thread = false;  // Where one thread does both.
  // Where thread 0 does the earlier one, and then starts a load that is waited for. Only the first
  // block runs the copy engine.
  bool after_first_thread = false;
  Missing missing = Missing::kBarrier;

  // It may be asked of warps as well.
  Expr Orders(const Expr& earlier_thread, const Expr& later_thread,
              const Expr& in_first_block) const;
};

Order OrderOf(const Moment& earlier, const Moment& later);

// The bytes that one load brings to one CTA's mbarrier.
struct Arrival {
  Moment load;
  int64_t bytes = 0;
};

class Timeline {
 public:
  explicit Timeline(int64_t ctas);

  Moment Start(size_t step, const Actor& actor);
  // The load, which has just started, will add these bytes to the mbarrier that it signals.
  void Signal(const Moment& load, int64_t bytes);
  void MeetAtBarrier(size_t step, BarrierScope scope);
  // All threads of `cta` wait for its oldest `count` arrivals.
  void Await(size_t step, int64_t cta, size_t count);

  // Oldest first.
  const std::deque<Arrival>& Outstanding(int64_t cta) const { return ctas_.at(cta).outstanding; }
  // How many of those add up to `bytes`, if any number of them do.
  std::optional<size_t> OldestWith(int64_t cta, Int bytes) const;

 private:
  struct Cta {
    Clock known;  // To all of its threads.
    std::deque<Arrival> outstanding;
    Completion batch = Completion::kAtOnce;
    size_t batch_step = 0;

    void EndBatch(size_t step, Completion next = Completion::kAtOnce);
  };

  std::vector<Cta> ctas_;
};

}  // namespace atomcheck
