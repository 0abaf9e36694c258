// Between Formulas and the Exprs that documents have and the solver takes.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "src/expr/evaluate.h"
#include "src/formula/substitution.h"

namespace atomcheck {

class Bridge {
 public:
  explicit Bridge(Algebra& algebra) : algebra_(algebra) {}

  // A symbol that is a multiple of 16 becomes 16 times a new variable, so that this shows in every
  // formula. `narrowed` is the symbol as the assumptions leave it: a variable, or a number.
  void AddSymbol(const Expr& symbol, const Expr& narrowed);
  void AddVariable(const Expr& variable, const Formula& meaning);
  // Of an expression over those. It may throw NoFormula.
  Formula Import(const Expr& expr) const;

  bool IsSymbol(AtomId atom) const { return symbols_.contains(atom); }
  std::vector<Expr> SymbolsIn(std::span<const Formula> formulas) const;

  // Each quotient, entry and product of atoms becomes a variable, so the result is linear.
  Expr Export(const Formula& formula);
  Expr ExportCondition(const Formula& condition);
  // What ties the atom's variable to its operands.
  Expr DefinitionOf(AtomId id);

  // The variables among these that stand for products, each with its product.
  Substitution ProductsAmong(const std::vector<Expr>& variables) const;
  // What is true of the linear one is true of this too.
  Expr WithProducts(const Expr& linear) const;

  // Of the variables and entries that have been exported.
  Valuation ValuesIn(const Assignment& assignment) const;

 private:
  Expr ExportAtom(AtomId id);
  Expr ExportMonomial(const Monomial& monomial);

  Algebra& algebra_;
  std::map<const void*, Formula> imported_;
  std::map<AtomId, Expr> symbols_;
  std::map<AtomId, Expr> exported_;
  std::map<Monomial, Expr> monomials_;
  std::map<const void*, Expr> products_;  // By their variables.
  std::map<const FormulaNode*, Expr> sums_;
  std::map<Formula::Key, Expr> conditions_;
};

// A long chain would be too deep for an Expr.
Expr AllOf(std::span<const Expr> conditions);

}  // namespace atomcheck
