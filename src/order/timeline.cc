#include "src/order/timeline.h"

#include <algorithm>

namespace atomcheck {
namespace {

void Learn(Clock& known, const Clock& news) {
  for (size_t cta = 0; cta < known.size(); ++cta) {
    known[cta] = {std::max(known[cta].all_threads, news[cta].all_threads),
                  std::max(known[cta].first_thread, news[cta].first_thread),
                  std::max(known[cta].loads, news[cta].loads)};
  }
}

// Nothing orders a load before its completion has been observed.
Order AfterLoad(const Moment& load, const Moment& later) {
  const int64_t waiter = load.actor.signalled_cta;
  return {.always = later.known[waiter].loads > load.step,
          .missing = later.actor.cta == waiter ? Missing::kWait : Missing::kPeersWait};
}

bool AreInFlightTogether(const Moment& earlier, const Moment& later) {
  return IsAwaitedByItsThread(later.actor.completion) && earlier.actor.cta == later.actor.cta &&
         earlier.step >= later.batch_step;
}

}  // namespace

Expr Order::Orders(const Expr& earlier_thread, const Expr& later_thread,
                   const Expr& in_first_block) const {
  return Expr(always) || (Expr(within_a_thread) && Equal(earlier_thread, later_thread)) ||
         (Expr(after_first_thread) && in_first_block && Equal(earlier_thread, 0));
}

Order OrderOf(const Moment& earlier, const Moment& later) {
  if (earlier.actor.completion == Completion::kMbarrier) return AfterLoad(earlier, later);
  if (AreInFlightTogether(earlier, later)) return {.missing = Missing::kOwnWait};
  const StepsDone& known = later.known[earlier.actor.cta];
  const bool is_one_cta = earlier.actor.cta == later.actor.cta;
  return {.always = known.all_threads > earlier.step,
          .within_a_thread = is_one_cta,
          .after_first_thread = known.first_thread > earlier.step,
          .missing = is_one_cta ? Missing::kBarrier : Missing::kClusterBarrier};
}

void Timeline::Cta::EndBatch(size_t step, Completion next) {
  batch = next;
  batch_step = step;
}

Timeline::Timeline(int64_t ctas) : ctas_(ctas, {.known = Clock(ctas)}) {}

Moment Timeline::Start(size_t step, const Actor& actor) {
  Cta& cta = ctas_.at(actor.cta);
  if (cta.batch != actor.completion) cta.EndBatch(step, actor.completion);
  return {step, actor, cta.known, cta.batch_step};
}

void Timeline::Signal(const Moment& load, int64_t bytes) {
  std::deque<Arrival>& outstanding = ctas_.at(load.actor.signalled_cta).outstanding;
  // A multicast to a pair may signal one mbarrier twice.
  if (outstanding.empty() || outstanding.back().load.step != load.step)
    outstanding.push_back({load});
  outstanding.back().bytes += bytes;
}

void Timeline::MeetAtBarrier(size_t step, BarrierScope scope) {
  Clock of_cluster(ctas_.size());
  for (size_t rank = 0; rank < ctas_.size(); ++rank) {
    Cta& cta = ctas_[rank];
    cta.EndBatch(step);
    cta.known[rank].all_threads = cta.known[rank].first_thread = step;
    Learn(of_cluster, cta.known);
  }
  if (scope != BarrierScope::kCluster) return;
  for (Cta& cta : ctas_) cta.known = of_cluster;
}

void Timeline::Await(size_t step, int64_t rank, size_t count) {
  Cta& cta = ctas_.at(rank);
  cta.EndBatch(step);
  for (; count > 0; --count) {
    const Moment& load = cta.outstanding.front().load;
    Clock news = load.known;
    if (load.actor.mover == Mover::kEngine) news[load.actor.cta].first_thread = load.step;
    news[rank].loads = load.step + 1;
    Learn(cta.known, news);
    cta.outstanding.pop_front();
  }
}

std::optional<size_t> Timeline::OldestWith(int64_t cta, Int bytes) const {
  size_t count = 0;
  for (const Arrival& arrival : Outstanding(cta)) {
    if (bytes <= 0) break;
    bytes -= arrival.bytes;
    ++count;
  }
  return bytes == 0 ? std::optional(count) : std::nullopt;
}

}  // namespace atomcheck
