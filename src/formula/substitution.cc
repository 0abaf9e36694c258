#include "src/formula/substitution.h"

#include "src/formula/conditions.h"
#include "src/formula/division.h"

namespace atomcheck {

Formula Replacement::operator()(const Formula& formula) {
  if (formula.constant()) return formula;
  if (const auto known = nodes_.find(formula.node()); known != nodes_.end())
    return known->second + formula.offset();
  const auto is_replaced = [&](AtomId atom) { return atoms_.contains(atom); };
  if (std::ranges::none_of(formula.all_atoms(), is_replaced)) return formula;
  Formula sum;
  for (const auto& [monomial, coefficient] : formula.terms()) {
    Formula product = coefficient;
    for (const AtomId atom : monomial) product = product * OfAtom(formula.algebra(), atom);
    sum = sum + product;
  }
  nodes_[formula.node()] = sum;
  return sum + formula.offset();
}

Formula Replacement::OfAtom(Algebra& algebra, AtomId id) {
  if (const auto known = atoms_.find(id); known != atoms_.end()) return known->second;
  const FormulaAtom& atom = algebra[id];
  const Formula first = (*this)(atom.first), second = (*this)(atom.second);
  if (first == atom.first && second == atom.second) return algebra.Of(id);
  if (atom.kind == FormulaAtom::Kind::kNamed)
    return atoms_[id] = first.constant() ? first : algebra.Of(atom.kind, first, 0, atom.bounds);
  return atoms_[id] = atom.kind == FormulaAtom::Kind::kLess ? first < second
                      : atom.kind == FormulaAtom::Kind::kQuotient
                          ? FloorQuotient(first, second)
                          : EntryOf(second, first, atom.bounds);
}

Int Valuation::operator()(const Formula& formula) const {
  Int sum = formula.offset();
  for (const auto& [monomial, coefficient] : formula.terms()) {
    Int product = coefficient;
    for (const AtomId atom : monomial)
      product = CheckedMul(product, OfAtom(formula.algebra(), atom));
    sum = CheckedAdd(sum, product);
  }
  return sum;
}

Int Valuation::OfAtom(const Algebra& algebra, AtomId id) const {
  const FormulaAtom& atom = algebra[id];
  if (atom.kind == FormulaAtom::Kind::kLess) return (*this)(atom.first) < atom.second.offset();
  if (atom.kind == FormulaAtom::Kind::kQuotient)
    return ApplyToNumbers(Op::kDiv, (*this)(atom.first), (*this)(atom.second));
  if (atom.kind == FormulaAtom::Kind::kNamed) return (*this)(atom.first);
  const auto known = values_.find(id);
  return known == values_.end() ? atom.bounds.low : known->second;
}

Formula EntryOf(const Formula& table, const Formula& offset_bytes, const Bounds& values) {
  return CaseByCase(offset_bytes, table, [&](const Formula& offset, const Formula& address) {
    return table.algebra().Of(FormulaAtom::Kind::kEntry, offset, address, values);
  });
}

}  // namespace atomcheck
