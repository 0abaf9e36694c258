// What each move does to the state. machine.cc says which moves there are.
#include <algorithm>
#include <bit>
#include <utility>

#include "tests/kernel/campaign/fault.h"
#include "tests/kernel/campaign/machine.h"

namespace atomcheck::drawn {
namespace {

void Require(bool holds, Harm harm) {
  if (!holds) throw Fault{harm};
}

void Pair(int& first_seen, int phase) {
  if (first_seen == kNoPhase) first_seen = phase;
  Require(first_seen == phase, Harm::kPairsDifferently);
}

void Change(MbarrierState& mbarrier, int arrivals, int slices) {
  Require(!mbarrier.is_invalidated, Harm::kMbarrierNotReady);
  Require(arrivals <= mbarrier.pending, Harm::kBarrierMisused);
  mbarrier.pending = static_cast<int16_t>(mbarrier.pending - arrivals);
  mbarrier.slices = static_cast<int16_t>(mbarrier.slices + slices);
  if (mbarrier.pending != 0 || mbarrier.slices != 0) return;
  ++mbarrier.phase;
  mbarrier.pending = mbarrier.expected;
  mbarrier.completed = mbarrier.released;
}

}  // namespace

// One step of one strand.
class Machine::Mover {
 public:
  Mover(Machine& machine, State& state, int strand)
      : machine_(machine),
        kernel_(machine.kernel_),
        script_(machine.script_),
        views_(machine.views_),
        state_(state),
        strand_(strand),
        block_(kernel_.BlockOf(strand)),
        self_(state.strands[strand]),
        action_(machine.Next(state, strand)),
        step_(action_.step) {}

  void Step() {
    if (step_.op != Op::kBarrierSync) ++self_.next;
    if (NamesMbarrier(step_) && step_.op != Op::kInit) Reach(MbarrierOf(step_.block, step_.id));
    MakeAccesses();
    views_.Add(self_.view, View{.seen = action_.completes});
    switch (step_.op) {
      case Op::kExit:
        Exit();
        break;
      case Op::kBarrierSync:
      case Op::kBarrierArrive:
        ArriveAtBarrier();
        break;
      case Op::kClusterArrive:
        ArriveInCluster();
        break;
      case Op::kClusterWait:
        ++self_.cluster_waits;
        views_.Add(self_.view, state_.cluster_completed);
        break;
      case Op::kInit:
        Mbarrier().expected = Mbarrier().pending = Short(step_.count);
        break;
      case Op::kInvalidate:
        Require(std::exchange(Mbarrier().is_invalidated, 1) == 0, Harm::kMbarrierNotReady);
        break;
      case Op::kArrive:
      case Op::kArriveAndDrop:
        Arrive();
        break;
      case Op::kExpect:
        ChangeMbarrier(0, step_.slices);
        break;
      case Op::kCopyArrive:
        ChangeMbarrier(-Lanes(), 0);
        break;
      case Op::kPeek:
      case Op::kWait:
      case Op::kTokenWait:
        Wait();
        break;
      case Op::kWgmma:
        views_.Add(state_.notes[*action_.note], View{.seen = SeenReads()});
        break;
      case Op::kWgmmaWait:
        if (action_.note) views_.Add(self_.view, state_.notes[*action_.note]);
        break;
      case Op::kTensorFree:
        ++state_.freeing_strands;
        break;
      case Op::kProxyFence:
        FenceProxies();
        break;
      case Op::kInitFence:
        FenceInits();
        break;
      case Op::kFence:
        Fence();
        break;
      case Op::kFlagStore:
      case Op::kFlagAdd:
        WriteFlag();
        break;
      case Op::kPollAtLeast:
      case Op::kPollEqual:
        ReadFlag();
        break;
      default:
        break;
    }
    for (const int signal : action_.signals) Send(signal);
  }

 private:
  static int16_t Short(int number) { return static_cast<int16_t>(number); }
  int Lanes() const { return kernel_.LanesOf(strand_); }
  const View& Seen() const { return views_[self_.view]; }
  AccessSet SeenReads() const { return Seen().seen & ~script_.writes; }
  MbarrierState& Mbarrier() { return state_.mbarriers[MbarrierOf(step_.block, step_.id)]; }
  void PairStep(int place, int phase) { Pair(machine_.step_phases_[strand_][place], phase); }

  void RequireAlive(int block) const {
    const Strands all = kernel_.OfBlock(block);
    Require(block == block_ ||
                ((state_.unstarted & all) == 0 && (machine_.Exited(state_) & all) != all),
            Harm::kBlockNotAlive);
  }
  void Reach(int mbarrier) const {
    RequireAlive(mbarrier / kMostIds);
    Require(machine_.SeesInit(state_, strand_, mbarrier), Harm::kMbarrierNotReady);
  }

  Value Stored(const std::vector<Value>& read, size_t write) const {
    if (step_.op == Op::kStore || step_.op == Op::kAsyncStore)
      return step_.count == 0 ? self_.held : Value{Value::Kind::kConstant, Short(step_.count)};
    if (read.empty() || step_.op == Op::kTensorMma) return {Value::Kind::kComputed};
    return read[write % read.size()];
  }

  // A thread's MMAs run in order, so each sees the writes of those before it.
  View ViewOfAccesses() const {
    View view = Seen();
    if (step_.op != Op::kTensorMma) return view;
    for (const Action& action : script_.strands[strand_]) {
      if (action.place < action_.place && action.step.op == Op::kTensorMma)
        view.seen.set(action.writes[0]);
    }
    return view;
  }

  // An asynchronous access begins here too: it is then in flight for whoever has not seen it end.
  void MakeAccesses() {
    if (action_.reads.empty() && action_.writes.empty()) return;
    const View view = ViewOfAccesses();
    View own;
    const auto made = [&](int access) {
      const CellAccess& made = script_.accesses[access];
      if (IsSharedCell(made.cell)) RequireAlive(OwnerOf(made.cell));
      if (IsTensorCell(made.cell)) Require(state_.freeing_strands < 2, Harm::kTensorMemoryFreed);
      own.seen[access] = made.engine == Engine::kThread;
      if (made.engine == Engine::kThread) return;
      const View before = Predecessors(script_, access, view);
      if (made.engine == Engine::kCopy) views_.Add(self_.before_copies, before);
      if (made.engine == Engine::kMma) views_.Add(self_.before_mmas, before);
    };
    std::vector<Value> read;
    for (const int access : action_.reads) {
      made(access);
      read.push_back(Read(script_, access, view, state_.contents));
    }
    for (size_t i = 0; i < action_.writes.size(); ++i) {
      made(action_.writes[i]);
      Write(script_, action_.writes[i], Stored(read, i), view, state_.contents);
    }
    views_.Add(self_.view, own);
    if (step_.op != Op::kLoad) return;
    self_.held = read[0];
    if (step_.is_crossed && self_.held.kind == Value::Kind::kLaneSlices)
      self_.held.kind = Value::Kind::kOneSlice;
  }

  // A signal releases its own operations alone, and not what their issuer has seen.
  void Send(int index) {
    const Signal& signal = script_.signals[index];
    Reach(signal.mbarrier);
    ViewId& carried = state_.carried[index];
    views_.Add(carried, View{.seen = signal.completes});
    if (signal.arrivals > 0)
      views_.Add(carried, step_.op == Op::kTensorCommit ? self_.before_mmas : self_.before_copies);
    if (step_.op == Op::kTensorCommit && script_.rules == Rules::kWithLiberties)
      views_.Add(carried, self_.view);
    for (const std::vector<int>* accesses : {&action_.reads, &action_.writes}) {
      for (const int access : *accesses) {
        if (signal.completes[access]) views_.Add(carried, Predecessors(script_, access, Seen()));
      }
    }
    state_.in_flight |= 1U << index;
  }

  ViewId Released(Scope scope) const {
    return step_.is_relaxed ? self_.before_fence[std::to_underlying(scope)] : self_.view;
  }
  void Acquire(ViewId view, Scope scope) {
    views_.Add(step_.is_relaxed ? self_.after_fence[std::to_underlying(scope)] : self_.view, view);
  }

  void ChangeMbarrier(int arrivals, int slices) {
    PairStep(action_.place, Mbarrier().phase);
    Change(Mbarrier(), arrivals, slices);
  }

  void Arrive() {
    const int arrivals = step_.count * Lanes();
    MbarrierState& mbarrier = Mbarrier();
    if (step_.op == Op::kArrive) self_.token_phase = mbarrier.phase;
    if (step_.op == Op::kArriveAndDrop) mbarrier.expected = Short(mbarrier.expected - arrivals);
    views_.Add(mbarrier.released, Released(step_.block == block_ ? Scope::kBlock : Scope::kGrid));
    // The bytes are expected first, and that alone may end a phase whose arrivals are all in.
    Require(mbarrier.pending > 0, Harm::kBarrierMisused);
    ChangeMbarrier(arrivals, step_.slices);
  }

  // Of two strands that take a wait together, the first to get there decides for both.
  void Wait() {
    if (HasNote(state_.passed_notes, action_.peek_note)) return;
    const int note = *action_.note;
    Require(!Mbarrier().is_invalidated, Harm::kMbarrierNotReady);
    if (!machine_.IsDecided(state_, action_)) {
      Reach(MbarrierOf(step_.block, step_.id));
      const MbarrierState& mbarrier = Mbarrier();
      const bool is_peek = step_.op == Op::kPeek;
      if (is_peek && mbarrier.phase % 2 == step_.count) {
        state_.failed_notes |= uint64_t{1} << note;
        return;
      }
      if (step_.op == Op::kTokenWait)
        Require(mbarrier.phase == self_.token_phase + 1, Harm::kBarrierMisused);
      PairStep(is_peek ? static_cast<int>(WaitAfter(kernel_, action_.place)) : action_.place,
               mbarrier.phase);
      state_.passed_notes |= uint64_t{1} << note;
      state_.notes[note] = mbarrier.completed;
    }
    Acquire(state_.notes[note], Scope::kBlock);
  }

  // The warp arrives with the last of its strands.
  void ArriveAtBarrier() {
    BarrierState& barrier = state_.barriers[MbarrierOf(block_, step_.id)];
    const int warps = WarpsAt(kernel_, step_);
    Require(barrier.arrived == 0 || barrier.warps == warps, Harm::kBarrierMisused);
    Require(!Has(barrier.arrived, strand_), Harm::kBarrierMisused);
    PairStep(action_.place, barrier.generation);
    barrier.arrived = Short(barrier.arrived | 1 << strand_);
    barrier.warps = Short(warps);
    views_.Add(barrier.released, self_.view);
    self_.is_parked = step_.op == Op::kBarrierSync ? 1 : 0;
    const int partner = strand_ ^ 1;
    if (Has(barrier.arrived, partner) || machine_.HasExited(state_, partner)) Settle(step_.id);
  }

  // Only a barrier that is for all threads does without those that have exited.
  void Settle(int id) {
    BarrierState& barrier = state_.barriers[MbarrierOf(block_, id)];
    const Strands all = kernel_.OfBlock(block_);
    const Strands living = WholeWarps(all & ~machine_.Exited(state_));
    const Strands arrived = WholeWarps(barrier.arrived);
    const bool is_complete = std::popcount(arrived) == 2 * barrier.warps ||
                             (barrier.warps == kernel_.block_warps && (living & ~arrived) == 0);
    if (arrived == 0 || !is_complete) return;
    for (int strand = 0; strand < kernel_.strands(); ++strand) {
      StrandState& other = state_.strands[strand];
      if (!Has(all, strand) || !other.is_parked || machine_.Next(state_, strand).step.id != id)
        continue;
      views_.Add(other.view, barrier.released);
      other.is_parked = 0;
      ++other.next;
    }
    // Warps that meet only themselves may do so in any order.
    barrier = {.generation = Short(barrier.generation + (barrier.warps > 1 ? 1 : 0))};
  }

  void ArriveInCluster() {
    Require(self_.cluster_arrivals++ == self_.cluster_waits, Harm::kBarrierMisused);
    views_.Add(state_.cluster_released, Released(Scope::kGrid));
    if (script_.rules == Rules::kWithLiberties && self_.has_fenced_inits) FenceInits();
    views_.Add(state_.cluster_released, self_.fenced_inits);
    SettleCluster();
  }

  void SettleCluster() {
    bool has_arrivals = false;
    for (int strand = 0; strand < kernel_.strands(); ++strand) {
      const bool has_arrived = state_.strands[strand].cluster_arrivals > state_.cluster_generation;
      if (!has_arrived && !machine_.HasExited(state_, strand)) return;
      has_arrivals = has_arrivals || has_arrived;
    }
    if (!has_arrivals) return;
    ++state_.cluster_generation;
    state_.cluster_completed = state_.cluster_released;
  }

  // To exit releases nothing.
  void Exit() {
    for (int id = 0; id < kMostIds; ++id) Settle(id);
    SettleCluster();
    const Strands all = kernel_.OfBlock(block_);
    if ((machine_.Exited(state_) & all) != all) return;
    AccessSet unfinished = state_.contents.begun;
    for (int strand = 0; strand < kernel_.strands(); ++strand) {
      if (Has(all, strand)) unfinished &= ~views_[state_.strands[strand].view].seen;
    }
    for (size_t i = 0; i < script_.accesses.size(); ++i) {
      const CellAccess& access = script_.accesses[i];
      if (!unfinished[i] || !IsSharedCell(access.cell) || OwnerOf(access.cell) != block_) continue;
      const bool may_leave =
          script_.rules == Rules::kWithLiberties && kernel_.Uses(Op::kTensorFree);
      const bool is_being_sent = access.engine == Engine::kBulk && !access.writes && !may_leave;
      Require(access.block == block_ && !is_being_sent, Harm::kBlockNotAlive);
    }
  }

  bool IsFenced(int cell) const {
    switch (step_.space) {
      case FencedSpace::kAll:
        return true;
      case FencedSpace::kOwnShared:
        return IsSharedCell(cell) && OwnerOf(cell) == block_;
      case FencedSpace::kClusterShared:
        return IsSharedCell(cell);
      case FencedSpace::kGlobal:
        return IsGlobalCell(cell);
    }
    return false;
  }

  void FenceProxies() {
    AccessSet named;
    for (int cell = 0; cell < kFirstTensorCell; ++cell) {
      if (IsFenced(cell)) named |= script_.on_cell[cell];
    }
    views_.Add(self_.view, View{.fenced = Seen().seen & named});
  }

  void FenceInits() {
    self_.has_fenced_inits = 1;
    View inits;
    for (const Action& action : script_.strands[strand_]) {
      if (action.place < action_.place && action.step.op == Op::kInit)
        inits.seen.set(action.writes[0]);
    }
    views_.Add(self_.fenced_inits, inits);
  }

  void Fence() {
    const int scopes = std::to_underlying(step_.scope) + 1;
    for (int scope = 0; scope < scopes; ++scope) views_.Add(self_.view, self_.after_fence[scope]);
    std::fill_n(self_.before_fence.begin(), scopes, self_.view);
  }

  // An addition carries on what earlier writes released. Another thread's store ends that.
  void WriteFlag() {
    FlagState& flag = state_.flags[step_.id];
    const bool adds = step_.op == Op::kFlagAdd;
    if (!adds && flag.last_writer != strand_) flag = {};
    flag.value = Short(step_.count + (adds ? flag.value : 0));
    flag.last_writer = Short(strand_);
    views_.Add(flag.to_block[block_], Released(Scope::kBlock));
    if (step_.scope == Scope::kGrid) views_.Add(flag.to_grid, Released(Scope::kGrid));
  }

  void ReadFlag() {
    const FlagState& flag = state_.flags[step_.id];
    Acquire(flag.to_block[block_], Scope::kBlock);
    if (step_.scope == Scope::kGrid) Acquire(flag.to_grid, Scope::kGrid);
  }

  Machine& machine_;
  const DrawnKernel& kernel_;
  const Script& script_;
  Views& views_;
  State& state_;
  int strand_, block_;
  StrandState& self_;
  const Action& action_;
  const drawn::Step& step_;
};

void Machine::Make(Move move, State& state) {
  switch (move.kind) {
    case Move::Kind::kStart:
      state.unstarted &= ~kernel_.OfBlock(move.index);
      break;
    case Move::Kind::kSignal: {
      const Signal& signal = script_.signals[move.index];
      state.in_flight &= ~(1U << move.index);
      const int owner = signal.mbarrier / kMostIds;
      Require(owner == signal.issuer_block || (kernel_.OfBlock(owner) & ~Exited(state)) != 0,
              Harm::kBlockNotAlive);
      MbarrierState& mbarrier = state.mbarriers[signal.mbarrier];
      const bool may_be_lost = signal.is_commit && script_.rules == Rules::kWithLiberties;
      if (may_be_lost && mbarrier.is_invalidated) break;
      Pair(signal_phases_[move.index], mbarrier.phase);
      views_.Add(mbarrier.released, std::exchange(state.carried[move.index], 0));
      Change(mbarrier, signal.arrivals, -signal.slices);
      break;
    }
    case Move::Kind::kStep: {
      const int strand = move.index, partner = strand ^ 1;
      const Op op = Next(state, strand).step.op;
      const bool has_partner = IsTakenTogether(op) && !HasExited(state, partner);
      if (has_partner && op == Op::kWarpSync) {
        views_.Add(state.strands[strand].view, state.strands[partner].view);
        state.strands[partner].view = state.strands[strand].view;
      }
      Mover(*this, state, strand).Step();
      if (has_partner) Mover(*this, state, partner).Step();
      break;
    }
  }
}

}  // namespace atomcheck::drawn
