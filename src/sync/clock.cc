#include "src/sync/clock.h"

#include <algorithm>

namespace atomcheck {

std::vector<Time>& Ticks::Own(size_t least_slots) {
  if (!times_) {
    times_ = std::make_shared<std::vector<Time>>();
  } else if (times_.use_count() > 1) {
    times_ = std::make_shared<std::vector<Time>>(*times_);
  }
  if (times_->size() < least_slots) times_->resize(least_slots);
  return *times_;
}

void Ticks::Raise(size_t slot, Time time) {
  if ((*this)[slot] < time) Own(slot + 1)[slot] = time;
}

void Ticks::RaiseLanes(size_t first_slot, LaneMask lanes, Time time) {
  std::vector<Time>& times = Own(first_slot + kLanes);
  for (const int lane : LanesOf(lanes))
    times[first_slot + lane] = std::max(times[first_slot + lane], time);
}

void Ticks::Join(const Ticks& other) {
  if (!other.times_ || other.times_ == times_) return;
  if (!times_) {
    times_ = other.times_;
    return;
  }
  const Time* const theirs = other.times_->data();
  const Time* const mine = times_->data();
  const size_t common = std::min(times_->size(), other.times_->size());
  // A difference is negative where that side is behind, and times are never negative.
  Time i_lag = other.times_->size() > common ? -1 : 0;
  Time they_lag = times_->size() > common ? -1 : 0;
  for (size_t i = 0; i < common; ++i) {
    i_lag |= mine[i] - theirs[i];
    they_lag |= theirs[i] - mine[i];
  }
  if (they_lag >= 0) {
    times_ = other.times_;
  } else if (i_lag < 0) {
    const size_t slots = other.times_->size();
    Time* const joined = Own(slots).data();
    for (size_t i = 0; i < slots; ++i) joined[i] = std::max(joined[i], theirs[i]);
  }
}

std::pair<Ticks, Ticks> Ticks::Parted(size_t first, size_t end) const {
  Ticks within, outside = *this;
  for (size_t slot = first; times_ && slot < std::min(end, times_->size()); ++slot)
    within.Own(end)[slot] = std::exchange(outside.Own(0)[slot], 0);
  return {within, outside};
}

const Ticks* Clock::Of(uint32_t cluster, Track track) const {
  const auto found =
      std::ranges::lower_bound(others_, cluster, {}, &std::pair<uint32_t, Tracks>::first);
  if (found == others_.end() || found->first != cluster) return nullptr;
  return &found->second[static_cast<size_t>(track)];
}

Clock::Tracks& Clock::TracksOf(uint32_t cluster) {
  auto found = std::ranges::lower_bound(others_, cluster, {}, &std::pair<uint32_t, Tracks>::first);
  if (found == others_.end() || found->first != cluster)
    found = others_.emplace(found, cluster, Tracks{});
  return found->second;
}

void Clock::JoinTracks(Tracks& into, const Tracks& other) {
  for (size_t track = 0; track < kTracks; ++track) into[track].Join(other[track]);
}

void Clock::Join(const Clock& other) {
  JoinTracks(own_, other.own_);
  for (const auto& [cluster, tracks] : other.others_) JoinTracks(TracksOf(cluster), tracks);
}

void Clock::JoinAcross(const Clock& other, uint32_t theirs, uint32_t mine) {
  JoinTracks(theirs == mine ? own_ : TracksOf(theirs), other.own_);
  for (const auto& [cluster, tracks] : other.others_)
    JoinTracks(cluster == mine ? own_ : TracksOf(cluster), tracks);
}

void Clock::Carry(Track from, Track to) {
  (*this)[to].Join((*this)[from]);
  for (auto& [cluster, tracks] : others_)
    tracks[static_cast<size_t>(to)].Join(tracks[static_cast<size_t>(from)]);
}

Clock Clock::ExecutionOnly() const {
  Clock execution;
  for (const Track track : {Track::kExecuted, Track::kPhases}) execution[track] = (*this)[track];
  return execution;
}

LaneMask Viewpoint::Unseen(const Instant& instant, Track track) const {
  const bool is_near = instant.cluster == cluster;
  const bool is_in_program_order = track == Track::kThreads || track == Track::kExecuted ||
                                   (track == Track::kCopies && own_copies >= instant.time);
  const LaneMask asked = is_near && instant.warp == warp && is_in_program_order
                             ? instant.lanes & ~own_lanes
                             : instant.lanes;
  LaneMask unseen = 0;
  for (const Clock* clock : clocks) {
    const Ticks* const ticks = is_near ? &(*clock)[track] : clock->Of(instant.cluster, track);
    if (!ticks) return asked;
    if (!IsByThread(track)) {
      if ((*ticks)[instant.slot] < instant.time) return asked;
      continue;
    }
    for (const int lane : LanesOf(asked)) {
      if ((*ticks)[instant.slot + lane] < instant.time) unseen |= OneLane(lane);
    }
  }
  return unseen;
}

Time Viewpoint::TimeOf(Track track, uint32_t slot) const {
  Time least = INT32_MAX;
  for (const Clock* clock : clocks) least = std::min(least, (*clock)[track][slot]);
  return least;
}

}  // namespace atomcheck
