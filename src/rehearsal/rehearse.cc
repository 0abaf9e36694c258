#include "src/rehearsal/rehearse.h"

#include "src/kernel/guide.h"
#include "src/rehearsal/scenery.h"

namespace atomcheck {
namespace {

class Prompter : public Guide {
 public:
  Prompter(const Script& script, const Valuation& sizes, const std::vector<Growth>& growths,
           Scenery& scenery)
      : script_(script),
        growths_(growths),
        scenery_(scenery),
        at_(sizes),
        threads_(script.loops, script.outline) {
    threads_.on_leaving = [this](size_t thread, const LoopFrame& frame) {
      const Induction& loop = *frame.passage->induction;
      if (frame.turn != at_(loop.last_turn[thread])) LeaveOutline(loop.header);
      for (Repetition& repetition : repetitions_) repetition.OnLeaving(frame);
    };
  }

  const std::deque<Repetition>& repetitions() const { return repetitions_; }

 private:
  void OnStart(Run& run) override {
    threads_.Start(run.warps_per_cta * run.target.cluster_ctas * kLanes);
    repetitions_.clear();
    for (const Growth& growth : growths_) repetitions_.emplace_back(growth, script_.outline);
  }

  void OnRound(Run& run, Cluster& cluster) override {
    const bool has_moved = std::exchange(steps_, cluster.steps) != cluster.steps;
    const auto innermost = std::ranges::max_element(repetitions_, {}, &Repetition::held_depth);
    if (has_moved || innermost == repetitions_.end() || innermost->held_depth() == 0) return;
    innermost->TakeMoment(run, cluster, threads_);
    steps_ = ++cluster.steps;
  }

  bool IsHeld(const Turn& turn) {
    bool is_held = false;
    for (const int lane : LanesOf(turn.lanes)) {
      const std::vector<LoopFrame>& frames = threads_.FramesOf(Whereabouts::ThreadOf(turn, lane));
      for (Repetition& repetition : repetitions_)
        is_held |= repetition.Holds(frames.back(), frames.size());
    }
    return is_held;
  }

  // It also leaves the thread's turns in `at_`.
  const Script::Cue* CueOf(const Turn& turn, int lane) {
    if (!cues_) return nullptr;
    const size_t thread = Whereabouts::ThreadOf(turn, lane);
    const auto cue = cues_->find(threads_.FramesOf(thread).back().passage);
    if (cue == cues_->end()) return nullptr;
    threads_.SetTurns(thread, at_);
    return &cue->second;
  }

  static bool Runs(const Turn& turn, int lane) {
    const Operation& operation = turn.operation;
    return !operation.guard || ((turn.warp.registers.Value(*operation.guard, lane) & 1) != 0) !=
                                   operation.is_guard_negated;
  }

  void Check(const Turn& turn, int lane, const Script::Expected& expected) const {
    const std::optional<Formula>& formula = expected.values[Whereabouts::ThreadOf(turn, lane)];
    RegisterFile& registers = turn.warp.registers;
    const bool is_used = expected.reg == turn.operation.guard || Runs(turn, lane);
    if (!formula || !is_used) return;
    const Int size = Int{1} << std::min(registers.info(expected.reg).bits, 64);
    if (!registers.IsPlain(expected.reg, OneLane(lane)) ||
        (at_(*formula) - registers.Value(expected.reg, lane)) % size != 0)
      LeaveOutline(turn.pc);
  }

  void Blur(Turn& turn, int lane, Reg reg) {
    if (!turn.warp.registers.IsPlain(reg, OneLane(lane))) return;
    // One formula has one value, and threads that store it to one place do not race.
    const size_t thread = Whereabouts::ThreadOf(turn, lane);
    const LoopFrame& frame = threads_.FramesOf(thread).back();
    Lineage lineage{MixHash(turn.pc, reg), Tag(Tag::Kind::kDerived, true, 0), true};
    lineage.Add({script_.roles.blurred.at({frame.passage, turn.pc}).at(reg)[thread]});
    for (const LoopFrame& around : threads_.FramesOf(thread))
      lineage.Add({static_cast<uint64_t>(around.turn)});
    turn.warp.registers.Retag(reg, lane, TagOf(lineage));
    blurred_.emplace_back(reg, lane, TagOf(lineage));
  }

  bool Before(Turn& turn) override {
    if (threads_.Follow(turn) && IsHeld(turn)) return false;
    const auto cues = script_.cues.find(turn.pc);
    cues_ = cues == script_.cues.end() ? nullptr : &cues->second;
    for (const int lane : LanesOf(cues_ ? turn.lanes : 0)) {
      const Script::Cue* const cue = CueOf(turn, lane);
      if (!cue) continue;
      for (const Script::Expected& expected : cue->checked) Check(turn, lane, expected);
      for (const Reg reg : cue->blurred) Blur(turn, lane, reg);
    }
    return true;
  }

  void After(Turn& turn) override {
    RegisterFile& registers = turn.warp.registers;
    for (const auto& [reg, lane, tag] : blurred_) {
      if (*registers.TagsOf(reg, lane) == tag && !std::ranges::contains(turn.operation.writes, reg))
        registers.MakePlain(reg, OneLane(lane));
    }
    blurred_.clear();
    if (!cues_ || !turn.operation.As<action::Compute>()) return;
    for (const int lane : LanesOf(turn.lanes)) {
      const Script::Cue* const cue = CueOf(turn, lane);
      if (!cue || !cue->opened) continue;
      if (const std::optional<Formula>& value =
              cue->opened->values[Whereabouts::ThreadOf(turn, lane)])
        registers.Set(cue->opened->reg, lane, static_cast<uint64_t>(at_(*value)));
    }
  }

  std::optional<uint64_t> Redirect(Turn& turn, const Address& address, int lane) override {
    if (const Script::Cue* const cue = CueOf(turn, lane)) {
      const auto visit = cue->by_address.find(Whereabouts::ThreadOf(turn, lane));
      if (visit != cue->by_address.end() &&
          script_.outline.visits[visit->second].base == address.base)
        return scenery_.AddressOf(visit->second, at_);
    }
    return std::nullopt;
  }

  bool Redirect(Turn& turn, TensorIssue& issue, int lane) override {
    const Script::Cue* const cue = CueOf(turn, lane);
    const size_t thread = Whereabouts::ThreadOf(turn, lane);
    if (!cue || !cue->by_map.contains(thread)) LeaveOutline(turn.pc);
    scenery_.Redirect(cue->by_map.at(thread), at_, issue);
    return true;
  }

  // Only the module's variables, and stored maps, are reached with no tensor's address.
  void OnOwnAddress(Turn& turn, uint64_t address) override {
    const auto holds_it = [&](const GlobalBuffer& buffer) {
      return address - buffer.address < static_cast<uint64_t>(buffer.size_bytes);
    };
    const auto is_map = [&](const auto& stored) {
      return holds_it(script_.launch.sample.buffers[stored.first]);
    };
    const auto* const copy = turn.operation.As<action::LaneCopy>();
    const auto* const engine = turn.operation.As<action::EngineCopy>();
    const bool reads_map =
        (engine && !engine->coords.empty()) || turn.operation.As<action::AcquireMap>();
    if (copy && !copy->to.address && std::ranges::any_of(turn.run.code.variables, holds_it)) return;
    if (reads_map && std::ranges::any_of(script_.launch.stored_maps, is_map)) return;
    throw Unfollowed{turn.pc, "its address is not one tensor's, with an offset"};
  }

  const Script& script_;
  const std::vector<Growth>& growths_;
  Scenery& scenery_;
  Valuation at_;
  Whereabouts threads_;
  uint64_t steps_ = 0;  // Of the cluster, after its last round.
  std::deque<Repetition> repetitions_;
  const std::map<const Passage*, Script::Cue>* cues_ = nullptr;  // Of the operation at hand.
  std::vector<std::tuple<Reg, int, Tag>> blurred_;
};

}  // namespace

Rehearsal Rehearse(const Script& script, const Valuation& sizes, const std::vector<Growth>& growths,
                   RunOptions options) {
  Scenery scenery(script, sizes);
  const KernelLaunch launch = scenery.Launch();
  Prompter prompter(script, sizes, growths, scenery);
  options.guide = &prompter;
  Rehearsal rehearsal{RunKernel(launch, options)};
  for (KernelFinding& finding : rehearsal.outcome.findings) finding.statement = nullptr;
  for (const Repetition& repetition : prompter.repetitions()) {
    rehearsal.periods.push_back({repetition.period(), repetition.is_shown_at_once()});
    if (repetition.unproved()) rehearsal.unproved = repetition.unproved();
  }
  return rehearsal;
}

}  // namespace atomcheck
