#include "tests/kernel/campaign/machine.h"

#include <algorithm>
#include <bit>

namespace atomcheck::drawn {

Machine::Machine(const DrawnKernel& kernel, const Script& script)
    : kernel_(kernel),
      script_(script),
      invalidates_(kernel.Uses(Op::kInvalidate)),
      step_phases_(kernel.strands(), std::vector(kernel.steps.size(), kNoPhase)),
      signal_phases_(script.signals.size(), kNoPhase) {
  for (const Step& step : kernel.steps) {
    if (IsBarrier(step.op) && step.count > 0) is_ever_counted_[step.id] = true;
    if (step.op == Op::kBarrierArrive && step.count == kernel.block_warps) lets_arrivers_go_ = true;
  }
}

State Machine::Initial() const {
  State state{.contents = InitialContents(kernel_)};
  if (kernel_.grid == Grid::kCluster) state.unstarted = kernel_.Everyone();
  return state;
}

Strands Machine::Exited(const State& state) const {
  Strands exited = 0;
  for (int strand = 0; strand < kernel_.strands(); ++strand) {
    if (HasExited(state, strand)) exited |= 1U << strand;
  }
  return exited;
}

bool Machine::IsFinished(const State& state) const { return Exited(state) == kernel_.Everyone(); }

bool Machine::HasPartnerCome(const State& state, int strand) const {
  const int partner = strand ^ 1;
  if (HasExited(state, partner)) return true;
  const Action &mine = Next(state, strand), &theirs = Next(state, partner);
  if (TakesWholeWarp(mine.step.op)) return mine.place == theirs.place;
  if (mine.step.op != theirs.step.op) return false;
  return !IsBarrier(mine.step.op) || (mine.step.id == theirs.step.id &&
                                      WarpsAt(kernel_, mine.step) == WarpsAt(kernel_, theirs.step));
}

bool Machine::SeesInit(const State& state, int strand, int mbarrier) const {
  const AccessSet& init = script_.on_cell[kFirstMbarrierCell + mbarrier];
  return (views_[state.strands[strand].view].seen & init).any();
}

bool Machine::IsDecided(const State& state, const Action& wait) const {
  return HasNote(state.passed_notes, wait.peek_note) ||
         HasNote(state.passed_notes | state.failed_notes, wait.note);
}

// It is also true where the test itself is a fault.
bool Machine::HasPhaseEnded(const State& state, int strand) const {
  const Step& wait = Next(state, strand).step;
  const int index = MbarrierOf(wait.block, wait.id);
  const MbarrierState& mbarrier = state.mbarriers[index];
  if (mbarrier.is_invalidated || !SeesInit(state, strand, index)) return true;
  return wait.op == Op::kWait ? mbarrier.phase % 2 != wait.count
                              : mbarrier.phase != state.strands[strand].token_phase;
}

bool Machine::CanStep(const State& state, int strand) const {
  const StrandState& self = state.strands[strand];
  if (HasExited(state, strand) || self.is_parked || Has(state.unstarted, strand)) return false;
  const Action& action = Next(state, strand);
  const Step& step = action.step;
  if (IsTakenTogether(step.op) && !HasPartnerCome(state, strand)) return false;
  switch (step.op) {
    case Op::kClusterWait:
      return self.cluster_waits < self.cluster_arrivals &&
             self.cluster_arrivals <= state.cluster_generation;
    case Op::kWait:
    case Op::kTokenWait:
      return IsDecided(state, action) || HasPhaseEnded(state, strand);
    case Op::kWgmmaWait:
      for (int other = 0; action.last_wgmma && Has(kWarpgroup, other); ++other) {
        if (!HasExited(state, other) && Next(state, other).place <= *action.last_wgmma)
          return false;
      }
      return true;
    case Op::kPollAtLeast:
      return state.flags[step.id].value >= step.count;
    case Op::kPollEqual:
      return state.flags[step.id].value == step.count;
    default:
      return true;
  }
}

bool Machine::HasPrivateStep(const State& state, int strand) const {
  if (!CanStep(state, strand)) return false;
  const Action& action = Next(state, strand);
  switch (action.step.op) {
    case Op::kExit:
      return !lets_arrivers_go_;
    case Op::kBarrierSync:
      return !is_ever_counted_[action.step.id];
    case Op::kPeek:
    case Op::kWait:
    case Op::kTokenWait:
      return !invalidates_ && IsDecided(state, action);
    case Op::kBarrierArrive:
    case Op::kInvalidate:
    case Op::kArrive:
    case Op::kArriveAndDrop:
    case Op::kExpect:
    case Op::kCopyArrive:
    case Op::kFlagStore:
    case Op::kFlagAdd:
    case Op::kPollAtLeast:
    case Op::kPollEqual:
      return false;
    default:
      return true;
  }
}

std::vector<Move> Machine::Moves(const State& state) const {
  std::vector<Move> moves;
  for (int strand = 0; strand < kernel_.strands(); ++strand) {
    if (!CanStep(state, strand)) continue;
    const bool is_leaders_move = strand % 2 == 1 && !HasExited(state, strand - 1) &&
                                 IsTakenTogether(Next(state, strand).step.op);
    if (!is_leaders_move) moves.push_back({Move::Kind::kStep, strand});
  }
  for (int signal = 0; signal < std::ssize(script_.signals); ++signal) {
    const std::optional<int>& after = script_.signals[signal].after;
    if (Has(state.in_flight, signal) && !(after && Has(state.in_flight, *after)))
      moves.push_back({Move::Kind::kSignal, signal});
  }
  for (int block = 0; block < kernel_.blocks(); ++block) {
    if ((state.unstarted & kernel_.OfBlock(block)) != 0)
      moves.push_back({Move::Kind::kStart, block});
  }
  return moves;
}

}  // namespace atomcheck::drawn
