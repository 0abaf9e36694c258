// Vector clocks: what a thread knows to be over.
//
// Each warp counts its own time, and each thread has a slot. If slot 37 of kThreads holds 12, all
// that thread 37 did up to its warp's time 12 happens before whoever holds the clock. An
// asynchronous operation has a slot on another track, which only its own kind of wait raises.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace atomcheck {

using Time = int32_t;
using LaneMask = uint32_t;

inline constexpr int kLanes = 32;
inline constexpr LaneMask kAllLanes = ~LaneMask{0};
constexpr LaneMask OneLane(int lane) { return LaneMask{1} << lane; }
constexpr int FirstLane(LaneMask lanes) { return std::countr_zero(lanes); }

// for (const int lane : LanesOf(mask))
class LanesOf {
 public:
  explicit LanesOf(LaneMask lanes) : lanes_(lanes) {}
  LanesOf begin() const { return *this; }
  static LanesOf end() { return LanesOf(0); }
  int operator*() const { return FirstLane(lanes_); }
  void operator++() { lanes_ &= lanes_ - 1; }
  bool operator==(const LanesOf&) const = default;

 private:
  LaneMask lanes_;
};

enum class Track : uint8_t {
  // Execution alone, which relaxed operations and copies' signals order too. It decides how
  // barriers pair.
  kExecuted,  // By thread.
  kPhases,    // By mbarrier, and by CTA that has started.
  // Memory.
  kStreams,  // By queue of asynchronous operations, or by the mbarrier that they signal.
  kThreads,
  kCopies,  // Each thread's cp.async.
  // The last two, as far as they have crossed a proxy fence.
  kThreadsFencedShared,
  kCopiesFencedShared,
  kThreadsFencedGlobal,
  kCopiesFencedGlobal,
  kThreadsFencedMaps,
  kThreadsFencedRemote,  // For accesses to another CTA's shared memory.
  kStreamsFenced,        // For st.async.
};
inline constexpr size_t kTracks = 12;

constexpr bool IsByThread(Track track) {
  return track != Track::kPhases && track != Track::kStreams && track != Track::kStreamsFenced;
}

// One track's times. Copies share them until one changes, so most joins compare two pointers.
class Ticks {
 public:
  Time operator[](size_t slot) const {
    return times_ && slot < times_->size() ? (*times_)[slot] : 0;
  }
  void Raise(size_t slot, Time time);
  void RaiseLanes(size_t first_slot, LaneMask lanes, Time time);
  void Join(const Ticks& other);
  // Those of the slots from `first` up to `end`, and those of the others.
  std::pair<Ticks, Ticks> Parted(size_t first, size_t end) const;
  // Whether they share their times.
  bool operator==(const Ticks&) const = default;

 private:
  std::vector<Time>& Own(size_t least_slots);

  std::shared_ptr<std::vector<Time>> times_;
};

class Clock {
 public:
  Ticks& operator[](Track track) { return own_[static_cast<size_t>(track)]; }
  const Ticks& operator[](Track track) const { return own_[static_cast<size_t>(track)]; }
  // What is known of another cluster. Null if nothing is.
  const Ticks* Of(uint32_t cluster, Track track) const;

  void Join(const Clock& other);
  // Joins a clock that a thread of cluster `theirs` held into one of cluster `mine`.
  void JoinAcross(const Clock& other, uint32_t theirs, uint32_t mine);
  // Raises track `to` to track `from`, for every cluster.
  void Carry(Track from, Track to);
  // If true they know the same. It may be false though they do.
  bool IsSameAs(const Clock& other) const { return own_ == other.own_ && others_ == other.others_; }
  // Without what it knows of memory.
  Clock ExecutionOnly() const;

 private:
  using Tracks = std::array<Ticks, kTracks>;
  static void JoinTracks(Tracks& into, const Tracks& other);
  Tracks& TracksOf(uint32_t cluster);

  Tracks own_;
  std::vector<std::pair<uint32_t, Tracks>> others_;  // Sorted by cluster.
};

// An operation, as a clock can know that it is over.
struct Instant {
  Time time = 0;
  uint32_t slot = 0;  // On a track by thread, that of the warp's first lane.
  LaneMask lanes = 0;
  uint32_t place = 0;  // Which instruction it was.
  uint32_t cluster = 0;
  uint16_t warp = 0;  // In its cluster.
  Track track = Track::kThreads;

  bool operator==(const Instant&) const = default;
};

// What is known to whoever acts now. Where lanes act as one, it is what all of them know.
struct Viewpoint {
  std::span<const Clock* const> clocks;
  uint32_t cluster = 0;
  uint16_t warp = 0;
  LaneMask own_lanes = 0;  // Those whose earlier instructions come first by program order.
  Time own_copies = 0;     // Up to when they have waited for their cp.async.

  // The lanes of `instant` that `track` does not show to be over.
  LaneMask Unseen(const Instant& instant, Track track) const;
  bool Knows(const Instant& instant) const { return Unseen(instant, instant.track) == 0; }
  Time TimeOf(Track track, uint32_t slot) const;
};

}  // namespace atomcheck
