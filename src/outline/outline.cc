// Control flow: guards through branches, and loops by unrolling or by induction.
#include "src/outline/outline.h"

#include "src/base/work_limit.h"
#include "src/formula/conditions.h"
#include "src/outline/loop_exit.h"
#include "src/outline/tracer.h"

namespace atomcheck {
namespace {

// A loop that the sizes do not bear on is unrolled this far before an induction is tried.
constexpr size_t kFewTurns = 16;
// Where there is no induction: for such a loop, and for one that the sizes may end early.
constexpr size_t kMostFixedTurns = 2048, kMostOpenTurns = 32;
constexpr Int kAnyNumberOfTurns = Int{1} << 62;

// The threads that go to each place. A loop's header is among them, for those that go round again.
using Arrivals = std::map<Pc, Guards>;

void Arrive(Arrivals& arrivals, Pc pc, const Guards& guards) {
  if (!HasAny(guards)) return;
  const auto [found, is_first] = arrivals.try_emplace(pc, guards);
  if (is_first) return;
  std::vector<Formula> either = *found->second;
  for (const size_t thread : ThreadsOf(guards)) either[thread] = either[thread] + (*guards)[thread];
  found->second = GuardsOf(std::move(either));
}

Guards Without(const Guards& all, const Guards& some) {
  std::vector<Formula> rest = *all;
  for (const size_t thread : ThreadsOf(some)) rest[thread] = rest[thread] - (*some)[thread];
  return GuardsOf(std::move(rest));
}

// Gives a flag a value for as long as it lives.
class Setting {
 public:
  Setting(bool& flag, bool value) : flag_(flag), before_(std::exchange(flag, value)) {}
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;
  ~Setting() { flag_ = before_; }

 private:
  bool& flag_;
  bool before_;
};

// A register that one turn leaves for the next.
struct Carry {
  Reg reg = 0;
  Column first;
  std::optional<Helds> at_turn;  // Once it is known, as a function of the turn.
  Formula unknown;               // Until then.
};

class Walker {
 public:
  Walker(const OutlineInput& input, Outline& outline)
      : input_(input), loops_(input.loops), outline_(outline), tracer_(input, outline) {}

  void Go() { Walk(LoopNest::kNoLoop, NewPassage(nullptr), input_.code.start, tracer_.AtStart()); }

 private:
  struct Checkpoint {
    Tracer::State state;
    size_t uses, visits, comparisons, demands, inductions;
    std::set<Reg> opaque_registers;
  };
  struct Entry {
    size_t loop;
    Passage& outer;
    Guards guards;
  };

  Checkpoint Now() const {
    return {tracer_.state,
            outline_.uses.size(),
            outline_.visits.size(),
            outline_.comparisons.size(),
            outline_.demands.size(),
            outline_.inductions.size(),
            outline_.opaque_registers};
  }

  void BackTo(const Checkpoint& then) {
    tracer_.state = then.state;
    outline_.uses.resize(then.uses);
    outline_.visits.resize(then.visits);
    outline_.comparisons.resize(then.comparisons);
    outline_.demands.resize(then.demands);
    outline_.inductions.resize(then.inductions);
    outline_.opaque_registers = then.opaque_registers;
  }

  Passage& NewPassage(const Passage* outer) { return outline_.passages.emplace_back(outer); }
  Pc HeaderOf(const Entry& entry) const { return loops_[entry.loop].header; }

  // Once through the loop's own operations. It gives the ways out, and the way round.
  Arrivals Walk(size_t loop, Passage& passage, Pc start, const Guards& guards) {
    Arrivals arrivals = {{start, guards}};
    for (const Pc pc : loops_[loop].members) {
      const auto here = arrivals.extract(pc);
      if (!here) continue;
      if (IsPast(input_.deadline)) throw Unfollowed{pc, "the time limit was reached here"};
      if (loops_.LoopAround(pc) == loop) {
        Step({&passage, pc, here.mapped()}, arrivals);
        continue;
      }
      for (const auto& [next, leaving] : GoRound({loops_.LoopAround(pc), passage, here.mapped()}))
        Arrive(arrivals, next, leaving);
    }
    return arrivals;
  }

  void Step(const Site& site, Arrivals& arrivals) try {
    const Operation& operation = input_.code.operations[site.pc];
    const Site taken{site.passage, site.pc, tracer_.Guarded(site)};
    const auto* const jump = operation.As<action::Jump>();
    const bool leaves = jump || operation.As<action::Exit>() || operation.As<action::Trap>();
    Arrive(arrivals, site.pc + 1, leaves ? Without(site.guards, taken.guards) : site.guards);
    if (!HasAny(taken.guards)) return;
    if (jump) return Jump(taken, *jump, arrivals);
    if (operation.As<action::Trap>())
      outline_.demands.push_back(
          {Demand::Kind::kNoTrap, taken, std::vector<Formula>(tracer_.threads())});
    if (!leaves) tracer_.Execute(taken);
  } catch (const NoFormula&) {
    throw Unfollowed{site.pc, "too many conditions on the sizes meet here"};
  }

  void Jump(const Site& site, const action::Jump& jump, Arrivals& arrivals) {
    const std::vector<Reg>& reads = input_.code.operations[site.pc].reads;
    if (reads.empty()) return Arrive(arrivals, jump.targets[0], site.guards);
    const Column choices = tracer_.Read(reads[0], site.guards);
    std::map<Pc, std::vector<Formula>> ways;
    for (const size_t thread : ThreadsOf(site.guards)) {
      const Int choice = (*choices)[thread].value.constant().value_or(-1);
      if (choice < 0 || choice >= std::ssize(jump.targets) || (*choices)[thread].provisos)
        throw Unfollowed{site.pc, "which way it takes is not followed"};
      ways.try_emplace(jump.targets[static_cast<size_t>(choice)], tracer_.threads())
          .first->second[thread] = (*site.guards)[thread];
    }
    for (auto& [target, guards] : ways) Arrive(arrivals, target, GuardsOf(std::move(guards)));
  }

  Arrivals GoRound(const Entry& entry) {
    const Checkpoint start = Now();
    if (const auto exits = Unrolled(entry, kFewTurns, 0)) return *exits;
    BackTo(start);
    if (const auto exits = ByInduction(entry)) return *exits;
    BackTo(start);
    const Setting keeping(tracer_.keeps_old_values, true);
    try {
      if (const auto exits = Unrolled(entry, kMostFixedTurns, kMostOpenTurns)) return *exits;
    } catch (const Unfollowed&) {
      // Otherwise the formulas have only grown with each turn.
      if (IsPast(input_.deadline)) throw;
    }
    throw Unfollowed{HeaderOf(entry),
                     "no induction was found for this loop, since it does not end when a counter "
                     "that grows evenly reaches a limit"};
  }

  // A turn is open if whether it is the last depends on the sizes.
  std::optional<Arrivals> Unrolled(const Entry& entry, size_t most_turns, size_t most_open_turns) {
    std::vector<const Passage*>& turns = entry.outer.inner[entry.loop] = {};
    Arrivals exits;
    size_t open_turns = 0;
    for (Guards guards = entry.guards; turns.size() < most_turns;) {
      Passage& passage = NewPassage(&entry.outer);
      turns.push_back(&passage);
      Arrivals ways = Walk(entry.loop, passage, HeaderOf(entry), guards);
      const auto again = ways.extract(HeaderOf(entry));
      for (const auto& [next, leaving] : ways) Arrive(exits, next, leaving);
      if (!again) return exits;
      const auto is_open = [&](size_t thread) {
        return (*again.mapped())[thread] != (*guards)[thread];
      };
      open_turns += std::ranges::any_of(ThreadsOf(again.mapped()), is_open);
      if (open_turns > most_open_turns) break;
      guards = again.mapped();
    }
    return std::nullopt;
  }

  std::vector<Carry> CarriesOf(const Entry& entry) {
    std::vector<Carry> carries;
    for (const Reg reg : loops_[entry.loop].writes) {
      if (loops_.IsLive(reg, HeaderOf(entry)))
        carries.push_back({reg, tracer_.Read(reg, entry.guards)});
    }
    return carries;
  }

  // Whether it is the same in every turn of a loop whose own atoms start at `first_atom`.
  bool IsSteady(const Formula& formula, AtomId first_atom) const {
    return std::ranges::none_of(formula.all_atoms(), [&](AtomId atom) {
      return atom >= first_atom && input_.algebra[atom].is_variable();
    });
  }

  bool IsFollowed(const Formula& formula) const {
    return std::ranges::all_of(formula.atoms(), [&](AtomId atom) {
      return tracer_.tentative.contains(atom) || !outline_.opaques.contains(atom);
    });
  }

  // A carried value is known if it grows by the same in each turn, or if it is worked out anew in
  // each turn from what is known.
  std::optional<Held> Solve(const Carry& carry, const Held& next, size_t thread, AtomId turn,
                            AtomId first_atom) {
    ProvisoPool& pool = outline_.provisos;
    const Held& first = (*carry.first)[thread];
    const Formula number = input_.algebra.Of(turn), stride = next.value - carry.unknown;
    Replacement earlier(turn, number - 1);
    const auto provisos = [&] {
      return pool.Both(first.provisos,
                       pool.Where(0 < number, pool.Replaced(next.provisos, earlier)));
    };
    if (stride.Is(0) && !next.provisos) return first;
    if (input_.code.registers[carry.reg].bits > 1 && IsSteady(stride, first_atom) &&
        outline_.IsClosed(stride) && IsFollowed(first.value))
      return Held{first.value + stride * number, provisos()};
    if (!outline_.IsClosed(next.value) || !outline_.IsClosed(first.value)) return std::nullopt;
    const bool starts_alike = Replacement(turn, -1)(next.value) == first.value;
    return Held{Choose(starts_alike ? 0 : number < 1, first.value, earlier(next.value)),
                provisos()};
  }

  bool SolveCarries(std::vector<Carry>& carries, const Guards& again, AtomId turn,
                    AtomId first_atom) {
    bool has_solved = false;
    for (Carry& carry : carries) {
      if (carry.at_turn) continue;
      const Column next = tracer_.Read(carry.reg, again);
      Helds solved = *carry.first;
      const auto solves = [&](size_t thread) {
        const std::optional<Held> found = Solve(carry, (*next)[thread], thread, turn, first_atom);
        return found && (solved[thread] = *found, true);
      };
      if (!std::ranges::all_of(ThreadsOf(again), solves)) continue;
      carry.at_turn = std::move(solved);
      has_solved = true;
    }
    return has_solved;
  }

  bool FindExits(const Entry& entry, const Guards& again, AtomId first_atom, Induction& induction) {
    std::vector<LoopExit> exits(tracer_.threads());
    for (const size_t thread : ThreadsOf(entry.guards)) {
      const Formula& enters = (*entry.guards)[thread];
      const Formula condition = Given(enters, (*again)[thread]);
      const std::optional<LoopExit> exit =
          outline_.IsClosed(condition) ? FindExit(condition, induction.turn, enters) : std::nullopt;
      if (!exit || !IsSteady(exit->last_turn, first_atom) ||
          exit->last_turn.bounds().high >= kAnyNumberOfTurns)
        return false;
      exits[thread] = *exit;
    }
    for (const LoopExit& exit : exits) {
      induction.last_turn.push_back(exit.last_turn);
      induction.goes_on.push_back(exit.goes_on);
      induction.reached.push_back(exit.reached);
    }
    return true;
  }

  void ReplaceIn(Held& held, Replacement& replacement) {
    held = {replacement(held.value), outline_.provisos.Replaced(held.provisos, replacement)};
  }

  // Much more is plain once the turn has its true bounds, such as that a counter cannot wrap.
  void NarrowTurn(Induction& induction, std::vector<Carry>& carries) {
    Int most = 0;
    for (const Formula& last : induction.last_turn) most = std::max(most, last.bounds().high);
    const AtomId turn = input_.algebra.NewVariable("turn", {0, most});
    Replacement narrowed(std::exchange(induction.turn, turn), input_.algebra.Of(turn));
    for (std::vector<Formula>* formulas : {&induction.goes_on, &induction.reached})
      std::ranges::transform(*formulas, formulas->begin(), std::ref(narrowed));
    for (Carry& carry : carries) {
      for (Held& held : carry.at_turn ? std::span(*carry.at_turn) : std::span<Held>())
        ReplaceIn(held, narrowed);
    }
  }

  // Until the last time through, what is carried may yet prove to be a counter.
  Arrivals WalkAnyTurn(const Entry& entry, Passage& body, std::vector<Carry>& carries,
                       bool is_last) {
    for (Carry& carry : carries) {
      if (!carry.at_turn) {
        carry.unknown = tracer_.NewOpaque(carry.reg, {Opaque::Kind::kCarried});
        if (!is_last) tracer_.tentative.insert(*carry.unknown.atom());
        outline_.opaque_registers.insert(carry.reg);
      }
      tracer_.Overwrite(carry.reg, entry.guards,
                        carry.at_turn.value_or(Helds(tracer_.threads(), {carry.unknown})));
    }
    const Setting trial(tracer_.is_trial, tracer_.is_trial || !is_last);
    Arrivals ways = Walk(entry.loop, body, HeaderOf(entry), entry.guards);
    ways.try_emplace(HeaderOf(entry), GuardsOf(std::vector<Formula>(tracer_.threads())));
    return ways;
  }

  std::optional<Arrivals> ByInduction(const Entry& entry) try {
    const Checkpoint start = Now();
    std::vector<Carry> carries = CarriesOf(entry);
    const AtomId first_atom = input_.algebra.NewVariable("turn", {0, kAnyNumberOfTurns});
    Induction induction{first_atom, HeaderOf(entry), entry.guards};
    for (bool has_learnt = true; has_learnt; BackTo(start)) {
      const Guards again =
          WalkAnyTurn(entry, NewPassage(&entry.outer), carries, false)[HeaderOf(entry)];
      has_learnt = SolveCarries(carries, again, induction.turn, first_atom);
      if (induction.last_turn.empty() && FindExits(entry, again, first_atom, induction)) {
        NarrowTurn(induction, carries);
        has_learnt = true;
      }
    }
    if (induction.last_turn.empty()) return std::nullopt;
    Passage& body = NewPassage(&entry.outer);
    body.induction = std::move(induction);
    entry.outer.inner[entry.loop] = {&body};
    outline_.inductions.push_back(&body);
    Arrivals ways = WalkAnyTurn(entry, body, carries, true);
    CloseInduction(entry, body, carries, ways.extract(HeaderOf(entry)).mapped());
    return LeaveLoop(entry, *body.induction, start.state.registers, std::move(ways));
  } catch (const NoFormula&) {
    return std::nullopt;
  }

  void CloseInduction(const Entry& entry, Passage& body, const std::vector<Carry>& carries,
                      const Guards& again) {
    Induction& induction = *body.induction;
    const Site before{&entry.outer, HeaderOf(entry), entry.guards};
    const Site around{&body, HeaderOf(entry), again};
    Demand ends{Demand::Kind::kLoopEnds,
                {&body, HeaderOf(entry), entry.guards},
                std::vector<Formula>(tracer_.threads())};
    for (const size_t thread : ThreadsOf(entry.guards)) {
      const Formula& goes_on = induction.goes_on[thread];
      ends.holds[thread] =
          Given((*entry.guards)[thread], Choose((*again)[thread], goes_on, Not(goes_on)));
    }
    Replacement later(induction.turn, input_.algebra.Of(induction.turn) + 1);
    for (const Carry& carry : carries) {
      const Column next = tracer_.Read(carry.reg, again);
      if (!carry.at_turn) {
        outline_.opaques[*carry.unknown.atom()].inputs = {{.site = before, .values = carry.first},
                                                          {.site = around, .values = next}};
        continue;
      }
      // It was solved for a turn with wider bounds, so it is held to this one.
      for (const size_t thread : ThreadsOf(again)) {
        const Formula error =
            Given((*again)[thread], (*next)[thread].value - later((*carry.at_turn)[thread].value));
        if (!outline_.IsClosed(error)) throw NoFormula{};
        ends.holds[thread] =
            ends.holds[thread] * Choose(induction.goes_on[thread], Equal(error, 0), 1);
      }
      std::vector<Formula> strides(tracer_.threads());
      for (const size_t thread : ThreadsOf(entry.guards)) {
        const std::optional<LinearIn> linear =
            AsLinearIn((*carry.at_turn)[thread].value, induction.turn);
        strides[thread] = linear ? linear->slope : 0;
      }
      induction.strides[carry.reg] = std::move(strides);
    }
    outline_.demands.push_back(std::move(ends));
  }

  // Registers and guards become those of the last turn.
  Arrivals LeaveLoop(const Entry& entry, const Induction& induction,
                     const std::vector<Column>& registers_before, Arrivals exits) {
    std::map<Formula, Replacement, ByKey> at_last_turn;
    const auto at_end = [&](size_t thread) -> Replacement& {
      const Formula& last = induction.last_turn[thread];
      return at_last_turn.try_emplace(last, induction.turn, last).first->second;
    };
    for (const Reg reg : loops_[entry.loop].writes) {
      const auto reads_it = [&](const auto& exit) { return loops_.IsLive(reg, exit.first); };
      Helds values = *tracer_.Read(reg, entry.guards);
      tracer_.state.registers[reg] = registers_before[reg];
      if (std::ranges::none_of(exits, reads_it)) continue;
      for (const size_t thread : ThreadsOf(entry.guards)) ReplaceIn(values[thread], at_end(thread));
      tracer_.Write(reg, entry.guards, values);
    }
    for (auto& [next, guards] : exits) {
      std::vector<Formula> leaving(tracer_.threads());
      for (const size_t thread : ThreadsOf(guards)) {
        const auto leaves_there = [&](const auto& exit) { return !(*exit.second)[thread].Is(0); };
        const bool is_only_way = exits.size() == 1 && leaves_there(*exits.begin());
        leaving[thread] = is_only_way ? (*entry.guards)[thread] : at_end(thread)((*guards)[thread]);
      }
      guards = GuardsOf(std::move(leaving));
    }
    return exits;
  }

  const OutlineInput& input_;
  const LoopNest& loops_;
  Outline& outline_;
  Tracer tracer_;
};

}  // namespace

std::vector<const Induction*> InductionsAround(const Passage* passage) {
  std::vector<const Induction*> inductions;
  for (; passage; passage = passage->outer) {
    if (passage->induction) inductions.insert(inductions.begin(), &*passage->induction);
  }
  return inductions;
}

void DrawOutline(const OutlineInput& input, Outline& outline) { Walker(input, outline).Go(); }

}  // namespace atomcheck
