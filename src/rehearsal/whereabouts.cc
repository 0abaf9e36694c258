#include "src/rehearsal/whereabouts.h"

namespace atomcheck {

void LeaveOutline(Pc pc) {
  throw Unfollowed{pc, "with every mask open, a run does not go here as its formulas say"};
}

void Whereabouts::Start(size_t threads) {
  frames_.assign(threads, {{.passage = &outline_.passages.front(), .is_past_header = true}});
}

// Finds the passage of the innermost frame's turn.
void Whereabouts::Enter(std::vector<LoopFrame>& frames, Pc pc) const {
  LoopFrame& frame = frames.back();
  const std::map<size_t, std::vector<const Passage*>>& inner = frames.end()[-2].passage->inner;
  const auto turns = inner.find(frame.loop);
  if (turns == inner.end()) LeaveOutline(pc);
  const Int number = turns->second[0]->induction ? 0 : frame.turn;
  if (number >= std::ssize(turns->second)) LeaveOutline(pc);
  frame.passage = turns->second[static_cast<size_t>(number)];
}

bool Whereabouts::Follow(const Turn& turn) {
  const size_t loop = loops_.LoopAround(turn.pc);
  const bool is_header = loop != LoopNest::kNoLoop && loops_[loop].header == turn.pc;

  for (const int lane : LanesOf(turn.lanes)) {
    const size_t thread = ThreadOf(turn, lane);
    std::vector<LoopFrame>& frames = frames_[thread];
    while (frames.back().loop != loop && !loops_.Holds(frames.back().loop, turn.pc)) {
      if (frames.back().passage->induction && on_leaving) on_leaving(thread, frames.back());
      frames.pop_back();
    }
    LoopFrame& frame = frames.back();
    if (frame.loop != loop) {
      frame.is_past_header = true;
      frames.push_back({.loop = loop, .entry = ++entries_});
      Enter(frames, turn.pc);
    } else if (std::exchange(frame.is_past_header, !is_header) && is_header) {
      ++frame.turn;
      Enter(frames, turn.pc);
    }
  }
  return is_header;
}

void Whereabouts::SetTurns(size_t thread, Valuation& at) const {
  for (const LoopFrame& frame : frames_[thread]) {
    if (frame.passage->induction) at.Set(frame.passage->induction->turn, frame.turn);
  }
}

}  // namespace atomcheck
