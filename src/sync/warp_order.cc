#include "src/sync/warp_order.h"

#include <algorithm>
#include <ranges>

namespace atomcheck {
namespace {

// A newer group's completion implies an older one's, so old ones may be forgotten.
constexpr size_t kMostGroups = 256;

}  // namespace

void GroupQueue::Commit(LaneMask lanes, Time time) {
  if (groups_.size() >= kMostGroups) {
    const auto oldest = std::ranges::find(groups_, lanes, &std::pair<LaneMask, Time>::first);
    if (oldest != groups_.end()) groups_.erase(oldest);
  }
  groups_.emplace_back(lanes, time);
}

std::array<Time, kLanes> GroupQueue::Completed(LaneMask lanes, uint64_t pending) const {
  std::array<Time, kLanes> times{};
  std::array<uint64_t, kLanes> newer{};
  for (const auto& [members, time] : groups_ | std::views::reverse) {
    for (const int lane : LanesOf(members & lanes)) {
      if (newer[lane]++ < pending) continue;
      times[lane] = time;
      lanes &= ~OneLane(lane);
    }
    if (lanes == 0) break;
  }
  return times;
}

WarpOrder::WarpOrder(uint32_t cluster, uint16_t warp, const Clock& start)
    : cluster_(cluster), warp_(warp), groups_{{kAllLanes, start}} {}

Instant WarpOrder::Now(Track track, LaneMask lanes, uint32_t place) const {
  return {now_, static_cast<uint32_t>(first_slot()), lanes, place, cluster_, warp_, track};
}

Instant WarpOrder::NowIn(uint32_t stream_slot, LaneMask lanes, uint32_t place) const {
  return {now_, stream_slot, lanes, place, cluster_, warp_, Track::kStreams};
}

Viewpoint WarpOrder::ViewOf(int lane) {
  Viewpoint view = ViewOfAll(OneLane(lane));
  view.own_lanes = OneLane(lane);
  view.own_copies = copies_done_[lane];
  return view;
}

Viewpoint WarpOrder::ViewOfAll(LaneMask lanes) {
  size_t count = 0;
  for (const Group& group : groups_) {
    if ((group.lanes & lanes) != 0) viewed_[count++] = &group.clock;
  }
  return {{viewed_.data(), count}, cluster_, warp_};
}

template <typename Change>
void WarpOrder::ForGroups(LaneMask lanes, Change change) {
  for (size_t i = 0, count = groups_.size(); i < count; ++i) {
    if ((groups_[i].lanes & lanes) == 0) continue;
    if ((groups_[i].lanes & ~lanes) != 0) {
      Group rest = groups_[i];
      rest.lanes &= ~lanes;
      groups_.push_back(std::move(rest));
      groups_[i].lanes &= lanes;
    }
    change(groups_[i]);
  }
}

void WarpOrder::AddOwn(Ticks& ticks, Track track, LaneMask lanes) const {
  if (track != Track::kCopies) return ticks.RaiseLanes(first_slot(), lanes, now_);
  for (const int lane : LanesOf(lanes)) ticks.Raise(first_slot() + lane, copies_done_[lane]);
}

Clock WarpOrder::Release(LaneMask lanes) const {
  Clock released;
  for (const Group& group : groups_) {
    if ((group.lanes & lanes) != 0) released.Join(group.clock);
  }
  for (const Track track : {Track::kExecuted, Track::kThreads, Track::kCopies})
    AddOwn(released[track], track, lanes);
  return released;
}

Clock WarpOrder::ReleaseExecution(LaneMask lanes) const {
  Clock released;
  for (const Group& group : groups_) {
    if ((group.lanes & lanes) != 0) released.Join(group.clock.ExecutionOnly());
  }
  AddOwn(released[Track::kExecuted], Track::kExecuted, lanes);
  return released;
}

void WarpOrder::Acquire(LaneMask lanes, const Clock& released) {
  ForGroups(lanes, [&](Group& group) { group.clock.Join(released); });
  // After a barrier the lanes know the same again.
  for (size_t i = groups_.size(); i-- > 1;) {
    const auto is_alike = [&](const Group& other) {
      return other.observed.empty() && groups_[i].observed.empty() &&
             other.clock.IsSameAs(groups_[i].clock);
    };
    const auto last = groups_.begin() + static_cast<ptrdiff_t>(i);
    const auto alike = std::find_if(groups_.begin(), last, is_alike);
    if (alike == last) continue;
    alike->lanes |= last->lanes;
    groups_.erase(last);
  }
}

void WarpOrder::Learn(LaneMask lanes, Track track, uint32_t slot, Time time) {
  ForGroups(lanes, [&](Group& group) { group.clock[track].Raise(slot, time); });
}

Clock& WarpOrder::ClockAt(std::vector<Scoped>& clocks, SyncScope scope) {
  const auto found = std::ranges::find(clocks, scope, &Scoped::scope);
  return found == clocks.end() ? clocks.emplace_back(scope).clock : found->clock;
}

Clock WarpOrder::ReleaseRelaxed(LaneMask lanes, SyncScope scope) const {
  Clock released = ReleaseExecution(lanes);
  for (const ReleaseFence& fence : fences_) {
    if ((fence.lanes & lanes) == 0 || fence.scope < scope) continue;
    released.Join(fence.clock);
    released[Track::kThreads].RaiseLanes(first_slot(), fence.lanes & lanes, fence.time);
    for (const int lane : LanesOf(fence.lanes & lanes))
      released[Track::kCopies].Raise(first_slot() + lane, fence.copies_done[lane]);
  }
  return released;
}

void WarpOrder::AcquireRelaxed(LaneMask lanes, const Clock& released, SyncScope scope) {
  const Clock execution = released.ExecutionOnly();
  ForGroups(lanes, [&](Group& group) {
    group.clock.Join(execution);
    ClockAt(group.observed, scope).Join(released);
  });
}

void WarpOrder::FenceAcquire(LaneMask lanes, SyncScope scope) {
  ForGroups(lanes, [&](Group& group) {
    std::erase_if(group.observed, [&](const Scoped& observed) {
      if (observed.scope <= scope) group.clock.Join(observed.clock);
      return observed.scope <= scope;
    });
  });
}

void WarpOrder::FenceRelease(LaneMask lanes, SyncScope scope) {
  std::erase_if(fences_, [&](ReleaseFence& earlier) {
    if (earlier.scope <= scope) earlier.lanes &= ~lanes;
    return earlier.lanes == 0;
  });
  for (const Group& group : groups_) {
    if ((group.lanes & lanes) != 0)
      fences_.push_back({group.lanes & lanes, scope, group.clock, now_, copies_done_});
  }
}

void WarpOrder::CrossProxy(LaneMask lanes, Track known, Track fenced) {
  ForGroups(lanes, [&](Group& group) {
    group.clock.Carry(known, fenced);
    if (IsByThread(known)) AddOwn(group.clock[fenced], known, group.lanes);
  });
}

void WarpOrder::CrossProxyInCta(LaneMask lanes, size_t first_slot, size_t end_slot) {
  ForGroups(lanes, [&](Group& group) {
    Clock& clock = group.clock;
    const auto [own, visitors] = clock[Track::kThreads].Parted(first_slot, end_slot);
    clock[Track::kThreadsFencedShared].Join(own);
    clock[Track::kThreadsFencedRemote].Join(visitors);
    clock[Track::kCopiesFencedShared].Join(
        clock[Track::kCopies].Parted(first_slot, end_slot).first);
    AddOwn(clock[Track::kThreadsFencedShared], Track::kThreads, group.lanes);
    AddOwn(clock[Track::kCopiesFencedShared], Track::kCopies, group.lanes);
  });
}

void WarpOrder::CompleteCopies(const std::array<Time, kLanes>& times) {
  for (int lane = 0; lane < kLanes; ++lane)
    copies_done_[lane] = std::max(copies_done_[lane], times[lane]);
}

}  // namespace atomcheck
