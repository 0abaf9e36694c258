// Control flow. A warp's lanes part into paths at a branch, and meet again where its ways join.
#include <algorithm>

#include "src/base/work_limit.h"
#include "src/kernel/actions.h"
#include "src/kernel/guide.h"
#include "src/kernel/steps.h"

namespace atomcheck {
namespace {

constexpr int kTurnsOfLoopsAtOnce = 256;
constexpr int64_t kMostIdleTurns = int64_t{1} << 21;
constexpr Time kLatestTime = INT32_MAX - (1 << 24);

Data PassedData(Warp& warp, const action::Passed& passed, int lane, int64_t local_bytes) {
  if (passed.reg) {
    warp.registers.TagsOf(*passed.reg);
    return Data{warp.registers.bytes(), warp.registers.tags()} +
           warp.registers.ByteOf(*passed.reg, lane);
  }
  return Data{warp.local_bytes.data(), warp.local_tags.data()} +
         (lane * local_bytes + passed.address - kFirstLocalAddress);
}

void Pass(Turn& turn, LaneMask lanes, const std::vector<action::Passed>& from,
          const std::vector<action::Passed>& to) {
  if (from.size() != to.size())
    throw InputError("the call does not fit its function's parameters and results",
                     turn.operation.text->location);
  const int64_t local_bytes = turn.run.code.local_bytes;
  for (size_t i = 0; i < from.size(); ++i) {
    if (!from[i].reg && from[i].address < kFirstLocalAddress)
      turn.run.findings.GiveUp(turn.pc,
                               "a call that passes on a kernel's own parameter is not followed");
    for (const int lane : LanesOf(lanes))
      PassedData(turn.warp, to[i], lane, local_bytes)
          .CopyFrom(PassedData(turn.warp, from[i], lane, local_bytes),
                    std::min(from[i].size_bytes, to[i].size_bytes));
    if (to[i].reg) turn.warp.registers.NoteTags(*to[i].reg, lanes);
  }
}

const FunctionCode& FunctionAround(const Code& code, Pc pc) {
  return **std::ranges::find_if(code.functions, [&](const std::optional<FunctionCode>& function) {
    return function && function->first <= pc && pc < function->end;
  });
}

class PathRunner {
 public:
  PathRunner(Run& run, Cluster& cluster, Warp& warp, Path& path)
      : run_(run),
        cluster_(cluster),
        cta_(cluster.ctas[warp.number / run.warps_per_cta]),
        warp_(warp),
        path_(path) {}

  void Go() {
    while (path_.lanes != 0 && turns_of_loops_ < kTurnsOfLoopsAtOnce && HasMet() && Step())
      ++cluster_.steps;
  }

 private:
  bool HasMet() {
    while (!path_.meetings.empty() && path_.meetings.back().pc == path_.pc) {
      Absorb();
      if (path_.meetings.empty() || path_.meetings.back().pc != path_.pc) break;
      if ((path_.meetings.back().lanes & warp_.live & ~path_.lanes) != 0) return false;
      path_.meetings.pop_back();
    }
    return true;
  }

  // Takes in the other paths that are at the same place.
  void Absorb() {
    for (Path& other : warp_.paths) {
      if (&other == &path_ || other.lanes == 0 || other.pc != path_.pc ||
          other.calls != path_.calls)
        continue;
      path_.lanes |= std::exchange(other.lanes, 0);
      path_.meetings.erase(std::ranges::mismatch(path_.meetings, other.meetings).in1,
                           path_.meetings.end());
    }
  }

  // `lanes` go on at `pc`, as a path of their own unless they are all.
  Path& Part(LaneMask lanes, Pc pc, std::optional<Pc> join) {
    if (lanes == path_.lanes) {
      path_.pc = pc;
      return path_;
    }
    if (join && (path_.meetings.empty() || path_.meetings.back().pc != *join))
      path_.meetings.push_back({*join, path_.lanes});
    path_.lanes &= ~lanes;
    return warp_.paths.emplace_back(lanes, pc, path_.calls, path_.meetings);
  }

  // False if the path must wait.
  bool Step() {
    const Operation& operation = run_.code.operations[path_.pc];
    if (operation.gathering != Gathering::kNone && path_.lanes != warp_.live) Absorb();
    Turn turn{run_, cluster_, cta_, warp_, operation, path_.pc, path_.lanes};
    if (!warp_.detours.empty()) EndDetours(turn);
    Guide* const guide = run_.options.guide;
    if (!guide) return Try(turn);
    if (!guide->Before(turn)) return false;
    const bool has_moved = Try(turn);
    guide->After(turn);
    return has_moved;
  }

  bool Try(Turn& turn) {
    const Operation& operation = turn.operation;
    if (operation.guard && operation.IsPure() && !operation.As<action::Jump>() &&
        IsGuardOpaque(turn))
      return ComputeEitherWay(turn);
    if (operation.guard) turn.lanes = Guarded(turn);
    if (turn.lanes == 0) {
      ++path_.pc;
      return true;
    }
    return std::visit([&](const auto& action) { return Act(action, turn); }, operation.action);
  }

  bool IsGuardOpaque(const Turn& turn) const {
    return !warp_.registers.IsPlain(*turn.operation.guard, turn.lanes);
  }

  LaneMask TrueLanes(const Operation& operation, LaneMask lanes) const {
    LaneMask is_set = 0;
    for (int lane = 0; lane < kLanes; ++lane)
      is_set |= static_cast<LaneMask>(warp_.registers.Value(*operation.guard, lane) & 1) << lane;
    return lanes & (operation.is_guard_negated ? ~is_set : is_set);
  }

  LaneMask Guarded(Turn& turn) const {
    if (IsGuardOpaque(turn)) {
      const Reg guard = *turn.operation.guard;
      const bool is_branch = turn.operation.As<action::Jump>() != nullptr;
      for (const int lane : LanesOf(turn.lanes & ~(is_branch ? StartDetours(turn, guard) : 0)))
        turn.Steering(guard, lane, is_branch ? "a branch" : "a predicate");
    }
    return TrueLanes(turn.operation, turn.lanes);
  }

  // The result is a mix of the guard, the operands and what the registers held.
  bool ComputeEitherWay(Turn& turn) {
    const Operation& operation = turn.operation;
    std::array<Lineage, kLanes> mixes;
    LaneMask opaque = 0;
    for (const int lane : LanesOf(turn.lanes)) {
      mixes[lane] = warp_.registers.LineageOf(*operation.guard, lane);
      if (mixes[lane].is_unknown || mixes[lane].is_passed_on()) opaque |= OneLane(lane);
      mixes[lane].Add({turn.pc});
      for (const std::vector<Reg>* registers : {&operation.reads, &operation.writes}) {
        for (const Reg reg : *registers) mixes[lane].Add(warp_.registers.LineageOf(reg, lane));
      }
    }
    if (opaque != 0) CheckOperandsNotHeld(turn);
    turn.lanes = TrueLanes(operation, turn.lanes);
    if (const auto* const compute = operation.As<action::Compute>(); compute && turn.lanes != 0)
      Execute(*compute, turn);
    if (const auto* const repack = operation.As<action::Repack>()) Execute(*repack, turn);
    if (const auto* const cast = operation.As<action::CastAddress>()) Execute(*cast, turn);
    for (const int lane : LanesOf(opaque)) {
      for (const Reg reg : operation.writes) {
        mixes[lane].Add({});
        warp_.registers.Retag(reg, lane, TagOf(mixes[lane]));
      }
    }
    ++path_.pc;
    return true;
  }

  // Those of the turn's lanes for whom all that must come have come.
  LaneMask Gathered(Turn& turn) const {
    const Gathering gathering = turn.operation.gathering;
    if (gathering == Gathering::kNone) return turn.lanes;
    if (gathering != Gathering::kMask) {
      if (turn.lanes != warp_.live) return 0;
      if (gathering == Gathering::kWholeWarp && turn.lanes != kAllLanes)
        turn.Misuse(turn.lanes, "cannot run this without the rest of the warp's 32 lanes");
      return turn.lanes;
    }
    LaneMask ready = 0;
    for (LaneMask left = turn.lanes; left != 0;) {
      const LaneMask group = FirstMaskGroup(turn, left);
      if ((warp_.registers.Value(turn.operation.mask, FirstLane(group)) & warp_.live) == group)
        ready |= group;
      left &= ~group;
    }
    return ready;
  }

  void CheckOperandsNotHeld(Turn& turn) const {
    for (const Reg reg : turn.operation.reads) CheckNotHeld(turn, reg, Effect::kRead);
    for (const Reg reg : turn.operation.writes) CheckNotHeld(turn, reg, Effect::kWrite);
  }

  bool Act(const action::Compute& compute, Turn& turn) {
    Execute(compute, turn);
    ++path_.pc;
    return true;
  }

  template <typename Action>
  bool Act(const Action& action, Turn& turn) {
    const LaneMask wanting = turn.lanes;
    turn.lanes = Gathered(turn);
    LaneMask done = 0;
    if (turn.lanes != 0) {
      constexpr bool kIsWgmma = std::is_same_v<Action, action::WarpgroupMma>;
      if (!kIsWgmma && warp_.wgmmas_done_at < warp_.wgmmas_issued_at) CheckOperandsNotHeld(turn);
      warp_.order.Tick();
      done = Execute(action, turn);
      run_.detector.clashes.clear();
      if (done != 0 && !kIsWgmma) NoteDone(turn, done);
      if (done != 0 && run_.tells_steps) TellStep(turn);
    }
    const LaneMask going_on = path_.lanes & ~(wanting & ~done);
    if (going_on == 0) return false;
    // As on a GPU, the other waiters mostly get to see a phase before the next one ends.
    if (std::is_same_v<Action, action::MbarrierWait>) turns_of_loops_ = kTurnsOfLoopsAtOnce;
    Part(going_on, turn.pc + 1, turn.pc + 1);
    return true;
  }

  void NoteDone(const Turn& turn, LaneMask done) {
    NoteReadsOfAccumulators(turn);
    for (const Reg reg : turn.operation.writes)
      warp_.registers.use(reg) = {turn.pc, warp_.order.now()};
    if (turn.operation.IsPure()) return;
    warp_.idle_turns = 0;
    const bool has_polled =
        turn.operation.As<action::LaneCopy>() && warp_.cursors[FirstLane(done)].pc == turn.pc;
    warp_.busy = has_polled ? warp_.busy & ~done : warp_.busy | done;
  }

  bool Act(const action::Idle& /*idle*/, Turn& /*turn*/) {
    ++path_.pc;
    return true;
  }

  [[noreturn]] bool Act(const action::Unrecognized& unknown, Turn& turn) {
    run_.findings.GiveUp(turn.pc, Cat('`', turn.operation.text->mnemonic, "` is not known",
                                      unknown.reason.empty() ? "" : ": " + unknown.reason));
  }

  void NoteLoop(const Turn& turn) {
    ++turns_of_loops_;
    if (++warp_.idle_turns > kMostIdleTurns)
      run_.findings.GiveUp(
          turn.pc, Cat("this loop may be endless: for ", turn.Who(turn.lanes), " it has turned ",
                       kMostIdleTurns, " times and touched no memory"));
  }

  // Those of `lanes` that hold the same as the first.
  static LaneMask Alike(Turn& turn, Reg reg, LaneMask lanes, const char* use) {
    LaneMask alike = 0;
    for (const int lane : LanesOf(lanes)) {
      if (turn.Steering(reg, lane, use) == turn.warp.registers.Value(reg, FirstLane(lanes)))
        alike |= OneLane(lane);
    }
    return alike;
  }

  bool Act(const action::Jump& jump, Turn& turn) {
    const LaneMask staying = path_.lanes & ~turn.lanes;
    for (LaneMask left = turn.lanes; left != 0;) {
      const bool chooses = !turn.operation.reads.empty();
      const LaneMask lanes =
          chooses ? Alike(turn, turn.operation.reads[0], left, "a branch") : left;
      const uint64_t choice =
          chooses ? warp_.registers.Value(turn.operation.reads[0], FirstLane(lanes)) : 0;
      if (choice >= jump.targets.size())
        turn.Misuse(lanes, Cat("would take way ", choice, " of ", jump.targets.size()));
      if (jump.targets[choice] <= turn.pc) NoteLoop(turn);
      std::optional<Pc> join = lanes == path_.lanes ? std::nullopt : run_.flow.JoinOf(turn.pc);
      if (!join && !path_.calls.empty()) join = path_.calls.back() + 1;
      Part(lanes, jump.targets[choice], join);
      left &= ~lanes;
    }
    if (staying != 0) ++path_.pc;
    return true;
  }

  bool Act(const action::Call& call, Turn& turn) {
    warp_.busy |= turn.lanes;
    const LaneMask staying = path_.lanes & ~turn.lanes;
    for (LaneMask left = turn.lanes; left != 0;) {
      const LaneMask lanes = Alike(turn, call.function, left, "a call");
      const uint64_t index =
          warp_.registers.Value(call.function, FirstLane(lanes)) - kFirstFunctionAddress;
      if (index >= run_.code.functions.size())
        turn.Misuse(lanes, "would call an address that is no function's");
      const std::optional<FunctionCode>& callee = run_.code.functions[index];
      if (!callee)
        run_.findings.GiveUp(
            turn.pc, Cat("the module does not define ", run_.launch.module->functions[index].name));
      const auto is_in_callee = [&](Pc pc) { return callee->first <= pc && pc < callee->end; };
      if (is_in_callee(turn.pc) || std::ranges::any_of(path_.calls, is_in_callee))
        run_.findings.GiveUp(turn.pc, "recursion is not followed");
      Pass(turn, lanes, call.arguments, callee->parameters);
      Part(lanes, callee->first, turn.pc + 1).calls.push_back(turn.pc);
      left &= ~lanes;
    }
    if (staying != 0) ++path_.pc;
    return true;
  }

  bool Act(const action::Return& /*action*/, Turn& turn) {
    const bool some_stay = path_.lanes != turn.lanes;
    const Pc call = path_.calls.back();
    const std::vector<action::Passed>& results =
        run_.code.operations[call].As<action::Call>()->results;
    if (!results.empty())
      Pass(turn, turn.lanes, FunctionAround(run_.code, turn.pc).results, results);
    Part(turn.lanes, call + 1, call + 1).calls.pop_back();
    if (some_stay) ++path_.pc;
    return true;
  }

  bool Act(const action::Exit& /*exit*/, Turn& turn) {
    if (!cta_.visits.empty() || cluster_.ctas.size() > 1)
      cta_.at_exit.Join(warp_.order.Release(turn.lanes));
    warp_.executed_at_exit.Join(warp_.order.ReleaseExecution(turn.lanes));
    warp_.exit = turn.Now(turn.lanes, Track::kExecuted);
    cta_.last_exit = turn.pc;
    warp_.live &= ~turn.lanes;
    path_.lanes &= ~turn.lanes;
    ++path_.pc;
    if (warp_.live == 0) cta_.spare_registers += warp_.register_quota;
    return true;
  }

  Run& run_;
  Cluster& cluster_;
  Cta& cta_;
  Warp& warp_;
  Path& path_;
  int turns_of_loops_ = 0;
};

}  // namespace

LaneMask FirstMaskGroup(Turn& turn, LaneMask lanes) {
  const auto mask = static_cast<LaneMask>(
      turn.Steering(turn.operation.mask, FirstLane(lanes), "a mask of lanes"));
  LaneMask group = 0;
  for (const int lane : LanesOf(lanes)) {
    if (static_cast<LaneMask>(turn.Steering(turn.operation.mask, lane, "a mask of lanes")) == mask)
      group |= OneLane(lane);
  }
  if ((group & ~mask) != 0)
    turn.Misuse(group & ~mask, Cat("must be in the mask, which is 0x", Hex(mask, 8)));
  return group;
}

void RunWarp(Run& run, Cluster& cluster, Warp& warp) {
  // Paths that part here are run in the same pass, but only so many, since others need their turn.
  for (size_t i = 0; i < warp.paths.size() && i < size_t{4} * kLanes; ++i)
    PathRunner(run, cluster, warp, warp.paths[i]).Go();
  std::erase_if(warp.paths, [](const Path& path) { return path.lanes == 0; });
  if (warp.paths.empty()) return;
  if (warp.order.now() > kLatestTime)
    run.findings.GiveUp(warp.paths[0].pc, "a warp has made more than the limit of 2^31 accesses");
  if (IsPast(run.options.deadline.value_or(Deadline::max())))
    run.findings.GiveUp(warp.paths[0].pc, "the time limit was reached here");
}

bool GiveUpMeetings(Cluster& cluster) {
  bool has_any = false;
  for (Warp& warp : cluster.warps) {
    for (Path& path : warp.paths) {
      if (path.meetings.empty() || path.meetings.back().pc != path.pc) continue;
      path.meetings.pop_back();
      has_any = true;
    }
  }
  return has_any;
}

}  // namespace atomcheck
