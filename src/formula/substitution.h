// Formulas with atoms replaced, by other Formulas or by numbers.
#pragma once

#include <map>
#include <unordered_map>

#include "src/formula/formula.h"

namespace atomcheck {

// It remembers its results, so one serves for many formulas.
class Replacement {
 public:
  Replacement() = default;
  Replacement(AtomId atom, const Formula& formula) { Set(atom, formula); }

  // Only before the first use.
  void Set(AtomId atom, const Formula& formula) { atoms_[atom] = formula; }
  Formula operator()(const Formula& formula);

 private:
  Formula OfAtom(Algebra& algebra, AtomId id);

  std::map<AtomId, Formula> atoms_;
  std::unordered_map<const FormulaNode*, Formula> nodes_;
};

// Values of variables and entries. One that has none is at its least.
class Valuation {
 public:
  void Set(AtomId atom, Int value) { values_[atom] = value; }
  Int operator()(const Formula& formula) const;
  const std::map<AtomId, Int>& values() const { return values_; }

 private:
  Int OfAtom(const Algebra& algebra, AtomId id) const;

  std::map<AtomId, Int> values_;
};

// What lies this far into a table, all of whose entries are within `values`.
Formula EntryOf(const Formula& table, const Formula& offset_bytes, const Bounds& values);

}  // namespace atomcheck
