#include "src/sync/footprints.h"

#include <algorithm>
#include <optional>

namespace atomcheck {
namespace {

// In a shorter list, it is not worth asking whether other warps' reads can be dropped.
constexpr size_t kLongList = 24;

bool IsInTensorPipe(const AccessManner& manner) {
  return manner.completion == Completion::kTensorMma ||
         manner.completion == Completion::kTensorCommit;
}

// The pairs of tcgen05 operations that the manual says run in order.
bool ArePipelined(const AccessManner& earlier, const AccessManner& later) {
  if (later.completion != Completion::kTensorMma) return false;
  return earlier.completion == Completion::kTensorCommit ||
         (earlier.effect == Effect::kReduce && later.effect == Effect::kReduce);
}

bool IsIssuedBefore(const Instant& earlier, const Viewpoint& view) {
  Instant issue = earlier;
  issue.slot = uint32_t{earlier.warp} * kLanes;
  return view.Unseen(issue, Track::kExecuted) == 0;
}

bool IsCoveredByWarpgroup(const ChunkFootprint& earlier, const Viewpoint& view) {
  const bool is_by_warp = earlier.manner.completion == Completion::kAtOnce ||
                          earlier.manner.completion == Completion::kWarpgroupMma;
  Instant covered = earlier.instant;
  covered.slot = SlotOf(covered.warp, WarpStream::kCoveredByWarpgroup);
  return is_by_warp && !earlier.manner.writes() && view.Unseen(covered, Track::kStreams) == 0;
}

// Of two accesses that nothing in the clocks orders. Nothing if they are ordered all the same.
std::optional<Hazard> HazardOfUnordered(const ChunkFootprint& earlier, const Accessor& later) {
  if (IsInTensorPipe(earlier.manner) && IsInTensorPipe(later.manner)) {
    const bool are_pipelined = ArePipelined(earlier.manner, later.manner);
    if (earlier.instant.slot == later.instant.slot)
      return are_pipelined ? std::nullopt : std::optional(Hazard::kInIssueOrder);
    if (are_pipelined && IsIssuedBefore(earlier.instant, later.view))
      return Hazard::kAcrossTensorThreads;
  }
  if (later.manner.invalidates && earlier.manner.channel == Channel::kMbarrier &&
      IsInTensorPipe(earlier.manner) && IsIssuedBefore(earlier.instant, later.view))
    return Hazard::kInvalidatedUnderCommit;
  return IsCoveredByWarpgroup(earlier, later.view) ? Hazard::kCoveredByWarpgroup
                                                   : Hazard::kUnordered;
}

bool IsGenericRead(const ChunkFootprint& footprint) {
  return !footprint.manner.writes() && footprint.manner.channel == Channel::kGeneric;
}

// The track that shows a generic access to have crossed a proxy fence, if it needs one.
std::optional<Track> FencedTrackOf(const ChunkFootprint& earlier, Space space) {
  const bool is_global = space == Space::kGlobal;
  if (earlier.manner.completion == Completion::kMbarrier) return Track::kStreamsFenced;
  if (!IsByThread(earlier.instant.track)) return std::nullopt;
  if (earlier.instant.track == Track::kCopies)
    return is_global ? Track::kCopiesFencedGlobal : Track::kCopiesFencedShared;
  if (is_global) return Track::kThreadsFencedGlobal;
  return earlier.manner.is_remote ? Track::kThreadsFencedRemote : Track::kThreadsFencedShared;
}

// A copy's completion carries its own fence, so only a generic access before an asynchronous one
// needs any.
std::optional<Hazard> HazardOfProxies(std::span<const ChunkFootprint> since, Space space,
                                      const Accessor& later) {
  const ChunkFootprint& earlier = since.front();
  if (later.manner.channel != Channel::kAsync || earlier.manner.channel != Channel::kGeneric)
    return std::nullopt;
  const std::optional<Track> fenced = FencedTrackOf(earlier, space);
  if (!fenced || later.view.Unseen(earlier.instant, *fenced) == 0) return std::nullopt;
  if (!earlier.manner.writes()) return Hazard::kUnfencedRead;
  // A write that has been read since is no more likely to be overtaken than that read.
  if (later.manner.effect == Effect::kWrite && std::ranges::any_of(since, IsGenericRead))
    return Hazard::kUnfencedRead;
  const bool feeds_mma =
      earlier.instant.track == Track::kCopies &&
      (IsInTensorPipe(later.manner) || later.manner.completion == Completion::kWarpgroupMma);
  return feeds_mma ? Hazard::kUnfencedCopy : Hazard::kUnfencedWrite;
}

bool Conflict(const AccessManner& earlier, const AccessManner& later) {
  // An mbarrier sees to it itself that its uses follow its init.
  const bool uses_mbarrier = earlier.channel == Channel::kMbarrier &&
                             later.channel == Channel::kMbarrier && !later.writes();
  return (earlier.writes() || later.writes()) && !uses_mbarrier;
}

bool IsPlainWrite(const AccessManner& manner) {
  return manner.writes() && manner.scope == SyncScope::kWeak && !manner.invalidates;
}

// What an unordered strong access means depends on its instruction: whether it polls, or commutes.
bool IsAlike(const ChunkFootprint& earlier, const Accessor& later) {
  return earlier.manner == later.manner &&
         (later.manner.scope == SyncScope::kWeak || earlier.instant.place == later.instant.place);
}

// Operations of one queue end in order, so the later one stands for both.
bool IsNextInQueue(const Instant& earlier, const Instant& later) {
  return earlier.track == later.track && earlier.slot == later.slot &&
         earlier.lanes == later.lanes && earlier.warp == later.warp &&
         earlier.cluster == later.cluster;
}

}  // namespace

SyncScope RaceDetector::ScopeBetween(const Instant& a, const Instant& b) const {
  if (a.cluster != b.cluster) return SyncScope::kGpu;
  return a.warp / warps_per_cta_ == b.warp / warps_per_cta_ ? SyncScope::kCta : SyncScope::kCluster;
}

bool RaceDetector::AreAtomic(const ChunkFootprint& earlier, const Accessor& later) const {
  return earlier.manner.channel == later.manner.channel &&
         std::min(earlier.manner.scope, later.manner.scope) >=
             ScopeBetween(earlier.instant, later.instant);
}

void RaceDetector::Judge(std::span<const ChunkFootprint> since, Space space, const Accessor& later,
                         ByteMask common, bool repeats) {
  const ChunkFootprint& earlier = since.front();
  if (earlier.manner.is_dealt && later.manner.is_dealt &&
      IsNextInQueue(earlier.instant, later.instant))
    return;
  const LaneMask unseen = later.view.Unseen(earlier.instant, earlier.instant.track);
  const auto note = [&](std::optional<Hazard> hazard) {
    const auto is_noted = [&](const Clash& clash) {
      return clash.hazard == hazard && clash.earlier.instant.place == earlier.instant.place;
    };
    if (!hazard || std::ranges::any_of(clashes, is_noted)) return;
    Clash& clash =
        clashes.emplace_back(*hazard, earlier, ChunkFootprint{later.instant, later.manner, common});
    clash.earlier.bytes = common;
    if (unseen != 0) clash.earlier.instant.lanes = unseen;
  };
  if (later.manner.channel == Channel::kNonCoherent && unseen == 0)
    return note(Hazard::kNonCoherent);
  if (unseen != 0 && AreAtomic(earlier, later))
    return note(repeats ? std::nullopt : std::optional(Hazard::kUnorderedStrong));
  if (unseen != 0) {
    const std::optional<Hazard> hazard = HazardOfUnordered(earlier, later);
    // A strong write supersedes nothing, so the bytes may have had another value since.
    const bool is_harmless = repeats && IsPlainWrite(earlier.manner) && IsPlainWrite(later.manner);
    if (hazard == Hazard::kUnordered)
      return note(is_harmless ? Hazard::kSameValue : Hazard::kUnordered);
    note(hazard);
  }
  note(HazardOfProxies(since, space, later));
}

void RaceDetector::Visit(Footprints& chunk, Space space, const Accessor& accessor, ByteMask bytes,
                         ByteMask changed) {
  const AccessManner& manner = accessor.manner;
  const Instant& instant = accessor.instant;
  // The last footprint was held to all before it, so one that only continues it need not be.
  if (!chunk.empty() && manner.effect != Effect::kWrite && IsAlike(chunk.back(), accessor) &&
      chunk.back().bytes == bytes && IsNextInQueue(chunk.back().instant, instant)) {
    chunk.back().instant = instant;
    return;
  }
  const bool is_plain_write = IsPlainWrite(manner);
  bool is_stood_for = false, drops_some = false;
  for (ChunkFootprint& earlier : chunk) {
    const ByteMask common = earlier.bytes & bytes;
    const ByteMask before_repeat = is_plain_write ? earlier.superseded & bytes & ~changed : 0;
    if (common != 0 && Conflict(earlier.manner, manner)) {
      const bool repeats = manner.effect == Effect::kWrite &&
                           earlier.manner.effect == Effect::kWrite && (common & changed) == 0;
      Judge({&earlier, chunk.data() + chunk.size()}, space, accessor, common, repeats);
    }
    if (before_repeat != 0 && Conflict(earlier.manner, manner))
      Judge({&earlier, chunk.data() + chunk.size()}, space, accessor, before_repeat, false);

    if (is_plain_write) {
      earlier.superseded = (earlier.superseded & ~changed) | (common & changed);
      earlier.bytes &= ~changed;
      // A write that comes after the one it repeats stands for both.
      if ((earlier.bytes & bytes) != 0 && IsPlainWrite(earlier.manner) &&
          accessor.view.Knows(earlier.instant))
        earlier.bytes &= ~bytes;
    }
    if (IsAlike(earlier, accessor) && (earlier.bytes & bytes) != 0) {
      if (!clusters_communicate_ && earlier.instant.cluster != instant.cluster) {
        is_stood_for = is_stood_for || (bytes & ~earlier.bytes) == 0;
      } else if (IsNextInQueue(earlier.instant, instant)) {
        earlier.bytes &= ~bytes;
      } else if ((earlier.bytes & ~bytes) == 0 && earlier.superseded == 0 &&
                 (earlier.instant.warp == instant.warp || chunk.size() > kLongList)) {
        earlier.instant.lanes = accessor.view.Unseen(earlier.instant, earlier.instant.track);
      }
    }
    drops_some =
        drops_some || (earlier.bytes | earlier.superseded) == 0 || earlier.instant.lanes == 0;
  }
  if (drops_some) {
    std::erase_if(chunk, [](const ChunkFootprint& f) {
      return (f.bytes | f.superseded) == 0 || f.instant.lanes == 0;
    });
  }
  if (is_stood_for) return;
  if (!chunk.empty() && chunk.back().manner == manner && chunk.back().superseded == 0) {
    ChunkFootprint& last = chunk.back();
    if (last.instant == instant) {
      last.bytes |= bytes;
      return;
    }
    Instant by_same_lanes = instant;
    by_same_lanes.lanes = last.instant.lanes;
    if (last.instant == by_same_lanes && last.bytes == bytes) {
      last.instant.lanes |= instant.lanes;
      return;
    }
  }
  chunk.push_back({instant, manner, bytes});
}

}  // namespace atomcheck
