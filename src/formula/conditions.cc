#include "src/formula/conditions.h"

#include <algorithm>

namespace atomcheck {
namespace {

Formula IsNegative(const Formula& formula) {
  const Bounds bounds = formula.bounds();
  if (bounds.high < 0 || bounds.low >= 0) return bounds.high < 0;
  if (formula.terms().back().coefficient < 0) return Not(IsNegative(-formula - 1));
  Algebra& algebra = formula.algebra();
  const Int content = ContentOf(formula), limit = CeilDiv(-formula.offset(), content);
  const Formula compared = TermsOver(formula, content);
  if (const std::optional<AtomId> only = compared.atom()) {
    const FormulaAtom& atom = algebra[*only];
    if (atom.kind == FormulaAtom::Kind::kQuotient && atom.second.constant())
      return IsNegative(atom.first - limit * atom.second);
  }
  return algebra.Of(FormulaAtom::Kind::kLess, compared, limit, {0, 1});
}

// A condition of `formula` that has one of its family in `premise`.
std::optional<AtomId> FirstInCommon(const Formula& premise, const Formula& formula) {
  const Algebra& algebra = formula.algebra();
  for (const AtomId atom : formula.atoms()) {
    const auto is_kin = [&](AtomId other) {
      return other == atom || IsStricter(algebra[atom], algebra[other]) ||
             IsStricter(algebra[other], algebra[atom]);
    };
    if (algebra[atom].is_condition() && std::ranges::any_of(premise.atoms(), is_kin)) return atom;
  }
  return std::nullopt;
}

}  // namespace

Formula operator<(const Formula& a, const Formula& b) {
  return CaseByCase(a - b, 0, [](const Formula& difference, const Formula& /*none*/) {
    return IsNegative(difference);
  });
}

Formula Equal(const Formula& a, const Formula& b) { return (a < b + 1) - (a < b); }

Formula Choose(const Formula& condition, const Formula& if_true, const Formula& if_false) {
  if (condition.constant()) return condition.Is(0) ? if_false : if_true;
  return condition * (if_true - if_false) + if_false;
}

Formula Least(const Formula& a, const Formula& b) {
  return (a - b).bounds().high <= 0 ? a : Choose(a < b, a, b);
}

Formula Most(const Formula& a, const Formula& b) {
  return (a - b).bounds().high <= 0 ? b : Choose(a < b, b, a);
}

Formula IsWithin(const Formula& value, const Formula& extent) {
  return Not(value < 0) * (value < extent);
}

bool IsStricter(const FormulaAtom& a, const FormulaAtom& b) {
  return a.kind == FormulaAtom::Kind::kLess && b.kind == a.kind && a.first == b.first &&
         a.second.offset() < b.second.offset();
}

std::vector<AtomId> ConditionsIn(const Formula& formula) {
  std::vector<AtomId> conditions;
  for (const AtomId atom : formula.atoms()) {
    if (formula.algebra()[atom].is_condition()) conditions.push_back(atom);
  }
  return conditions;
}

std::optional<AtomId> FirstCondition(const Formula& formula) {
  for (const AtomId atom : formula.atoms()) {
    if (formula.algebra()[atom].is_condition()) return atom;
  }
  return std::nullopt;
}

Formula Cofactor(const Formula& formula, AtomId condition, bool value) {
  if (formula.constant()) return formula;
  Algebra& algebra = formula.algebra();
  const auto follows = [&](AtomId atom) {
    return atom == condition || (value ? IsStricter(algebra[condition], algebra[atom])
                                       : IsStricter(algebra[atom], algebra[condition]));
  };
  if (std::ranges::none_of(formula.atoms(), follows)) return formula;
  Polynomial terms;
  for (const auto& [monomial, coefficient] : formula.terms()) {
    Monomial kept;
    for (const AtomId atom : monomial) {
      if (!follows(atom)) kept = kept * Monomial(atom);
    }
    if (value || kept == monomial) AddTerm(terms, kept, coefficient);
  }
  return algebra.Of(std::move(terms)) + formula.offset();
}

bool Implies(const Formula& premise, const Formula& conclusion) {
  return premise.Is(0) || Given(premise, conclusion).Is(1) || premise * conclusion == premise;
}

Formula Given(const Formula& premise, const Formula& formula) {
  if (premise.constant() || formula.constant()) return formula;
  const std::optional<AtomId> choice = FirstInCommon(premise, formula);
  if (!choice) return formula;
  const Formula if_true = Cofactor(premise, *choice, true);
  const Formula if_false = Cofactor(premise, *choice, false);
  if (if_false.Is(0)) return Given(if_true, Cofactor(formula, *choice, true));
  if (if_true.Is(0)) return Given(if_false, Cofactor(formula, *choice, false));
  const Formula yes = Given(if_true, Cofactor(formula, *choice, true));
  const Formula no = Given(if_false, Cofactor(formula, *choice, false));
  // The choice is idle if one side does for the other too.
  if (Given(if_false, yes) == no) return yes;
  if (Given(if_true, no) == yes) return no;
  return Choose(formula.algebra().Of(*choice), yes, no);
}

Formula SlackOf(const Formula& literal) {
  const FormulaAtom& atom = literal.algebra()[literal.atoms()[0]];
  return literal.atom() ? atom.second - 1 - atom.first : atom.first - atom.second;
}

std::vector<Formula> LiteralsOf(const Formula& condition) {
  std::vector<Formula> literals;
  for (const AtomId atom : ConditionsIn(condition)) {
    const Formula literal = condition.algebra().Of(atom);
    if (Cofactor(condition, atom, false).Is(0)) literals.push_back(literal);
    if (Cofactor(condition, atom, true).Is(0)) literals.push_back(Not(literal));
  }
  return literals;
}

}  // namespace atomcheck
