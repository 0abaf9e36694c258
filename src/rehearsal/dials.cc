#include "src/rehearsal/dials.h"

#include "src/formula/conditions.h"
#include "src/formula/division.h"

namespace atomcheck {
namespace {

constexpr Int kLongestPeriod = Int{1} << 40;
constexpr int64_t kMostStepsInPeriod = 64;
// Each one multiplies the rehearsals.
constexpr size_t kMostDials = 8;

Formula Primitive(const Formula& polynomial) {
  const Int content = ContentOf(polynomial);
  return TermsOver(polynomial, polynomial.terms().back().coefficient < 0 ? -content : content);
}

const FormulaAtom* QuotientByNumberIn(const Algebra& algebra, const Monomial& monomial) {
  const FormulaAtom* const atom = monomial.size() == 1 ? &algebra[*monomial.begin()] : nullptr;
  return atom && atom->kind == FormulaAtom::Kind::kQuotient && atom->second.constant() ? atom
                                                                                       : nullptr;
}

}  // namespace

Int PeriodIn(const Formula& formula, AtomId atom) {
  Int period = 1;
  for (const AtomId id : formula.atoms()) {
    const FormulaAtom& part = formula.algebra()[id];
    if (!part.first.Mentions(atom)) continue;
    const bool divides = part.kind == FormulaAtom::Kind::kQuotient && part.second.constant();
    const Int own = PeriodIn(part.first, atom) * (divides ? part.second.offset() : 1);
    period = own > kLongestPeriod ? own : period / Gcd(period, own) * own;
    if (period > kLongestPeriod) return kLongestPeriod;
  }
  return period;
}

Dials::Dials(const OpenLaunch& launch, const Outline& outline, const Roles& roles,
             const Tiles& tiles, Algebra& algebra)
    : launch_(launch), outline_(outline), algebra_(algebra) {
  for (const Passage* body : outline.inductions) {
    const Induction& loop = *body->induction;
    for (const size_t thread : ThreadsOf(loop.entered)) {
      if (MentionsTurn(loop.last_turn[thread]))
        throw Unfollowed{loop.header, "how often this loop turns depends on the turn of another"};
      Add({loop.last_turn[thread], Drift::kLastTurn, &loop, 0, loop.header});
    }
  }
  for (const auto& [formula, pc] : roles.steering) AddRepeating(formula, 1, pc);
  AddSums(tiles);
  for (Dial& dial : dials_) Cut(dial);
}

const Induction* Dials::LoopOf(AtomId atom) const {
  for (const Passage* body : outline_.inductions) {
    if (body->induction->turn == atom) return &*body->induction;
  }
  return nullptr;
}

bool Dials::MentionsTurn(const Formula& formula) const {
  return std::ranges::any_of(formula.all_atoms(), [&](AtomId atom) { return LoopOf(atom); });
}

// The one polynomial of which it is a function, through quotients by numbers.
Formula Dials::CoreOf(const Formula& polynomial) const {
  FormulaSet cores;
  Formula direct;
  for (const auto& [monomial, coefficient] : polynomial.terms()) {
    if (const FormulaAtom* quotient = QuotientByNumberIn(algebra_, monomial)) {
      cores.insert(CoreOf(quotient->first));
    } else {
      direct = direct + algebra_.Of(monomial, coefficient);
    }
  }
  if (!direct.constant()) cores.insert(Primitive(direct));
  return cores.size() == 1 ? *cores.begin() : Primitive(polynomial);
}

Formula Dials::OverDial(const Formula& polynomial, const Formula& core, Pc pc) {
  for (const AtomId atom : core.all_atoms()) {
    const bool is_unnamed = algebra_[atom].is_variable() && algebra_[atom].name.empty();
    if (is_unnamed || launch_.TensorIn(algebra_.Of(atom)))
      throw Unfollowed{pc, "what it does on the chip depends on an address, a table or a float"};
  }
  auto dial = std::ranges::find(dials_, core, &Dial::polynomial);
  if (dial == dials_.end() && dials_.size() == kMostDials)
    throw Unfollowed{pc, "the sizes steer the kernel through too many different numbers"};
  if (dial == dials_.end())
    dial = dials_.insert(dial, {core, algebra_.NewVariable("dial", core.bounds()), pc});
  const Formula variable = algebra_.Of(dial->variable);
  Formula sum = polynomial.offset(), direct;
  const bool is_multiple = Primitive(polynomial) == core;
  for (const auto& [monomial, coefficient] : polynomial.terms()) {
    const FormulaAtom* const quotient =
        is_multiple ? nullptr : QuotientByNumberIn(algebra_, monomial);
    if (quotient) {
      sum =
          sum + coefficient * FloorQuotient(OverDial(quotient->first, core, pc), quotient->second);
    } else {
      direct = direct + algebra_.Of(monomial, coefficient);
    }
  }
  return direct.constant()
             ? sum
             : sum + direct.terms()[0].coefficient / core.terms()[0].coefficient * variable;
}

Formula Dials::Rewritten(const Formula& formula, Pc pc) {
  if (formula.constant()) return formula;
  if (const std::optional<AtomId> choice = FirstCondition(formula)) {
    const FormulaAtom& comparison = algebra_[*choice];
    return Choose(Rewritten(comparison.first, pc) < comparison.second,
                  Rewritten(Cofactor(formula, *choice, true), pc),
                  Rewritten(Cofactor(formula, *choice, false), pc));
  }
  if (!MentionsTurn(formula)) return OverDial(formula, CoreOf(formula), pc);
  // Each atom that has a turn comes out with its factor.
  const AtomId id = *std::ranges::find_if(
      formula.atoms(), [&](AtomId atom) { return MentionsTurn(algebra_.Of(atom)); });
  const FormulaAtom& atom = algebra_[id];
  if (atom.kind == FormulaAtom::Kind::kNamed) throw NoFormula{};
  if (atom.kind == FormulaAtom::Kind::kEntry)
    throw Unfollowed{pc, "what it does on the chip depends on a table"};
  const Formula own = atom.is_variable()
                          ? algebra_.Of(id)
                          : FloorQuotient(Rewritten(atom.first, pc), Rewritten(atom.second, pc));
  const auto [factor, rest] = DivideTerms(formula, algebra_.Of(id));
  return own * Rewritten(factor, pc) + Rewritten(rest, pc);
}

void Dials::Add(Steering steering) try {
  if (!seen_.emplace(steering.formula.key(), steering.drift, steering.loop, steering.axis).second)
    return;
  steering.formula = Rewritten(steering.formula, steering.pc);
  steering_.push_back(steering);
} catch (const NoFormula&) {
  throw Unfollowed{steering.pc, "too many conditions on the sizes meet here"};
}

// A comparison that is linear in a turn flips once. What is left must repeat.
void Dials::AddRepeating(const Formula& formula, const Formula& when, Pc pc) {
  if (formula.constant() || when.Is(0)) return;
  for (const AtomId id : MentionsTurn(formula) ? ConditionsIn(formula) : std::vector<AtomId>()) {
    const Formula holds = algebra_.Of(id);
    if (MentionsTurn(holds)) continue;
    Add({.formula = holds, .pc = pc});
    AddRepeating(Cofactor(formula, id, true), when * holds, pc);
    return AddRepeating(Cofactor(formula, id, false), when * Not(holds), pc);
  }
  for (const AtomId id : ConditionsIn(formula)) {
    const FormulaAtom& comparison = algebra_[id];
    for (const AtomId turn : comparison.first.atoms()) {
      const Induction* const loop = LoopOf(turn);
      const std::optional<LinearIn> linear =
          loop ? AsLinearIn(comparison.first, turn) : std::nullopt;
      if (!linear || MentionsTurn(linear->rest) || MentionsTurn(linear->slope)) continue;
      const bool rises = linear->slope.bounds().low > 0;
      if (!rises && linear->slope.bounds().high >= 0) continue;
      const Formula slope = rises ? linear->slope : -linear->slope;
      const Formula gap =
          rises ? comparison.second - linear->rest : linear->rest - comparison.second + 1;
      Formula flip = Most(FloorQuotient(gap + slope - 1, slope), 0);
      const auto is_fixed = [](const Formula& last) { return last.constant().has_value(); };
      if (std::ranges::all_of(loop->last_turn, is_fixed))
        flip = Least(flip, algebra_[turn].bounds.high + 1);
      Add({when * flip, Drift::kFlip, loop, 0, pc});
      for (const bool side : {true, false}) AddRepeating(Cofactor(formula, id, side), when, pc);
      return;
    }
  }
  Add({.formula = formula.varying(), .pc = pc});
}

// A rehearsal has the true values of summed indices, so they are among what tells cells apart.
void Dials::AddSums(const Tiles& tiles) {
  for (const auto& [number, tile] : tiles.of_visits) {
    const Visit& visit = outline_.visits[number];
    for (size_t place = 0; place < tile.sides.size(); ++place) {
      const size_t axis = tiles.tensors.at(visit.tensor).axes[place];
      if (!tiles.axes[axis].is_summed) continue;
      Add({tiles.axes[axis].extent, Drift::kSummedExtent, nullptr, axis, visit.pc});
      Add({tile.sides[place].first.varying(), Drift::kSummedIndex, nullptr, axis, visit.pc});
    }
  }
}

int64_t Dials::LeastPeriod(const Valuation& at,
                           const std::map<const Induction*, Int>& growth) const {
  Replacement settings;
  for (const Dial& dial : dials_) settings.Set(dial.variable, at(algebra_.Of(dial.variable)));
  int64_t period = 1;
  for (const auto& [loop, turns] : growth) {
    for (const Steering& steering : steering_) {
      if (steering.drift != Drift::kNone || !steering.formula.Mentions(loop->turn)) continue;
      const Formula formula = settings(steering.formula);
      const auto repeats_after = [&](int64_t steps) {
        return Replacement(loop->turn, algebra_.Of(loop->turn) + steps * turns)(formula) == formula;
      };
      const int64_t so_far = period;
      while (period <= kMostStepsInPeriod && !repeats_after(period)) period += so_far;
      if (period > kMostStepsInPeriod) return 0;
    }
  }
  return period;
}

Bounds Dials::SteadyTurns(const Induction& loop, const Valuation& at, AtomId dial, Int step) const {
  Valuation next = at;
  next.Set(dial, at(algebra_.Of(dial)) + step);
  Bounds steady{0, kUnbounded};
  for (const Steering& steering : steering_) {
    if (steering.loop != &loop) continue;
    const Int turn = at(steering.formula);
    if (steering.drift == Drift::kFlip && next(steering.formula) == turn) {
      steady.low = std::max(steady.low, turn);
    } else {
      steady.high = std::min(steady.high, turn - 1);
    }
  }
  return steady;
}

}  // namespace atomcheck
