// The instructions that use an mbarrier.
#include <algorithm>

#include "src/kernel/actions.h"

namespace atomcheck {
namespace {

constexpr int kMbarrierBytes = 8;
constexpr size_t kMostPeeks = 16;
constexpr uint32_t kMostPeekIds = (1 << 28) - 1;
// The bytes of a live mbarrier have this tag, so that anything written over them ends it.
constexpr Tag kLiveMbarrier(Tag::Kind::kScheduled, false, uint64_t{1} << 40 | kNoPc);
constexpr AccessManner kUse{Effect::kRead, Channel::kMbarrier};

std::string NameOf(Turn& turn, const Pointer& pointer) {
  return "the mbarrier at " + DescribePlace(turn.run, pointer, 1);
}

void RequireShared(Turn& turn, const Pointer& pointer, int lane) {
  if (pointer.window != Window::kShared)
    turn.Misuse(OneLane(lane), "gives an mbarrier that is not in shared memory");
  RequireAligned(turn, pointer, kMbarrierBytes, lane);
}

void ReportFault(Turn& turn, const Pointer& pointer, LaneMask lanes, const Mbarrier& barrier,
                 const PairingFault& fault, bool brings_bytes) {
  using enum PairingFault::Kind;
  Findings& findings = turn.run.findings;
  const Pc other = fault.other.place;
  const std::string name = NameOf(turn, pointer), who = turn.Who(lanes);
  const std::string there = Cat("line ", findings.LineOf(other), " by ", turn.run.Who(fault.other));
  const auto add = [&](Rule rule, const std::string& message,
                       MissingOrder missing = MissingOrder::kNothingKnown) {
    if (findings.IsNew(rule, Severity::kError, turn.pc, other))
      findings.Add(rule, turn.pc, other, message).missing = missing;
  };
  switch (fault.kind) {
    case kUnseenInit:
      return add(Rule::kUninitializedRead,
                 Cat(name, " may be used by ", who, " before its init at ", there,
                     ": no barrier lies between them"),
                 turn.run.detector.ScopeBetween(fault.other, turn.Now(lanes)) == SyncScope::kCta
                     ? MissingOrder::kBlockBarrier
                     : MissingOrder::kClusterBarrier);
    case kEarlySignal:
      return add(brings_bytes ? Rule::kExpectTx : Rule::kDataRace,
                 Cat(brings_bytes ? "the bytes of " : "the arrival of ", who,
                     " may count for the wrong phase of ", name,
                     ": the phase before may still be waiting for ", there),
                 MissingOrder::kMbarrierWait);
    case kLooseRaise:
      return add(Rule::kExpectTx,
                 Cat("a phase of ", name, " may end before its count is raised at ", there,
                     ", since none of its arrivals comes after that"));
    case kStaleWait:
      return add(Rule::kDataRace, Cat("the wait of ", who, " on ", name,
                                      " may pass two phases early: the phase before the one that "
                                      "it means may still be waiting for ",
                                      there));
    case kLappedWait:
      return add(Rule::kDeadlock,
                 Cat(name, " may end its next phase here before the wait at ", there,
                     " has seen the last one, and that wait then hangs or passes late"));
    case kCountOutOfRange:
      turn.Misuse(lanes,
                  Cat("would leave ", name, " with ", barrier.pending_arrivals(), " arrivals and ",
                      barrier.expected_bytes() - barrier.landed_bytes(),
                      " bytes pending, which is out of range"),
                  other);
  }
}

void ReportFaults(Turn& turn, const Pointer& pointer, LaneMask lanes, Mbarrier& barrier,
                  bool brings_bytes = false) {
  for (const PairingFault& fault : std::exchange(barrier.faults, {}))
    ReportFault(turn, pointer, lanes, barrier, fault, brings_bytes);
}

// `done` shows that the signal has come.
void Signal(Turn& turn, const Pointer& pointer, int lane, const MbarrierChange& change,
            const Instant& done, const Clock& released) {
  Mbarrier& barrier = MbarrierAt(turn, pointer, lane);
  const Viewpoint view = turn.warp.order.ViewOf(lane);
  AccessManner use = kUse;
  if (turn.operation.As<action::TensorCommit>()) use.completion = Completion::kTensorCommit;
  ReadMemory(turn, {view, done, use}, pointer, kMbarrierBytes, nullptr);
  barrier.Signal(change, view, done, released);
  KernelObserver* const observer = turn.run.options.observer;
  if (const SharedVariable* const variable =
          observer ? turn.run.code.SharedVariableAt(pointer.address) : nullptr) {
    observer->OnMbarrierSignal(turn.executed(), *variable->declared,
                               static_cast<int64_t>(pointer.address - variable->first_byte));
  }
  turn.run.has_reused_mbarrier = turn.run.has_reused_mbarrier || barrier.phase() > 1;
  ReportFaults(turn, pointer, OneLane(lane), barrier,
               change.landed_bytes != 0 && change.arrivals == 0);
}

// Those of `lanes` that give the same address and phase as the first.
LaneMask WaitingAlike(Turn& turn, const action::MbarrierWait& wait, LaneMask lanes) {
  const auto operands = [&](int lane) {
    return std::pair(ValueOf(turn, wait.address, lane),
                     turn.Steering(wait.phase, lane, "a wait's phase"));
  };
  const auto first = operands(FirstLane(lanes));
  LaneMask alike = 0;
  for (const int lane : LanesOf(lanes)) {
    if (operands(lane) == first) alike |= OneLane(lane);
  }
  return alike;
}

void Answer(Turn& turn, LaneMask lanes, bool value, Tag tag) {
  for (const int lane : LanesOf(lanes))
    turn.warp.registers.Set(turn.operation.writes[0], lane, value, tag);
}

// A lane's own earlier instructions come first for it, whichever of the lanes it is.
Viewpoint ViewOfWaiters(Turn& turn, LaneMask lanes) {
  Viewpoint view = turn.warp.order.ViewOfAll(lanes);
  if (std::has_single_bit(lanes)) view.own_lanes = lanes;
  return view;
}

void Pass(Turn& turn, const action::MbarrierWait& wait, const Pointer& pointer, Mbarrier& barrier,
          LaneMask lanes) {
  Warp& warp = turn.warp;
  const Viewpoint view = ViewOfWaiters(turn, lanes);
  ReadMemory(turn, {view, turn.Now(lanes, Track::kExecuted), kUse}, pointer, kMbarrierBytes,
             nullptr);
  const Clock& ended = barrier.Pass(view, turn.Now(lanes, Track::kExecuted));
  if (wait.acquires) {
    warp.order.Acquire(lanes, ended);
  } else {
    warp.order.AcquireRelaxed(lanes, ended, SyncScope::kCta);
  }
  warp.lacks_tensor_fence = true;
}

// A wait that a peek could have skipped must be for the same phase, and that phase must have been
// as safe to ask for then.
void CheckAgainstPeeks(Turn& turn, Mbarrier& barrier, int64_t parity, LaneMask lanes) {
  for (const Detour& detour : turn.warp.detours) {
    if (!detour.peek || (detour.lanes & lanes) == 0) continue;
    const Peek& peek = *detour.peek;
    if (peek.barrier != &barrier || peek.parity != parity || !peek.acquires)
      turn.LearnScheduled(peek.pc);
    const Clock* const known = &peek.known;
    barrier.CheckNotStale({{&known, 1}, turn.cluster.number});
  }
}

// A wait that blocks, though its peek was in fact true, may be one that no schedule comes to.
void DoubtTruePeeks(const Turn& turn, LaneMask lanes) {
  for (const Detour& detour : turn.warp.detours) {
    if (detour.peek && detour.peek->was_true && (detour.lanes & lanes) != 0)
      turn.LearnScheduled(detour.peek->pc);
  }
}

void NotePeek(Turn& turn, const action::MbarrierWait& wait, const Mbarrier& barrier, int64_t parity,
              LaneMask lanes) {
  Warp& warp = turn.warp;
  turn.run.peeks = turn.run.peeks % kMostPeekIds + 1;
  if (warp.peeks.size() == kMostPeeks) warp.peeks.pop_front();
  warp.peeks.push_back({turn.run.peeks, turn.pc, lanes, &barrier, parity, wait.acquires,
                        warp.order.Release(lanes), barrier.HasPassed(parity)});
  Answer(turn, lanes, false, PeekTag(turn.run.peeks, 1));
}

}  // namespace

void CheckLastPhase(Run& run, const Mbarrier& barrier) {
  if (!barrier.CouldHaveEnded() || !barrier.last_with_bytes()) return;
  run.findings.Error(
      Rule::kExpectTx, barrier.last_with_bytes()->place, kNoPc,
      Cat("the schedule decides whether this mbarrier's last phase ends: it expects ",
          barrier.expected_bytes(), " bytes, and copies bring ", barrier.landed_bytes()));
}

Mbarrier& MbarrierAt(Turn& turn, const Pointer& pointer, int lane) {
  RequireShared(turn, pointer, lane);
  std::map<uint64_t, Mbarrier>& barriers = turn.cluster.ctas[pointer.cta].mbarriers;
  const auto found = barriers.find(pointer.address);
  const auto is_live = [&] {
    const Tag* const tags = turn.cluster.shared.tags() + pointer.cluster_byte();
    return std::count(tags, tags + kMbarrierBytes, kLiveMbarrier) == kMbarrierBytes;
  };
  if (found != barriers.end() && is_live()) return found->second;
  const Pc writer =
      found == barriers.end()
          ? kNoPc
          : WriterOf(turn.cluster.shared.ChunkAt(pointer.cluster_byte()), pointer.address);
  KernelFinding& finding = turn.run.findings.Add(
      Rule::kUninitializedRead, turn.pc, writer,
      Cat(NameOf(turn, pointer), " is used by ", turn.Who(OneLane(lane)),
          found == barriers.end() ? " before any mbarrier.init"
                                  : Cat(" after line ", turn.run.findings.LineOf(writer),
                                        " has invalidated or overwritten it")));
  finding.consequence = Consequence::kHang;
  if (found == barriers.end())
    finding.missing =
        pointer.cta == turn.cta.rank ? MissingOrder::kBlockBarrier : MissingOrder::kClusterBarrier;
  throw Halt{};
}

void LandBytes(Turn& turn, const Pointer& pointer, int lane, const Instant& done, int64_t bytes,
               const Clock& released) {
  Clock passed_on = turn.warp.order.Release(OneLane(lane)).ExecutionOnly();
  passed_on.Join(released);
  Signal(turn, pointer, lane, {.landed_bytes = bytes}, done, passed_on);
}

LaneMask Execute(const action::MbarrierInit& init, Turn& turn) {
  for (const int lane : LanesOf(turn.lanes)) {
    const Pointer pointer = Resolve(turn, init.address, lane);
    RequireShared(turn, pointer, lane);
    if (pointer.cta != turn.cta.rank)
      turn.Misuse(OneLane(lane), "cannot init or invalidate another CTA's mbarrier");
    if (!init.arrivals) MbarrierAt(turn, pointer, lane);
    const Data memory = UpdateMemory(turn,
                                     AccessorOf(turn, lane,
                                                {.effect = Effect::kWrite,
                                                 .channel = Channel::kMbarrier,
                                                 .invalidates = !init.arrivals}),
                                     pointer, kMbarrierBytes);
    memory.Set(
        0, init.arrivals ? kLiveMbarrier : Birthplace{Birthplace::Kind::kOperation, turn.pc}.tag(),
        kMbarrierBytes);
    if (!init.arrivals) continue;
    const int64_t arrivals =
        static_cast<uint32_t>(turn.Steering(*init.arrivals, lane, "an mbarrier's count"));
    if (arrivals < 1 || arrivals > kLargestMbarrierCount)
      turn.Misuse(OneLane(lane), Cat("gives an mbarrier the count ", arrivals,
                                     ", but it is between 1 and ", kLargestMbarrierCount));
    const auto [found, is_new] =
        turn.cta.mbarriers.try_emplace(pointer.address, turn.cluster.next_slot);
    turn.cluster.next_slot += is_new;
    CheckLastPhase(turn.run, found->second);
    found->second.Init(arrivals, turn.Now(OneLane(lane)));
    turn.run.has_mbarrier = true;
    turn.warp.has_late_init = turn.warp.has_fenced_inits;
  }
  return turn.lanes;
}

LaneMask Execute(const action::MbarrierSignal& signal, Turn& turn) {
  WarpOrder& order = turn.warp.order;
  const auto change_of = [&](int lane) {
    const auto count = [&](std::optional<Reg> reg) -> int64_t {
      return reg ? static_cast<uint32_t>(turn.Steering(*reg, lane, "an mbarrier's count")) : 0;
    };
    return MbarrierChange{count(signal.expected_bytes), 0, count(signal.landed_bytes),
                          count(signal.arrivals), signal.drops};
  };
  std::array<Pointer, kLanes> pointers;
  for (const int lane : LanesOf(turn.lanes)) pointers[lane] = Resolve(turn, signal.address, lane);
  // Lanes that arrive on one barrier release together, with the last of them, which saves most of
  // the joins.
  LaneMask unreleased = 0;
  for (const int lane : LanesOf(turn.lanes)) {
    const Mbarrier& barrier = MbarrierAt(turn, pointers[lane], lane);
    const int64_t phase = barrier.phase();
    const MbarrierChange change = change_of(lane);
    const LaneMask later = turn.lanes & ~(OneLane(lane) | (OneLane(lane) - 1));
    const bool is_followed = later != 0 && pointers[FirstLane(later)] == pointers[lane] &&
                             change.arrivals < barrier.pending_arrivals();
    unreleased |= OneLane(lane);
    Clock released;
    if (!is_followed) {
      released = signal.releases ? order.Release(unreleased)
                                 : order.ReleaseRelaxed(unreleased, SyncScope::kCta);
      unreleased = 0;
    }
    Signal(turn, pointers[lane], lane, change, turn.Now(OneLane(lane), Track::kExecuted), released);
    if (signal.must_not_complete && barrier.phase() != phase)
      turn.Misuse(OneLane(lane), "ends a phase with .noComplete");
    if (signal.arrivals) turn.warp.registers.Set(turn.operation.writes[0], lane, phase);
  }
  return turn.lanes;
}

LaneMask Execute(const action::SignalCopies& signal, Turn& turn) {
  WarpOrder& order = turn.warp.order;
  const Clock execution = order.Release(turn.lanes).ExecutionOnly();
  for (const int lane : LanesOf(turn.lanes)) {
    const Pointer pointer = Resolve(turn, signal.address, lane);
    const Instant done = turn.Now(OneLane(lane), Track::kCopies);
    Clock released = execution;
    released[Track::kCopies].Raise(done.slot + lane, done.time);
    if (signal.adds_arrival)
      Signal(turn, pointer, lane, {.added_arrivals = 1}, turn.Now(OneLane(lane), Track::kExecuted),
             {});
    // That its copies are over does not show that the arrival has come.
    Signal(turn, pointer, lane, {.arrivals = 1, .was_added = signal.adds_arrival},
           MbarrierAt(turn, pointer, lane).Completion(done), released);
  }
  return turn.lanes;
}

LaneMask Execute(const action::MbarrierWait& wait, Turn& turn) {
  const PollingLoop* const loop = turn.run.flow.LoopOf(turn.pc);
  const bool is_truthful = !loop && turn.run.lessons.scheduled.contains(turn.pc);
  LaneMask done = 0;
  for (LaneMask left = turn.lanes; left != 0;) {
    const LaneMask lanes = WaitingAlike(turn, wait, left);
    left &= ~lanes;
    const int lane = FirstLane(lanes);
    const Pointer pointer = Resolve(turn, wait.address, lane);
    Mbarrier& barrier = MbarrierAt(turn, pointer, lane);
    if (pointer.cta != turn.cta.rank) turn.Misuse(lanes, "cannot wait on another CTA's mbarrier");
    // An arrival's state is the number of its phase.
    const auto parity = static_cast<int64_t>(turn.warp.registers.Value(wait.phase, lane) & 1);
    const bool has_passed = barrier.HasPassed(parity);
    if (loop && !has_passed) {
      DoubtTruePeeks(turn, lanes);
      continue;
    }
    done |= lanes;
    if (!loop && !is_truthful) {
      barrier.CheckInit(ViewOfWaiters(turn, lanes));
      ReportFaults(turn, pointer, lanes, barrier);
      NotePeek(turn, wait, barrier, parity, lanes);
      continue;
    }
    if (has_passed) {
      CheckAgainstPeeks(turn, barrier, parity, lanes);
      Pass(turn, wait, pointer, barrier, lanes);
      ReportFaults(turn, pointer, lanes, barrier);
    }
    for (const Reg reg : loop ? std::span(loop->counters) : std::span<const Reg>()) {
      for (const int each : LanesOf(lanes))
        turn.warp.registers.Retag(reg, each, ScheduledBy(turn.pc));
    }
    Answer(turn, lanes, has_passed, loop ? Tag{} : ScheduledBy(turn.pc));
  }
  return done;
}

LaneMask Execute(const action::TensorCommit& commit, Turn& turn) {
  turn.run.findings.Assume("the arrival of a tcgen05.commit releases all that its thread has seen");
  for (const int lane : LanesOf(turn.lanes)) {
    Pointer pointer = Resolve(turn, commit.mbarrier, lane);
    const uint64_t mask =
        commit.multicast
            ? static_cast<uint16_t>(turn.Steering(*commit.multicast, lane, "a mask of CTAs"))
            : uint64_t{1} << pointer.cta;
    if (mask >> turn.run.target.cluster_ctas != 0) {
      turn.run.findings.Fault(
          Rule::kClusterRank, Consequence::kLaunchFailure, turn.pc,
          Cat("the commit goes to CTA ", BitLength(mask) - 1, ", but the cluster has ",
              Count(turn.run.target.cluster_ctas, "CTA")));
    }
    const Instant done = turn.warp.order.NowIn(turn.StreamOf(lane, ThreadStream::kTensorPipe),
                                               OneLane(lane), turn.pc);
    Clock released = turn.warp.order.Release(OneLane(lane));
    released[Track::kStreams].Raise(done.slot, done.time);
    for (const int cta : LanesOf(static_cast<LaneMask>(mask))) {
      pointer.cta = cta;
      Signal(turn, pointer, lane, {.arrivals = 1}, done, released);
    }
  }
  return turn.lanes;
}

// No block is ever cancelled in this run, which is one of the schedules.
LaneMask Execute(const action::TryCancel& cancel, Turn& turn) {
  Scratch<kChunkBytes> response{};
  response.tags.fill(ScheduledBy(turn.pc));
  for (const int lane : LanesOf(turn.lanes)) {
    Pointer to = Resolve(turn, cancel.response, lane),
            counter = Resolve(turn, cancel.mbarrier, lane);
    RequireAligned(turn, to, kChunkBytes, lane);
    for (const Cta& cta :
         cancel.is_multicast ? std::span(turn.cluster.ctas) : std::span(&turn.cta, 1)) {
      to.cta = counter.cta = cta.rank;
      const Instant done = MbarrierAt(turn, counter, lane).Completion(turn.Now(OneLane(lane)));
      WriteMemory(turn,
                  {turn.warp.order.ViewOf(lane),
                   done,
                   {Effect::kWrite, Channel::kAsync, SyncScope::kWeak, Completion::kMbarrier}},
                  to, kChunkBytes, response.data());
      LandBytes(turn, counter, lane, done, kChunkBytes);
    }
  }
  return turn.lanes;
}

LaneMask Execute(const action::QueryCancel& /*query*/, Turn& turn) {
  for (const int lane : LanesOf(turn.lanes)) {
    const Tag tag = TagOf(turn.warp.registers.LineageOf(turn.operation.reads[0], lane));
    for (const Reg reg : turn.operation.writes) turn.warp.registers.Set(reg, lane, 0, tag);
  }
  return turn.lanes;
}

}  // namespace atomcheck
