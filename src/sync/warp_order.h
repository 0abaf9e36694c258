// What the lanes of one warp know, and how each kind of synchronization changes it.
#pragma once

#include <array>
#include <deque>
#include <optional>
#include <vector>

#include "src/sync/clock.h"

namespace atomcheck {

// Which threads a strong operation is atomic with. Within one launch, .sys is .gpu.
enum class SyncScope : uint8_t { kWeak, kCta, kCluster, kGpu };

// The slots of Track::kStreams that every warp has. Those of threads and mbarriers follow them.
enum class WarpStream : uint8_t {
  kWgmma,
  // Up to when its reads are over, if any warp's wait speaks for its whole warpgroup.
  kCoveredByWarpgroup,
  kTensorLoads,
  kTensorStores,
};
inline constexpr uint32_t kWarpStreams = 4;
constexpr uint32_t SlotOf(uint32_t warp, WarpStream stream) {
  return warp * kWarpStreams + static_cast<uint32_t>(stream);
}

// commit_group and wait_group, for each lane.
class GroupQueue {
 public:
  void Commit(LaneMask lanes, Time time);
  // For each lane, the time of the newest group that a wait which leaves `pending` completes, or 0.
  std::array<Time, kLanes> Completed(LaneMask lanes, uint64_t pending) const;

 private:
  std::deque<std::pair<LaneMask, Time>> groups_;
};

class WarpOrder {
 public:
  WarpOrder() = default;
  WarpOrder(uint32_t cluster, uint16_t warp, const Clock& start);

  // Each instruction that touches memory or synchronizes has a time of its own.
  Time now() const { return now_; }
  void Tick() { ++now_; }
  Instant Now(Track track, LaneMask lanes, uint32_t place) const;
  Instant NowIn(uint32_t stream_slot, LaneMask lanes, uint32_t place) const;

  // These last until the next call of either, or the next change.
  Viewpoint ViewOf(int lane);
  Viewpoint ViewOfAll(LaneMask lanes);

  // All that these lanes know and have done.
  Clock Release(LaneMask lanes) const;
  Clock ReleaseExecution(LaneMask lanes) const;
  void Acquire(LaneMask lanes, const Clock& released);
  void Learn(LaneMask lanes, Track track, uint32_t slot, Time time);

  // A relaxed operation releases what a fence before it did, and acquires at a fence after it.
  Clock ReleaseRelaxed(LaneMask lanes, SyncScope scope) const;
  void AcquireRelaxed(LaneMask lanes, const Clock& released, SyncScope scope);
  void FenceAcquire(LaneMask lanes, SyncScope scope);
  void FenceRelease(LaneMask lanes, SyncScope scope);

  // What the lanes know on track `known` has now crossed the fence of track `fenced`.
  void CrossProxy(LaneMask lanes, Track known, Track fenced);
  // For a fence that names only the shared memory of its own CTA, whose threads have these slots.
  void CrossProxyInCta(LaneMask lanes, size_t first_slot, size_t end_slot);

  void CompleteCopies(const std::array<Time, kLanes>& times);
  Time copies_done(int lane) const { return copies_done_[lane]; }

 private:
  struct Scoped {
    SyncScope scope;
    Clock clock;
  };
  // What each of `lanes` knew of others at a fence, and how far it had come itself.
  struct ReleaseFence {
    LaneMask lanes = 0;
    SyncScope scope;
    Clock clock;
    Time time = 0;
    std::array<Time, kLanes> copies_done;
  };
  // Lanes that know the same of others.
  struct Group {
    LaneMask lanes = 0;
    Clock clock;
    std::vector<Scoped> observed;
  };

  // Splits groups so that none lies partly in `lanes`, and visits those within.
  template <typename Change>
  void ForGroups(LaneMask lanes, Change change);
  static Clock& ClockAt(std::vector<Scoped>& clocks, SyncScope scope);
  void AddOwn(Ticks& ticks, Track track, LaneMask lanes) const;
  size_t first_slot() const { return size_t{warp_} * kLanes; }

  uint32_t cluster_ = 0;
  uint16_t warp_ = 0;
  Time now_ = 1;
  std::vector<Group> groups_;
  std::vector<ReleaseFence> fences_;
  std::array<Time, kLanes> copies_done_{};
  std::array<const Clock*, kLanes> viewed_{};
};

}  // namespace atomcheck
