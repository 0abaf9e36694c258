// Formulas whose value is 0 or 1. Their product is their conjunction.
//
// Conditions stand only in a Formula's own terms, or within a named atom. Comparisons of one
// polynomial with different numbers are a family, and the normal form knows that `p < 5` implies
// `p < 7`. So equality needs no atom of its own.
#pragma once

#include <optional>
#include <vector>

#include "src/formula/formula.h"

namespace atomcheck {

Formula operator<(const Formula& a, const Formula& b);
Formula Equal(const Formula& a, const Formula& b);
inline Formula Not(const Formula& condition) { return 1 - condition; }
Formula Choose(const Formula& condition, const Formula& if_true, const Formula& if_false);
Formula Least(const Formula& a, const Formula& b);
Formula Most(const Formula& a, const Formula& b);
// 0 <= value < extent.
Formula IsWithin(const Formula& value, const Formula& extent);

// Whether both are comparisons of one family, and the first implies the second.
bool IsStricter(const FormulaAtom& a, const FormulaAtom& b);

std::vector<AtomId> ConditionsIn(const Formula& formula);
std::optional<AtomId> FirstCondition(const Formula& formula);
// The formula where that condition has this value.
Formula Cofactor(const Formula& formula, AtomId condition, bool value);

// These two see only what the normal form shows.
bool Implies(const Formula& premise, const Formula& conclusion);
// A formula with the same value wherever the premise is true.
Formula Given(const Formula& premise, const Formula& formula);

// The conditions, or their negations, that a condition implies.
std::vector<Formula> LiteralsOf(const Formula& condition);
// The polynomial that such a literal says is at least 0.
Formula SlackOf(const Formula& literal);

// `operation` of the operands, which it gets with no conditions in them.
template <typename Operation>
Formula CaseByCase(const Formula& a, const Formula& b, Operation operation) {
  std::optional<AtomId> choice = FirstCondition(a);
  if (!choice) choice = FirstCondition(b);
  if (!choice) return operation(a, b);
  const auto where = [&](bool value) {
    return CaseByCase(Cofactor(a, *choice, value), Cofactor(b, *choice, value), operation);
  };
  return Choose((a.constant() ? b : a).algebra().Of(*choice), where(true), where(false));
}

}  // namespace atomcheck
