// A small kernel as a list of steps, each of which names the lanes that take it.
//
// A warp is two strands: its leader, which is one lane, and its followers, which are the other 31
// or just one. The followers all do the same, each to a slice of its own, so one thread can stand
// for them. A tile has a slice for each lane that lives.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace atomcheck::drawn {

constexpr int kMostBlocks = 2, kMostStrands = 12;
constexpr int kSharedTiles = 8, kGlobalTiles = 24, kAccumulators = 2;
constexpr int kMostIds = 8;  // Of barriers, of mbarriers and of flags.

// Bit 2w is the leader of the grid's warp w, and bit 2w + 1 its followers.
using Strands = uint32_t;
constexpr Strands kLeaders = 0x555, kWarpgroup = 0xFF;
constexpr Strands OfWarp(int warp) { return 3U << 2 * warp; }
constexpr bool Has(Strands strands, int strand) { return (strands >> strand & 1) != 0; }
constexpr Strands WholeWarps(Strands strands) { return ((strands | strands >> 1) & kLeaders) * 3; }

enum class Op : uint8_t {
  kLoad,   // `from`, into the strand's one register.
  kStore,  // The constant `count` or, if that is 0, the register.
  kExit,

  kWarpSync,
  kBarrierSync,  // For `count` warps or, if that is 0, for all.
  kBarrierArrive,
  kClusterArrive,
  kClusterWait,

  kInit,
  kInvalidate,
  kArrive,  // Each lane, `count` times, after expecting `slices`.
  kArriveAndDrop,
  kExpect,
  kPeek,       // If it succeeds, the next kWait is skipped.
  kWait,       // For parity `count`.
  kTokenWait,  // For the phase of the last kArrive.

  kCopy,  // cp.async
  kCopyCommit,
  kCopyWait,  // For all but `count` groups.
  kCopyArrive,
  kCopyArriveNoIncrement,

  kBulkCopy,
  kMulticast,
  kBulkCommit,
  kBulkReadWait,
  kBulkWait,
  kAsyncStore,  // st.async

  kWgmma,
  kWgmmaCommit,
  kWgmmaWait,
  kTensorMma,
  kTensorCommit,
  kTensorLoad,
  kTensorLoadWait,
  kTensorFree,

  kProxyFence,
  kInitFence,
  kFence,
  kFlagStore,
  kFlagAdd,
  kPollAtLeast,
  kPollEqual,
};

enum class Memory : uint8_t { kNone, kShared, kGlobal, kTensor };

struct Tile {
  Memory memory = Memory::kNone;
  int block = 0;
  int index = 0;
  bool operator==(const Tile&) const = default;
};

// What a proxy fence names.
enum class FencedSpace : uint8_t { kAll, kOwnShared, kClusterShared, kGlobal };
enum class Scope : uint8_t { kBlock, kGrid };

struct Step {
  Op op = Op::kExit;
  Strands who = 0;
  Tile from, to;
  int id = 0;     // Of a barrier, an mbarrier or a flag.
  int block = 0;  // Whose mbarrier it is.
  int count = 0;
  int slices = 0;
  bool is_crossed = false;  // The leader takes a follower's slice, and followers the leader's.
  bool is_relaxed = false;
  Scope scope = Scope::kGrid;
  FencedSpace space = FencedSpace::kAll;
};

// Choices that change the PTX and not what it means.
struct Style {
  int leader_lane = 0;
  int slice_bytes = 16;
  bool branches = false;        // Around a step, instead of a predicate on it.
  bool is_specialised = false;  // Each warp has code of its own.
  bool has_generic_addresses = false;
  bool sleeps = false;  // In its waits.
};

enum class Grid : uint8_t { kOneBlock, kCluster, kTwoBlocks };

struct DrawnKernel {
  Grid grid = Grid::kOneBlock;
  int block_warps = 2;
  int followers = 31;  // If it is 1, the other lanes exit at once.
  Style style;
  std::vector<Step> steps;

  int blocks() const { return grid == Grid::kOneBlock ? 1 : 2; }
  int warps() const { return blocks() * block_warps; }
  int strands() const { return 2 * warps(); }
  int tile_slices() const { return 1 + followers; }
  int BlockOf(int strand) const { return strand / 2 / block_warps; }
  int LanesOf(int strand) const { return strand % 2 == 0 ? 1 : followers; }
  Strands Everyone() const { return (1U << strands()) - 1; }
  Strands OfBlock(int block) const {
    return ((1U << 2 * block_warps) - 1) << 2 * block_warps * block;
  }
  bool Uses(Op op) const;
};

bool NamesMbarrier(const Step& step);
// Whether it is `.sync.aligned`, and so for all 32 lanes at once.
bool TakesWholeWarp(Op op);

// The place of the kWait that the kPeek at `place` may skip, or the number of steps.
size_t WaitAfter(const DrawnKernel& kernel, size_t place);

// Whether PTX can say it, and one thread can stand for the followers. It may still be wrong.
bool IsWellFormed(const DrawnKernel& kernel);

}  // namespace atomcheck::drawn
