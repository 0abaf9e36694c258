// Where each thread of a running cluster is in the outline.
#pragma once

#include <vector>

#include "src/kernel/machine.h"
#include "src/outline/outline.h"

namespace atomcheck {

// A loop that a thread is in.
struct LoopFrame {
  size_t loop = LoopNest::kNoLoop;
  const Passage* passage = nullptr;
  Int turn = 0;
  uint64_t entry = 0;  // It tells this time in the loop from every other, of any thread.
  bool is_past_header = false;
};

class Whereabouts {
 public:
  Whereabouts(const LoopNest& loops, const Outline& outline) : loops_(loops), outline_(outline) {}

  void Start(size_t threads);
  // For lanes that are at the turn's operation. True if that is a loop's header.
  bool Follow(const Turn& turn);

  static size_t ThreadOf(const Turn& turn, int lane) {
    return size_t{turn.warp.number} * kLanes + lane;
  }
  // The function's own is first.
  const std::vector<LoopFrame>& FramesOf(size_t thread) const { return frames_[thread]; }
  const std::vector<std::vector<LoopFrame>>& all() const { return frames_; }
  const LoopNest& loops() const { return loops_; }
  void SetTurns(size_t thread, Valuation& at) const;
  void Skip(size_t thread, Int turns) { frames_[thread].back().turn += turns; }

  // It is told of each loop with an induction that a thread leaves.
  std::function<void(size_t thread, const LoopFrame&)> on_leaving;

 private:
  void Enter(std::vector<LoopFrame>& frames, Pc pc) const;

  const LoopNest& loops_;
  const Outline& outline_;
  std::vector<std::vector<LoopFrame>> frames_;
  uint64_t entries_ = 0;
};

// What a rehearsal does is not what the outline says. That is a limit of ours, and no fault.
[[noreturn]] void LeaveOutline(Pc pc);

}  // namespace atomcheck
