// The race detector. Each 16 bytes of memory keep the footprints of the accesses that a later one
// could still race with, and every access is held to them. This is FastTrack's scheme (Flanagan and
// Freund, 2009) with a list in place of its read clock. It finds every race of the run, bar those
// that hide behind one it has reported.
#pragma once

#include <cstdint>
#include <vector>

#include "src/ir/access.h"
#include "src/sync/clock.h"
#include "src/sync/warp_order.h"

namespace atomcheck {

// As Proxy, with two ways more.
enum class Channel : uint8_t { kGeneric, kNonCoherent, kAsync, kMbarrier, kTensorMap };

struct AccessManner {
  Effect effect = Effect::kRead;
  Channel channel = Channel::kGeneric;
  SyncScope scope = SyncScope::kWeak;
  Completion completion = Completion::kAtOnce;
  bool is_dealt = false;  // Each lane has a part of the bytes, in the order of the lanes.

  bool is_remote = false;    // The bytes are another CTA's.
  bool invalidates = false;  // An mbarrier. Whoever reuses its bytes must still follow its uses.

  bool writes() const { return effect != Effect::kRead; }
  bool operator==(const AccessManner&) const = default;
};

using ByteMask = uint16_t;  // Of a chunk.

struct ChunkFootprint {
  Instant instant;
  AccessManner manner;
  ByteMask bytes = 0;
  // Those that the last write has changed since. A write that repeats that one is excused from
  // coming after it, but not from coming after these.
  ByteMask superseded = 0;
};
using Footprints = std::vector<ChunkFootprint>;

// What is amiss between two accesses. After the first four, it is what working kernels do.
enum class Hazard : uint8_t {
  kUnordered,
  kUnfencedWrite,
  kNonCoherent,
  kUnorderedStrong,  // No race, but the schedule decides what is read, or what remains.
  kUnfencedRead,
  kUnfencedCopy,
  kSameValue,
  kCoveredByWarpgroup,
  kInIssueOrder,
  kAcrossTensorThreads,
  kInvalidatedUnderCommit,
};

struct Clash {
  Hazard hazard;
  ChunkFootprint earlier, later;  // Their `bytes` are those in common.
};

struct Accessor {
  Viewpoint view;
  Instant instant;
  AccessManner manner;
};

class RaceDetector {
 public:
  // Unless `clusters_communicate`, nothing in one cluster is ordered with anything in another.
  RaceDetector(uint32_t warps_per_cta, bool clusters_communicate)
      : warps_per_cta_(warps_per_cta), clusters_communicate_(clusters_communicate) {}

  // Of a write's `bytes`, those outside `changed` get what they hold already.
  void Visit(Footprints& chunk, Space space, const Accessor& accessor, ByteMask bytes,
             ByteMask changed);

  // The narrowest that holds the threads of both.
  SyncScope ScopeBetween(const Instant& a, const Instant& b) const;

  // One for each hazard and earlier place. The caller empties it.
  std::vector<Clash> clashes;

 private:
  bool AreAtomic(const ChunkFootprint& earlier, const Accessor& later) const;
  // `since` has the earlier access, and then all that came after it.
  void Judge(std::span<const ChunkFootprint> since, Space space, const Accessor& later,
             ByteMask common, bool repeats);

  uint32_t warps_per_cta_;
  bool clusters_communicate_;
};

}  // namespace atomcheck
