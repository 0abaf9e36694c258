// One block of a placed program as agents: the warps or the lanes of each CTA, and each
// asynchronous copy.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "src/document/document.h"
#include "src/ir/program.h"
#include "tests/order/campaign/schedules.h"

namespace atomcheck::campaign {

// Nothing unless the copy engine runs the step.
const Delivery* DeliveryOf(const Step& step);

inline constexpr int64_t kCtaPitchBits = kCtaPitchBytes * kByteBits;

// Whose shared memory has this bit of the image.
constexpr int64_t CtaAt(int64_t image_bit) { return image_bit / kCtaPitchBits; }

class Cluster {
 public:
  // `agent_lanes` threads run in lockstep: a warp's, or 1.
  Cluster(const Document& document, const Program& program, int64_t block, int64_t agent_lanes);

  // The first wait that hangs, ends early or leaves a load over. Agents stop before it.
  std::optional<size_t> miscounted_wait() const { return miscounted_wait_; }

  // When a part of a step is done. A part is a thread's, or one receiver's share of an engine's
  // copy.
  Event EventOf(size_t step, int64_t part) const { return events_[step][part]; }
  Schedules& schedules() { return schedules_; }

 private:
  // What one step sends to one CTA's mbarrier.
  struct Load {
    size_t step = 0;
    int64_t bytes = 0;
    size_t counter = 0;
  };

  void AddLanes(size_t step, Completion completion);
  void AddEngine(size_t step, const Delivery& delivery);
  void AddBarrier(BarrierScope scope);
  void AddWait(size_t step, const WaitStep& wait);
  bool TakeLoads(int64_t cta, int64_t bytes);
  Event StartCopy(size_t starter, Amount signal);
  Event StartOwnCopy(size_t starter);
  // Before a step of another kind, threads wait for the copies that they have started.
  void Turn(int64_t cta, Completion next);

  const Program& program_;
  int64_t agent_lanes_;
  Schedules schedules_;
  std::vector<std::vector<size_t>> agents_;  // By CTA.
  std::vector<std::vector<Event>> events_;
  std::map<size_t, Amount> own_copies_;   // By the agent that must wait for them.
  std::vector<Completion> in_flight_;     // By CTA.
  std::vector<std::vector<Load>> loads_;  // Outstanding, by CTA, oldest first.
  std::vector<size_t> last_wait_;         // By CTA.
  std::optional<size_t> miscounted_wait_;
};

}  // namespace atomcheck::campaign
