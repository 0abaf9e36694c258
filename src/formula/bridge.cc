#include "src/formula/bridge.h"

#include "src/base/text.h"
#include "src/formula/conditions.h"
#include "src/formula/division.h"

namespace atomcheck {

void Bridge::AddSymbol(const Expr& symbol, const Expr& narrowed) {
  const Bounds& bounds = narrowed.bounds();
  if (bounds.low == bounds.high) return AddVariable(symbol, bounds.low);
  const Int step = narrowed.variable().step;
  const AtomId steps =
      algebra_.NewVariable(symbol.variable().name, {bounds.low / step, bounds.high / step});
  symbols_[steps] = symbol;
  exported_[steps] = symbol / step;
  AddVariable(symbol, algebra_.Of(steps) * step);
}

void Bridge::AddVariable(const Expr& variable, const Formula& meaning) {
  imported_[variable.id()] = meaning;
}

std::vector<Expr> Bridge::SymbolsIn(std::span<const Formula> formulas) const {
  std::vector<Expr> mentioned;
  for (const auto& [atom, symbol] : symbols_) {
    if (std::ranges::any_of(formulas,
                            [&](const Formula& formula) { return formula.Mentions(atom); }))
      mentioned.push_back(symbol);
  }
  return mentioned;
}

Formula Bridge::Import(const Expr& expr) const {
  if (expr.constant()) return *expr.constant();
  const auto operand = [&](size_t i) { return Import(expr.operands()[i]); };
  const auto truth = [&](size_t i) { return Not(Equal(operand(i), 0)); };
  switch (expr.op()) {
    case Op::kVariable:
      if (!imported_.contains(expr.id())) break;
      return imported_.at(expr.id());
    case Op::kAdd:
      return operand(0) + operand(1);
    case Op::kMul:
      return operand(0) * operand(1);
    case Op::kDiv:
      return FloorQuotient(operand(0), operand(1));
    case Op::kMod:
      return FloorRemainder(operand(0), operand(1));
    case Op::kXor:
      return operand(0) ^ operand(1);
    case Op::kBitAnd:
      return operand(0) & operand(1);
    case Op::kLess:
      return operand(0) < operand(1);
    case Op::kEqual:
      return Equal(operand(0), operand(1));
    case Op::kAnd:
      return truth(0) * truth(1);
    case Op::kOr:
      return Choose(truth(0), 1, truth(1));
    case Op::kNot:
      return Not(truth(0));
    case Op::kSelect:
      return truth(0).constant() ? operand(truth(0).Is(1) ? 1 : 2)
                                 : Choose(truth(0), operand(1), operand(2));
    case Op::kConstant:
    case Op::kLookup:
      break;
  }
  throw NoFormula{};
}

Expr Bridge::ExportAtom(AtomId id) {
  if (const auto known = exported_.find(id); known != exported_.end()) return known->second;
  const FormulaAtom& atom = algebra_[id];
  if (atom.kind == FormulaAtom::Kind::kLess)
    return exported_[id] = Export(atom.first) < Expr(atom.second.offset());
  const char* const kind = atom.kind == FormulaAtom::Kind::kEntry ? "entry" : "quotient";
  return exported_[id] =
             Expr::Variable({.name = atom.name.empty() ? kind : atom.name, .bounds = atom.bounds});
}

Expr Bridge::ExportMonomial(const Monomial& monomial) {
  if (monomial.size() == 1) return ExportAtom(*monomial.begin());
  const auto [known, is_new] = monomials_.try_emplace(monomial);
  if (!is_new) return known->second;
  Expr product = 1;
  for (const AtomId atom : monomial) product = product * ExportAtom(atom);
  const Bounds bounds = algebra_.Of(monomial, 1).bounds();
  if (bounds.low <= -kUnbounded || bounds.high >= kUnbounded) throw NoFormula{};
  known->second = Expr::Variable({.name = "product", .bounds = bounds});
  products_[known->second.id()] = product;
  return known->second;
}

Substitution Bridge::ProductsAmong(const std::vector<Expr>& variables) const {
  Substitution products;
  for (const Expr& variable : variables) {
    if (products_.contains(variable.id()))
      products.emplace_back(variable, products_.at(variable.id()));
  }
  return products;
}

Expr Bridge::Export(const Formula& formula) {
  if (formula.constant()) return formula.offset();
  if (const std::optional<AtomId> choice = FirstCondition(formula)) {
    return Select(ExportAtom(*choice), Export(Cofactor(formula, *choice, true)),
                  Export(Cofactor(formula, *choice, false)));
  }
  if (!sums_.contains(formula.node())) {
    Expr sum;
    for (const auto& [monomial, coefficient] : formula.terms())
      sum = sum + ExportMonomial(monomial) * Expr(coefficient);
    sums_[formula.node()] = sum;
  }
  return sums_[formula.node()] + Expr(formula.offset());
}

Expr Bridge::ExportCondition(const Formula& condition) {
  const std::optional<AtomId> choice = FirstCondition(condition);
  if (!choice) return !Equal(Export(condition), Expr(0));
  if (const auto known = conditions_.find(condition.key()); known != conditions_.end())
    return known->second;
  const Expr holds = ExportAtom(*choice);
  return conditions_[condition.key()] =
             (holds && ExportCondition(Cofactor(condition, *choice, true))) ||
             (!holds && ExportCondition(Cofactor(condition, *choice, false)));
}

Expr Bridge::DefinitionOf(AtomId id) {
  const FormulaAtom& atom = algebra_[id];
  const Expr own = ExportAtom(id);
  if (atom.kind == FormulaAtom::Kind::kNamed) return Equal(own, Export(atom.first));
  if (atom.kind != FormulaAtom::Kind::kQuotient) return true;
  const Formula product = algebra_.Of(id) * atom.second, remainder = atom.first - product;
  const Expr defined = Export(remainder) >= Expr(0) && Export(remainder - atom.second) < Expr(0);
  if (atom.second.constant()) return defined;
  // These are true of the product, which the solver may not know to be one.
  return defined && (own < Expr(1) || Export(product - atom.second) >= Expr(0)) &&
         (!Equal(own, Expr(0)) || Equal(Export(product), Expr(0)));
}

Expr Bridge::WithProducts(const Expr& linear) const {
  return Substitute(linear, ProductsAmong(VariablesIn({linear})));
}

Valuation Bridge::ValuesIn(const Assignment& assignment) const {
  Valuation values;
  for (const auto& [id, expr] : exported_) {
    const FormulaAtom& atom = algebra_[id];
    const bool is_set = std::ranges::any_of(
        assignment.values(), [&](const auto& value) { return value.first.id() == expr.id(); });
    if (atom.is_variable() || (atom.kind == FormulaAtom::Kind::kEntry && is_set))
      values.Set(id, std::max(assignment(expr), atom.bounds.low));
  }
  return values;
}

Expr AllOf(std::span<const Expr> conditions) {
  if (conditions.size() <= 1) return conditions.empty() ? Expr(true) : conditions[0];
  const size_t half = conditions.size() / 2;
  return AllOf(conditions.first(half)) && AllOf(conditions.subspan(half));
}

}  // namespace atomcheck
