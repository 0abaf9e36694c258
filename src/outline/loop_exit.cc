#include "src/outline/loop_exit.h"

#include "src/formula/conditions.h"
#include "src/formula/division.h"
#include "src/formula/substitution.h"

namespace atomcheck {
namespace {

// The loop goes on while this is negative.
std::optional<Formula> GapOf(const Formula& condition, AtomId id, AtomId turn) {
  const FormulaAtom& comparison = condition.algebra()[id];
  const Formula below = comparison.first - comparison.second;
  const std::optional<LinearIn> linear = AsLinearIn(below, turn);
  if (!linear) return std::nullopt;
  const Bounds slope = linear->slope.bounds();
  const Formula holds = below < 0, holds_next = below < 1, held_before = below < -1;
  if (slope.low > 0 && (Implies(condition, holds) || Implies(condition, Not(holds_next - holds))))
    return below;
  if (slope.high < 0 &&
      (Implies(condition, Not(holds)) || Implies(condition, Not(holds - held_before))))
    return -below - 1;
  return std::nullopt;
}

// A comparison with no turn in it that chooses between two limits, as a minimum does.
std::optional<AtomId> SteadyChoiceIn(const Formula& condition, AtomId turn) {
  for (const AtomId id : ConditionsIn(condition)) {
    if (!condition.algebra()[id].first.Mentions(turn) && !Cofactor(condition, id, true).Is(0) &&
        !Cofactor(condition, id, false).Is(0))
      return id;
  }
  return std::nullopt;
}

}  // namespace

std::optional<LoopExit> FindExit(const Formula& condition, AtomId turn, const Formula& enters) {
  if (condition.Is(0)) return LoopExit{0, 0, 1};
  if (condition.constant()) return std::nullopt;
  Algebra& algebra = condition.algebra();
  if (const std::optional<AtomId> choice = SteadyChoiceIn(condition, turn)) {
    const Formula holds = algebra.Of(*choice);
    const auto yes = FindExit(Cofactor(condition, *choice, true), turn, enters * holds);
    const auto no = FindExit(Cofactor(condition, *choice, false), turn, enters * Not(holds));
    if (!yes || !no) return std::nullopt;
    return LoopExit{Choose(holds, yes->last_turn, no->last_turn),
                    Choose(holds, yes->goes_on, no->goes_on),
                    Choose(holds, yes->reached, no->reached)};
  }
  Replacement before_first(turn, -1), earlier(turn, algebra.Of(turn) - 1);
  std::optional<Formula> last_turn;
  Formula goes_on = 1, always = condition;
  for (const AtomId id : ConditionsIn(condition)) {
    if (!algebra[id].first.Mentions(turn)) continue;
    const std::optional<Formula> gap = GapOf(condition, id, turn);
    if (!gap) continue;
    const auto [slope, first] = AsLinearIn(*gap, turn).value();
    const Formula turns = FloorQuotient(slope - 1 - first, slope);
    const Formula own = Implies(enters, before_first(*gap) < 0) ? turns : (first < 0) * turns;
    last_turn = last_turn ? Least(*last_turn, own) : own;
    goes_on = goes_on * (*gap < 0);
    always = Given(*gap < 0, always);
  }
  if (!last_turn || always.Mentions(turn)) return std::nullopt;
  goes_on = goes_on * always;
  const bool first_is_as_others = Implies(enters, before_first(goes_on));
  return LoopExit{Given(enters, always * *last_turn), goes_on,
                  Choose(first_is_as_others ? 0 : algebra.Of(turn) < 1, 1, earlier(goes_on))};
}

}  // namespace atomcheck
