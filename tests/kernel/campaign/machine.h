// The moves of a drawn kernel: a strand takes its next step, a signal lands, or a block starts.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "tests/kernel/campaign/memory.h"

namespace atomcheck::drawn {

// A state has no padding, so that its bytes can be hashed.
struct StrandState {
  int16_t next = 0;
  int16_t is_parked = 0;  // It has arrived at a kBarrierSync.
  int16_t cluster_arrivals = 0, cluster_waits = 0;
  int16_t token_phase = 0;
  Value held{Value::Kind::kConstant, 0};
  ViewId view = 0;
  // By scope: what a relaxed write releases, and what the next fence acquires.
  std::array<ViewId, 2> before_fence{}, after_fence{};
  int16_t has_fenced_inits = 0;
  ViewId fenced_inits = 0;
  ViewId before_copies = 0, before_mmas = 0;  // The predecessors of all that it has issued.
};

struct MbarrierState {
  int16_t is_invalidated = 0;
  int16_t expected = 0, pending = 0, slices = 0, phase = 0;
  ViewId released = 0, completed = 0;
};

struct BarrierState {
  int16_t arrived = 0;  // Strands.
  int16_t warps = 0;
  int16_t generation = 0;
  ViewId released = 0;
};

struct FlagState {
  int16_t value = 0;
  int16_t last_writer = 0;
  std::array<ViewId, kMostBlocks> to_block{};
  ViewId to_grid = 0;
};

struct State {
  Contents contents;
  uint64_t passed_notes = 0, failed_notes = 0;
  uint32_t in_flight = 0;  // Signals.
  uint32_t unstarted = 0;  // Strands.
  int16_t cluster_generation = 0;
  int16_t freeing_strands = 0;  // Tensor memory is gone once there are two.
  ViewId cluster_released = 0, cluster_completed = 0;
  std::array<ViewId, kMostSignals> carried{};
  std::array<StrandState, kMostStrands> strands;
  std::array<MbarrierState, size_t{kMostBlocks} * kMostIds> mbarriers;
  std::array<BarrierState, size_t{kMostBlocks} * kMostIds> barriers;
  std::array<FlagState, kMostIds> flags;
  std::array<ViewId, kMostNotes> notes{};
};
static_assert(std::has_unique_object_representations_v<State>);

struct Move {
  enum class Kind : uint8_t { kStep, kSignal, kStart };
  Kind kind;
  int index;  // Of the strand, the signal or the block.
};

inline constexpr int kNoPhase = -1;

inline bool HasNote(uint64_t notes, std::optional<int> note) {
  return note && (notes >> *note & 1) != 0;
}
inline bool IsBarrier(Op op) { return op == Op::kBarrierSync || op == Op::kBarrierArrive; }
inline bool IsClusterBarrier(Op op) { return op == Op::kClusterArrive || op == Op::kClusterWait; }
inline bool IsTakenTogether(Op op) {
  return op == Op::kWarpSync || IsBarrier(op) || IsClusterBarrier(op) || TakesWholeWarp(op);
}
inline int WarpsAt(const DrawnKernel& kernel, const Step& barrier) {
  return barrier.count == 0 ? kernel.block_warps : barrier.count;
}

class Machine {
 public:
  Machine(const DrawnKernel& kernel, const Script& script);

  State Initial() const;
  std::vector<Move> Moves(const State& state) const;
  bool IsFinished(const State& state) const;

  // It throws a Fault. It also remembers the phase in which each step fell, over all states.
  void Make(Move move, State& state);

  // Whether the strand can take a step that no other move can disable, and whose order among the
  // other moves decides no fault's existence.
  bool HasPrivateStep(const State& state, int strand) const;

 private:
  class Mover;

  const Action& Next(const State& state, int strand) const {
    return script_.strands[strand][state.strands[strand].next];
  }
  bool HasExited(const State& state, int strand) const {
    return state.strands[strand].next == std::ssize(script_.strands[strand]);
  }
  Strands Exited(const State& state) const;
  bool CanStep(const State& state, int strand) const;
  bool HasPartnerCome(const State& state, int strand) const;
  bool SeesInit(const State& state, int strand, int mbarrier) const;
  bool IsDecided(const State& state, const Action& wait) const;
  bool HasPhaseEnded(const State& state, int strand) const;

  const DrawnKernel& kernel_;
  const Script& script_;
  bool invalidates_;
  bool lets_arrivers_go_ = false;  // An exit may complete a barrier at which a warp did not wait.
  Views views_;
  std::array<bool, kMostIds> is_ever_counted_{};  // Of each barrier id.
  std::vector<std::vector<int>> step_phases_;     // By strand and place.
  std::vector<int> signal_phases_;
};

}  // namespace atomcheck::drawn
