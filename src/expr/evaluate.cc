#include "src/expr/evaluate.h"

#include <algorithm>

#include "src/expr/node_table.h"

namespace atomcheck {
namespace {

using Rewritten = NodeTable<Expr>;

// The result may be `expr` itself, which must therefore outlive it.
const Expr& Rewrite(Expr&& expr, Rewritten& done) = delete;
const Expr& Rewrite(const Expr& expr, Rewritten& done) {
  if (expr.op() == Op::kConstant) return expr;
  if (const Expr* known = done.Find(expr.id())) return *known;
  const std::span<const Expr> operands = expr.operands();
  if (operands.empty()) return expr;
  std::array<const Expr*, 3> now{};
  bool changed = false;
  for (size_t i = 0; i < operands.size(); ++i) {
    now[i] = &Rewrite(operands[i], done);
    changed |= now[i]->id() != operands[i].id();
  }
  return done.Set(expr.id(), !changed               ? expr
                             : operands.size() == 1 ? expr.With(std::span(now[0], 1))
                             : operands.size() == 2 ? Expr::Apply(expr.op(), *now[0], *now[1])
                                                    : Select(*now[0], *now[1], *now[2]));
}

using Values = NodeTable<Int>;

Int Evaluate(const Expr& expr, Values& known) {
  if (expr.op() == Op::kConstant) return expr.bounds().low;
  if (const Int* value = known.Find(expr.id())) return *value;
  if (expr.op() == Op::kVariable) return expr.bounds().low;
  const std::span<const Expr> operands = expr.operands();
  const Int first = Evaluate(operands[0], known);
  Int value;
  if (expr.op() == Op::kSelect) {
    value = Evaluate(operands[first != 0 ? 1 : 2], known);
  } else if (expr.op() == Op::kLookup) {
    value = EntryAt(expr.table(), first);
  } else {
    value = ApplyToNumbers(expr.op(), first, Evaluate(operands.back(), known));
  }
  return known.Set(expr.id(), value);
}

void Collect(const Expr& expr, SeenNodes& seen, std::vector<Expr>& found) {
  if (expr.op() == Op::kConstant || !seen.Add(expr.id())) return;
  if (expr.op() == Op::kVariable) found.push_back(expr);
  for (const Expr& operand : expr.operands()) Collect(operand, seen, found);
}

}  // namespace

std::vector<Expr> Substitute(const std::vector<Expr>& exprs, const Substitution& substitution) {
  Rewritten done;
  for (const auto& [variable, value] : substitution) {
    if (!done.Find(variable.id())) done.Set(variable.id(), value);
  }
  std::vector<Expr> results;
  results.reserve(exprs.size());
  for (const Expr& expr : exprs) results.push_back(Rewrite(expr, done));
  return results;
}

Expr Substitute(const Expr& expr, const Substitution& substitution) {
  return Substitute(std::vector{expr}, substitution)[0];
}

Substitution Pair(const std::vector<Expr>& variables, const std::vector<Expr>& values) {
  Substitution substitution;
  for (size_t i = 0; i < variables.size(); ++i) {
    substitution.emplace_back(variables[i], values.at(i));
  }
  return substitution;
}

void Assignment::Set(const Expr& variable, Int value) {
  std::erase_if(values_, [&](const auto& entry) { return entry.first.id() == variable.id(); });
  values_.emplace_back(variable, value);
}

std::vector<Int> Assignment::operator()(const std::vector<Expr>& exprs) const {
  Values known;
  for (const auto& [variable, value] : values_) known.Set(variable.id(), value.bounds().low);
  std::vector<Int> results;
  results.reserve(exprs.size());
  for (const Expr& expr : exprs) results.push_back(Evaluate(expr, known));
  return results;
}

Int Assignment::operator()(const Expr& expr) const { return (*this)(std::vector{expr})[0]; }

std::vector<Expr> VariablesIn(const std::vector<Expr>& exprs) {
  SeenNodes seen;
  std::vector<Expr> found;
  for (const Expr& expr : exprs) Collect(expr, seen, found);
  return found;
}

bool Contains(const std::vector<Expr>& variables, const Expr& variable) {
  return std::ranges::any_of(variables, [&](const Expr& v) { return v.id() == variable.id(); });
}

std::vector<Expr> Mentioned(const std::vector<Expr>& variables, const std::vector<Expr>& exprs) {
  const std::vector<Expr> used = VariablesIn(exprs);
  std::vector<Expr> kept;
  for (const Expr& variable : variables) {
    if (Contains(used, variable) && !Contains(kept, variable)) kept.push_back(variable);
  }
  return kept;
}

std::vector<Expr> Twins(const std::vector<Expr>& variables) {
  std::vector<Expr> twins;
  for (const Expr& variable : variables) {
    VariableInfo info = variable.variable();
    info.name = "other_" + info.name;
    twins.push_back(Expr::Variable(std::move(info)));
  }
  return twins;
}

Int CountPoints(const std::vector<Expr>& variables) {
  Int points = 1;
  for (const Expr& variable : variables) {
    const VariableInfo& info = variable.variable();
    Int count = (info.bounds.high - info.bounds.low) / info.step + 1;
    if (info.period != 0) count = std::min(count, CeilDiv(info.period, info.step));
    points = MulBounds({0, points}, {0, count}).high;
  }
  return points;
}

std::vector<Expr> Concat(std::vector<Expr> first, const std::vector<Expr>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace atomcheck
