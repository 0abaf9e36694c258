// An mbarrier, and whether it pairs the same way under every schedule. It does if
//
//  - whatever counts towards a phase comes after the end of the phase before,
//  - whatever raises a count comes before one of that phase's arrivals,
//  - a wait comes after the end of the phase before the one that it means, and
//  - a wait comes before the end of the phase after.
//
// "After" is in execution here, whether or not memory is ordered too.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "src/sync/clock.h"

namespace atomcheck {

inline constexpr int64_t kLargestMbarrierCount = (1 << 20) - 1;

// What one operation does to the counts, in this order.
struct MbarrierChange {
  int64_t expected_bytes = 0;
  int64_t added_arrivals = 0;
  int64_t landed_bytes = 0;
  int64_t arrivals = 0;
  bool drops = false;      // Later phases expect that many arrivals fewer.
  bool was_added = false;  // The arrival only takes back what its own instruction added.
};

struct PairingFault {
  enum class Kind : uint8_t {
    kUnseenInit,
    kEarlySignal,
    kLooseRaise,
    kStaleWait,
    kLappedWait,
    kCountOutOfRange,
  };
  Kind kind;
  Instant other;
};

class Mbarrier {
 public:
  // `slot` is its own on Track::kStreams and on Track::kPhases.
  explicit Mbarrier(uint32_t slot) : slot_(slot) {}

  void Init(int64_t arrivals, const Instant& instant);
  // What fence.mbarrier_init lets relaxed operations pass on.
  void ReleaseInit(const Viewpoint& view, Clock& into) const;

  // `done` shows that the operation has happened, which for an asynchronous one is not its issue.
  void Signal(const MbarrierChange& change, const Viewpoint& view, const Instant& done,
              const Clock& released);
  // That of a copy which is to signal the present phase.
  Instant Completion(Instant issue) const;

  bool HasPassed(int64_t parity) const { return phase_ % 2 != parity; }
  void CheckInit(const Viewpoint& view);
  // Whether one with this view could find an older phase of the same parity.
  void CheckNotStale(const Viewpoint& view);
  // For lanes that find that the last phase has ended. It gives what they acquire.
  const Clock& Pass(const Viewpoint& view, const Instant& instant);

  bool IsOnlyInitKnown(const Ticks& phases) const { return phases[slot_] == init_time_; }

  uint32_t slot() const { return slot_; }
  int64_t phase() const { return phase_; }
  int64_t expected_arrivals() const { return expected_; }
  int64_t pending_arrivals() const { return pending_; }
  int64_t expected_bytes() const { return expected_bytes_; }
  int64_t landed_bytes() const { return landed_bytes_; }
  // The latest that expected or brought bytes in this phase.
  std::optional<Instant> last_with_bytes() const { return last_with_bytes_; }

  // Whether the present phase, which has not ended, would have under another schedule.
  bool CouldHaveEnded() const;

  // The caller empties it.
  std::vector<PairingFault> faults;

 private:
  Time TimeOfEnd(int64_t phase) const { return init_time_ + 1 + static_cast<Time>(phase); }
  // A signal of that phase, unless all are known to be over.
  std::optional<Instant> OpenSignal(int64_t phase, const std::vector<Instant>& signals,
                                    const Viewpoint& view, const Instant* own) const;

  void EndPhase();

  uint32_t slot_;
  Time init_time_ = 0;
  Instant init_;
  int64_t phase_ = 0, expected_ = 0, pending_ = 0, expected_bytes_ = 0, landed_bytes_ = 0;
  std::vector<std::pair<Instant, int64_t>> loose_bytes_;  // Expected, but by no arrival yet.
  Clock gathered_, ended_;
  std::vector<Instant> signals_, last_signals_, older_signals_;
  std::vector<Instant> loose_raises_, loose_waits_;
  std::optional<Instant> last_with_bytes_;
};

}  // namespace atomcheck
