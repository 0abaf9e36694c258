#include "src/sync/mbarrier.h"

#include <algorithm>
#include <cstdlib>

namespace atomcheck {
namespace {

// A later instant of the same lanes stands for an earlier one, which keeps the lists short.
void Remember(std::vector<Instant>& instants, const Instant& instant) {
  const auto same = std::ranges::find_if(instants, [&](const Instant& other) {
    return other.track == instant.track && other.slot == instant.slot &&
           other.lanes == instant.lanes;
  });
  if (same == instants.end()) return instants.push_back(instant);
  *same = instant;
}

}  // namespace

void Mbarrier::Init(int64_t arrivals, const Instant& instant) {
  const Time later = TimeOfEnd(phase_) + 1;
  *this = Mbarrier(slot_);
  init_time_ = later;
  init_ = instant;
  expected_ = pending_ = arrivals;
}

void Mbarrier::ReleaseInit(const Viewpoint& view, Clock& into) const {
  if (view.Knows(init_)) into[Track::kPhases].Raise(slot_, init_time_);
}

void Mbarrier::CheckInit(const Viewpoint& view) {
  if (view.TimeOf(Track::kPhases, slot_) < init_time_ && !view.Knows(init_))
    faults.push_back({PairingFault::Kind::kUnseenInit, init_});
}

std::optional<Instant> Mbarrier::OpenSignal(int64_t phase, const std::vector<Instant>& signals,
                                            const Viewpoint& view, const Instant* own) const {
  if (phase < 0 || view.TimeOf(Track::kPhases, slot_) >= TimeOfEnd(phase)) return std::nullopt;
  for (const Instant& signal : signals) {
    const bool is_ahead_in_queue = own && signal.track == own->track && signal.slot == own->slot &&
                                   signal.slot != slot_ && signal.track == Track::kStreams;
    if (!is_ahead_in_queue && !view.Knows(signal)) return signal;
  }
  return std::nullopt;
}

Instant Mbarrier::Completion(Instant issue) const {
  issue.track = Track::kStreams;
  issue.slot = slot_;
  issue.time = TimeOfEnd(phase_);
  return issue;
}

void Mbarrier::Signal(const MbarrierChange& change, const Viewpoint& view, const Instant& done,
                      const Clock& released) {
  CheckInit(view);
  if (const std::optional<Instant> open = OpenSignal(phase_ - 1, last_signals_, view, &done))
    faults.push_back({PairingFault::Kind::kEarlySignal, *open});
  // Lanes that passed a wait together count as one waiter.
  std::erase_if(loose_waits_,
                [&](const Instant& wait) { return view.Unseen(wait, wait.track) != wait.lanes; });
  if (change.arrivals > 0 && !change.was_added) {
    std::erase_if(loose_raises_, [&](const Instant& raise) { return view.Knows(raise); });
    std::erase_if(loose_bytes_, [&](const auto& raise) { return view.Knows(raise.first); });
  } else if (change.expected_bytes > 0 || change.added_arrivals > 0) {
    Remember(loose_raises_, done);
    if (change.expected_bytes > 0) loose_bytes_.emplace_back(done, change.expected_bytes);
  }
  Remember(signals_, done);
  gathered_.Join(released);

  expected_bytes_ += change.expected_bytes;
  landed_bytes_ += change.landed_bytes;
  if (change.expected_bytes != 0 || change.landed_bytes != 0) last_with_bytes_ = done;
  pending_ += change.added_arrivals - change.arrivals;
  if (change.drops) expected_ -= change.arrivals;
  if (pending_ < 0 || pending_ > kLargestMbarrierCount ||
      std::abs(expected_bytes_ - landed_bytes_) > kLargestMbarrierCount) {
    faults.push_back({PairingFault::Kind::kCountOutOfRange, init_});
  }
  if (pending_ == 0 && expected_bytes_ == landed_bytes_) EndPhase();
}

bool Mbarrier::CouldHaveEnded() const {
  int64_t firm_bytes = expected_bytes_;
  for (const auto& [raise, bytes] : loose_bytes_) firm_bytes -= bytes;
  return expected_ > 0 && pending_ == 0 && landed_bytes_ >= firm_bytes;
}

void Mbarrier::EndPhase() {
  if (!loose_raises_.empty()) faults.push_back({PairingFault::Kind::kLooseRaise, loose_raises_[0]});
  for (const Instant& wait : loose_waits_)
    faults.push_back({PairingFault::Kind::kLappedWait, wait});
  loose_raises_.clear();
  loose_waits_.clear();
  for (const Track track : {Track::kPhases, Track::kStreams})
    gathered_[track].Raise(slot_, TimeOfEnd(phase_));
  ended_ = gathered_;
  older_signals_.swap(last_signals_);
  last_signals_.swap(signals_);
  signals_.clear();
  ++phase_;
  pending_ = expected_;
  expected_bytes_ = landed_bytes_ = 0;
  loose_bytes_.clear();
  last_with_bytes_.reset();
}

void Mbarrier::CheckNotStale(const Viewpoint& view) {
  CheckInit(view);
  if (const std::optional<Instant> open = OpenSignal(phase_ - 2, older_signals_, view, nullptr))
    faults.push_back({PairingFault::Kind::kStaleWait, *open});
}

const Clock& Mbarrier::Pass(const Viewpoint& view, const Instant& instant) {
  CheckNotStale(view);
  Remember(loose_waits_, instant);
  return ended_;
}

}  // namespace atomcheck
