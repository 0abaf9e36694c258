// Barriers of a warp, a block and a cluster; fences; and groups of asynchronous operations.
#include <algorithm>
#include <ranges>

#include "src/kernel/actions.h"

namespace atomcheck {
namespace {

using BarrierKind = action::BlockBarrier::Kind;

constexpr int kWarpgroupWarps = kWarpgroupThreads / kLanes;

// Those of the turn's lanes that a barrier has let go. They are then no longer at it.
LaneMask TakeReleased(Turn& turn) {
  const LaneMask released = turn.lanes & turn.warp.released;
  turn.warp.released &= ~released;
  turn.warp.past_arrival &= ~released;
  return released;
}

void Release(Cluster& cluster, Warp& warp, LaneMask lanes, const Clock& clock) {
  warp.order.Acquire(lanes, clock);
  warp.released |= lanes;
  warp.lacks_tensor_fence = true;
  ++cluster.steps;
}

void GiveVotes(const NamedBarrier& barrier, Warp& warp, LaneMask lanes) {
  for (const int lane : LanesOf(lanes)) {
    const Operation& operation = *warp.barrier_operations[lane];
    const BarrierKind kind = operation.As<action::BlockBarrier>()->kind;
    const int64_t result = kind == BarrierKind::kCount ? barrier.votes
                           : kind == BarrierKind::kAll ? barrier.votes == barrier.voters
                                                       : barrier.votes > 0;
    warp.registers.Set(operation.writes[0], lane, result, TagOf(barrier.lineage));
  }
}

void CompleteIfFull(Turn& turn, NamedBarrier& barrier) {
  const auto is_due = [&](const Warp& warp) {
    return warp.live != 0 && !std::ranges::contains(barrier.arrivals, warp.number, &Instant::warp);
  };
  // Threads that have exited hold up no barrier of the whole block.
  const bool is_full = barrier.expected_threads == 0
                           ? std::ranges::none_of(turn.cta.warps, is_due)
                           : std::ssize(barrier.arrivals) * kLanes >= barrier.expected_threads;
  if (barrier.arrivals.empty() || !is_full) return;
  for (const Warp& warp : turn.cta.warps) {
    if (barrier.expected_threads != 0 || warp.live != 0 ||
        std::ranges::contains(barrier.arrivals, warp.number, &Instant::warp))
      continue;
    barrier.gathered.Join(warp.executed_at_exit);
    barrier.arrivals.push_back(warp.exit);
  }
  for (const auto& [warp, lanes] : barrier.waiters) {
    Release(turn.cluster, *warp, lanes, barrier.gathered);
    if (barrier.is_voting) GiveVotes(barrier, *warp, lanes);
  }
  // Warps that meet only themselves may do so in any order, so none stands for those before it.
  if (barrier.expected_threads == kLanes) {
    std::erase_if(barrier.lone_arrivals,
                  [&](const Instant& lone) { return lone.warp == barrier.arrivals[0].warp; });
    barrier.lone_arrivals.push_back(barrier.arrivals[0]);
    barrier = {.last_arrivals = std::move(barrier.last_arrivals),
               .lone_arrivals = std::move(barrier.lone_arrivals)};
  } else {
    barrier = {.last_arrivals = std::move(barrier.arrivals)};
  }
}

void CheckComesAfter(Turn& turn, uint64_t id, LaneMask lanes,
                     const std::vector<Instant>& arrivals) {
  if (arrivals.empty()) return;
  // The warp arrives with its last lane, so what any lane knows will do.
  const Clock known = turn.warp.order.ReleaseExecution(lanes);
  const Clock* const clock = &known;
  const Viewpoint view{{&clock, 1}, turn.cluster.number};
  const auto open = std::ranges::find_if(arrivals, [&](const Instant& arrival) {
    return !view.Knows(arrival) && arrival.warp != turn.warp.number;
  });
  if (open == arrivals.end()) return;
  turn.run.findings.Error(Rule::kDataRace, turn.pc, open->place,
                          Cat("who meets at barrier ", id, " depends on the schedule: ",
                              turn.Who(lanes), " may come to it in place of ", turn.run.Who(*open),
                              ", at line ", turn.run.findings.LineOf(open->place)));
}

// A warp arrives as a whole, so lanes that come from other places must ask for the same.
void RequireAlike(Turn& turn, const action::BlockBarrier& action, LaneMask lanes) {
  const auto request = [&](const action::BlockBarrier& asked, int lane) {
    const uint64_t all_threads = turn.cta.warps.size() * kLanes;
    return std::pair(asked.kind,
                     asked.threads ? turn.warp.registers.Value(*asked.threads, lane) : all_threads);
  };
  for (const int lane : LanesOf(lanes & ~turn.lanes)) {
    if (request(*turn.warp.barrier_operations[lane]->As<action::BlockBarrier>(), lane) !=
        request(action, FirstLane(turn.lanes)))
      turn.Misuse(turn.lanes,
                  "must use this barrier with the same count and kind as the rest of the warp");
  }
}

// Lanes that only meet acquire nothing, so a fence.mbarrier_init does not reach them.
Clock WithoutBareInits(const Turn& turn, Clock known) {
  Ticks& phases = known[Track::kPhases];
  for (const auto& [address, barrier] : turn.cta.mbarriers) {
    if (barrier.IsOnlyInitKnown(phases))
      phases = phases.Parted(barrier.slot(), barrier.slot() + 1).second;
  }
  return known;
}

// Those of the turn's lanes whose warp has all come to one kind of instruction, from whichever
// places.
LaneMask GatherWarp(Turn& turn, LaneMask& waiting) {
  Warp& warp = turn.warp;
  waiting |= turn.lanes & ~warp.released;
  if (waiting == warp.live) {
    warp.order.Acquire(warp.live, WithoutBareInits(turn, warp.order.ReleaseExecution(warp.live)));
    warp.released |= std::exchange(waiting, 0);
    ++turn.cluster.steps;
  }
  return turn.lanes & warp.released;
}

// The whole warp has come, from whichever places in the code.
void Arrive(Turn& turn, const action::BlockBarrier& action, uint64_t id) {
  Warp& warp = turn.warp;
  NamedBarrier& barrier = turn.cta.barriers[id];
  const LaneMask lanes = std::exchange(warp.at_barrier[id], 0);
  const int64_t all_threads = std::ssize(turn.cta.warps) * kLanes;
  int64_t threads = action.threads
                        ? static_cast<uint32_t>(turn.Uniform(*action.threads, "a barrier's count"))
                        : all_threads;
  if (threads % kLanes != 0 || (threads == 0 && action.kind == BarrierKind::kArrive))
    turn.Misuse(lanes, Cat("give barrier ", id, " the count ", threads,
                           ", which is no positive multiple of 32"));
  if (threads == all_threads) threads = 0;
  RequireAlike(turn, action, lanes);
  CheckComesAfter(turn, id, lanes, barrier.last_arrivals);
  if (threads != kLanes) CheckComesAfter(turn, id, lanes, barrier.lone_arrivals);
  if (!barrier.arrivals.empty()) {
    const Instant& first = barrier.arrivals[0];
    if (threads != barrier.expected_threads || action.vote.has_value() != barrier.is_voting)
      turn.Misuse(lanes,
                  Cat("use barrier ", id, " with another count or kind than ", turn.run.Who(first),
                      " at line ", turn.run.findings.LineOf(first.place)),
                  first.place);
    if (const auto own = std::ranges::find(barrier.arrivals, warp.number, &Instant::warp);
        own != barrier.arrivals.end())
      turn.Misuse(lanes, Cat("may come to barrier ", id, " again before it has completed"),
                  own->place);
  }
  barrier.expected_threads = threads;
  barrier.is_voting = action.vote.has_value();
  barrier.arrivals.push_back(turn.Now(lanes, Track::kExecuted));
  barrier.gathered.Join(warp.order.Release(lanes));
  barrier.gathered.Join(warp.executed_at_exit);
  ++turn.cluster.steps;
  if (action.kind == BarrierKind::kArrive) {
    warp.released |= lanes;
  } else {
    barrier.waiters.emplace_back(&warp, lanes);
  }
}

void CastVotes(Turn& turn, const action::BlockBarrier& action, NamedBarrier& barrier,
               LaneMask lanes) {
  for (const int lane : LanesOf(lanes)) {
    ++barrier.voters;
    barrier.votes += (turn.warp.registers.Value(*action.vote, lane) != 0) != action.negates;
    barrier.lineage.Add(turn.warp.registers.LineageOf(*action.vote, lane));
    barrier.lineage.Add({turn.pc});
  }
}

void CompleteClusterIfFull(Cluster& cluster) {
  const auto is_due = [](const Warp& warp) { return (warp.live & ~warp.in_cluster_barrier) != 0; };
  if (std::ranges::any_of(cluster.warps, is_due)) return;
  cluster.barrier_ended = std::exchange(cluster.barrier_gathered, {});
  for (Warp& warp : cluster.warps)
    warp.through_cluster_barrier = std::exchange(warp.in_cluster_barrier, 0);
  ++cluster.steps;
}

void FenceInits(Turn& turn) {
  turn.warp.has_fenced_inits = true;
  turn.warp.has_late_init = false;
  for (const int lane : LanesOf(turn.lanes)) {
    Clock inits;
    for (const auto& [address, barrier] : turn.cta.mbarriers)
      barrier.ReleaseInit(turn.warp.order.ViewOf(lane), inits);
    turn.warp.order.Acquire(OneLane(lane), inits);
  }
}

void FenceAsync(Turn& turn, Window window) {
  WarpOrder& order = turn.warp.order;
  const bool has_peers = turn.cluster.ctas.size() > 1;
  if (has_peers && window != Window::kGlobal)
    order.CrossProxy(turn.lanes, Track::kStreams, Track::kStreamsFenced);
  if (has_peers && window == Window::kShared) {
    const size_t threads = turn.cta.warps.size() * kLanes;
    order.CrossProxyInCta(turn.lanes, turn.cta.rank * threads, (turn.cta.rank + 1) * threads);
  } else if (window != Window::kGlobal) {
    order.CrossProxy(turn.lanes, Track::kThreads, Track::kThreadsFencedShared);
    order.CrossProxy(turn.lanes, Track::kCopies, Track::kCopiesFencedShared);
    if (has_peers) order.CrossProxy(turn.lanes, Track::kThreads, Track::kThreadsFencedRemote);
  }
  if (window == Window::kGlobal || window == Window::kGeneric) {
    order.CrossProxy(turn.lanes, Track::kThreads, Track::kThreadsFencedGlobal);
    order.CrossProxy(turn.lanes, Track::kCopies, Track::kCopiesFencedGlobal);
  }
}

void AwaitBulkGroups(Turn& turn, const action::Groups& groups) {
  Warp& warp = turn.warp;
  const std::array<Time, kLanes> times = warp.bulk_groups.Completed(turn.lanes, *groups.pending);
  for (const int lane : LanesOf(turn.lanes)) {
    if (warp.first_stream[lane] == 0) continue;
    for (const ThreadStream stream :
         {ThreadStream::kBulkReads, ThreadStream::kMapReads, ThreadStream::kBulkWrites}) {
      if (stream != ThreadStream::kBulkWrites || groups.queue == action::Queue::kBulk)
        warp.order.Learn(OneLane(lane), Track::kStreams, turn.StreamOf(lane, stream), times[lane]);
    }
  }
}

Time IssuedWgmmas(const Warp& warp) {
  return warp.first_wgmma + static_cast<Time>(warp.wgmmas.size());
}

// A wgmma is not over before all four warps have issued it.
bool AwaitWgmmas(Turn& turn, uint64_t pending) {
  Warp& warp = turn.warp;
  const Time count = warp.wgmma_groups.Completed(OneLane(0), pending)[0];
  warp.wgmma_wait_at = warp.order.now();
  if (count <= warp.awaited_wgmmas) return true;
  const std::span<Warp> warpgroup = turn.cta.warps.subspan(
      warp.number % turn.run.warps_per_cta / kWarpgroupWarps * kWarpgroupWarps, kWarpgroupWarps);
  if (std::ranges::any_of(warpgroup,
                          [&](const Warp& other) { return IssuedWgmmas(other) < count; }))
    return false;
  const auto time_in = [&](const Warp& other) {
    return other.wgmmas[count - 1 - other.first_wgmma].time;
  };
  warp.awaited_wgmmas = count;
  warp.wgmmas_done_at = time_in(warp);
  warp.order.Learn(kAllLanes, Track::kStreams, SlotOf(warp.number, WarpStream::kWgmma),
                   time_in(warp));
  for (const Warp& other : warpgroup) {
    warp.order.Learn(kAllLanes, Track::kStreams,
                     SlotOf(other.number, WarpStream::kCoveredByWarpgroup), time_in(other));
  }
  if (!turn.run.options.is_strict && !turn.cta.mbarriers.empty()) {
    turn.run.findings.Assume("no wgmma ends before all four warps of its warpgroup have issued it");
    Clock issued;
    for (const Warp& other : warpgroup)
      issued[Track::kExecuted].RaiseLanes(size_t{other.number} * kLanes, kAllLanes, time_in(other));
    warp.order.Acquire(kAllLanes, issued);
  }
  const Time awaited_by_all =
      std::ranges::min(warpgroup | std::views::transform(&Warp::awaited_wgmmas));
  for (Warp& other : warpgroup) {
    for (; other.first_wgmma < awaited_by_all; ++other.first_wgmma) other.wgmmas.pop_front();
  }
  return true;
}

}  // namespace

LaneMask Execute(const action::WarpBarrier& barrier, Turn& turn) {
  Warp& warp = turn.warp;
  for (const int lane : LanesOf(turn.lanes & ~warp.past_arrival)) {
    const auto mask = static_cast<LaneMask>(turn.Steering(barrier.mask, lane, "a mask of lanes"));
    if ((mask & OneLane(lane)) == 0)
      turn.Misuse(OneLane(lane), Cat("must be in the mask, which is 0x", Hex(mask, 8)));
    warp.warp_barrier_masks[lane] = mask;
    warp.at_warp_barrier |= OneLane(lane);
  }
  warp.past_arrival |= turn.lanes;
  for (const int lane : LanesOf(turn.lanes)) {
    const LaneMask mask = warp.warp_barrier_masks[lane], members = mask & warp.live;
    if ((warp.at_warp_barrier & OneLane(lane)) == 0 || (members & ~warp.at_warp_barrier) != 0)
      continue;
    bool agree = true;
    for (const int other : LanesOf(members))
      agree = agree && warp.warp_barrier_masks[other] == mask;
    if (!agree) continue;
    warp.at_warp_barrier &= ~members;
    Release(turn.cluster, warp, members, warp.order.Release(members));
  }
  return TakeReleased(turn);
}

LaneMask Execute(const action::BlockBarrier& barrier, Turn& turn) {
  Warp& warp = turn.warp;
  if ((turn.lanes & warp.released) != 0) return TakeReleased(turn);
  const uint64_t id = static_cast<uint32_t>(turn.Uniform(barrier.id, "a barrier's number"));
  if (id >= kNamedBarriers)
    turn.Misuse(turn.lanes, Cat("use barrier ", id, ", but the last is ", kNamedBarriers - 1));
  const LaneMask newcomers = turn.lanes & ~warp.past_arrival;
  for (const int lane : LanesOf(newcomers)) warp.barrier_operations[lane] = &turn.operation;
  if (barrier.vote) CastVotes(turn, barrier, turn.cta.barriers[id], newcomers);
  warp.past_arrival |= newcomers;
  warp.at_barrier[id] |= newcomers;
  if (warp.at_barrier[id] == warp.live) Arrive(turn, barrier, id);
  CompleteIfFull(turn, turn.cta.barriers[id]);
  return TakeReleased(turn);
}

LaneMask Execute(const action::ClusterArrive& arrive, Turn& turn) {
  Warp& warp = turn.warp;
  turn.lanes = GatherWarp(turn, warp.at_cluster_arrive);
  if (TakeReleased(turn) == 0) return 0;
  if (const LaneMask again = turn.lanes & (warp.in_cluster_barrier | warp.through_cluster_barrier);
      again != 0)
    turn.Misuse(again, "must wait at the cluster's barrier before arriving again");
  warp.in_cluster_barrier |= turn.lanes;
  if (!arrive.releases && warp.has_late_init && !turn.run.options.is_strict) {
    turn.run.findings.Assume(
        "fence.mbarrier_init also covers the inits between it and the cluster's barrier");
    FenceInits(turn);
  }
  turn.cluster.barrier_gathered.Join(
      arrive.releases ? warp.order.Release(turn.lanes)
                      : warp.order.ReleaseRelaxed(turn.lanes, SyncScope::kCluster));
  CompleteClusterIfFull(turn.cluster);
  return turn.lanes;
}

LaneMask Execute(const action::ClusterWait& /*wait*/, Turn& turn) {
  Warp& warp = turn.warp;
  const LaneMask gathered = GatherWarp(turn, warp.at_cluster_wait);
  if ((gathered & warp.in_cluster_barrier) != 0) CompleteClusterIfFull(turn.cluster);
  const LaneMask through = gathered & warp.through_cluster_barrier;
  warp.released &= ~through;
  warp.through_cluster_barrier &= ~through;
  warp.order.Acquire(through, turn.cluster.barrier_ended);
  warp.lacks_tensor_fence = true;
  return through;
}

LaneMask Execute(const action::SetRegisters& set, Turn& turn) {
  const int64_t wanted = set.count - turn.warp.register_quota;
  if (wanted > turn.cta.spare_registers) return 0;
  turn.cta.spare_registers -= wanted;
  turn.warp.register_quota = set.count;
  return turn.lanes;
}

LaneMask Execute(const action::Fence& fence, Turn& turn) {
  using enum action::Fence::Kind;
  Warp& warp = turn.warp;
  switch (fence.kind) {
    case kMemory:
      if (fence.order.acquires) warp.order.FenceAcquire(turn.lanes, fence.order.scope);
      if (fence.order.releases) warp.order.FenceRelease(turn.lanes, fence.order.scope);
      break;
    case kMbarrierInit:
      FenceInits(turn);
      break;
    case kAsync:
      FenceAsync(turn, fence.window);
      break;
    case kMapRelease:
      turn.run.NoteMapFence(fence.order.scope);
      warp.order.CrossProxy(turn.lanes, Track::kThreads, Track::kThreadsFencedMaps);
      break;
    case kWgmma:
      warp.wgmma_fence_at = warp.order.now();
      break;
    case kTensorAfter:
      warp.lacks_tensor_fence = false;
      break;
    case kTensorBefore:
      break;
  }
  return turn.lanes;
}

LaneMask Execute(const action::Groups& groups, Turn& turn) {
  using enum action::Queue;
  Warp& warp = turn.warp;
  const Time now = warp.order.now();
  switch (groups.queue) {
    case kCopies:
      if (groups.commits) warp.copy_groups.Commit(turn.lanes, now);
      if (groups.pending)
        warp.order.CompleteCopies(warp.copy_groups.Completed(turn.lanes, *groups.pending));
      break;
    case kBulk:
    case kBulkReads:
      if (groups.commits) warp.bulk_groups.Commit(turn.lanes, now);
      if (groups.pending) AwaitBulkGroups(turn, groups);
      break;
    case kWgmma:
      if (groups.commits) warp.wgmma_groups.Commit(kAllLanes, IssuedWgmmas(warp));
      if (groups.pending && !AwaitWgmmas(turn, *groups.pending)) return 0;
      break;
    case kTensorLoads:
    case kTensorStores:
      warp.order.Learn(
          turn.lanes, Track::kStreams,
          SlotOf(warp.number, groups.queue == kTensorLoads ? WarpStream::kTensorLoads
                                                           : WarpStream::kTensorStores),
          now);
      break;
  }
  return turn.lanes;
}

}  // namespace atomcheck
