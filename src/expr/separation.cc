#include "src/expr/separation.h"

#include "src/expr/evaluate.h"

namespace atomcheck {

void Separation::AddKey(const Expr& key) {
  if (key.bounds().low != key.bounds().high && !Contains(keys_, key)) keys_.push_back(key);
}

Separation::Parts Separation::Split(const Expr& expr) {
  if (const auto found = known_.find(expr.id()); found != known_.end()) return found->second.second;
  bool has_outer = Contains(outer_variables_, expr);
  bool has_inner = expr.op() == Op::kVariable && !has_outer;
  std::vector<Parts> operands;
  for (const Expr& operand : expr.operands()) {
    operands.push_back(Split(operand));
    has_outer |= operands.back().has_outer;
    has_inner |= operands.back().has_inner;
  }
  Parts parts = !has_outer   ? Parts{0, expr.bounds()}
                : !has_inner ? Parts{expr}
                             : SplitMixed(expr, operands.front(), operands.back());
  parts.has_outer = has_outer;
  parts.has_inner = has_inner;
  known_.emplace(expr.id(), std::pair(expr, parts));
  return parts;
}

Separation::Parts Separation::SplitMixed(const Expr& expr, const Parts& a, const Parts& b) {
  const Expr& right = expr.operands().back();
  const Int number = right.constant().value_or(0);
  if (expr.op() == Op::kAdd) return {a.outer + b.outer, AddBounds(a.inner, b.inner)};
  if (expr.op() == Op::kMul && number != 0) return {a.outer * number, MulBounds(a.inner, b.inner)};
  if ((expr.op() == Op::kDiv || expr.op() == Op::kMod) && number > 0) {
    AddKey(a.outer % number);
    if (expr.op() == Op::kMod) return {0, expr.bounds()};
    return {a.outer / number, {FloorDiv(a.inner.low, number), CeilDiv(a.inner.high, number)}};
  }
  if (expr.op() == Op::kXor && right.bounds().low >= 0 && right.bounds().high <= INT32_MAX) {
    // A swizzle changes only the low bits.
    const Int period = Int{1} << BitLength(right.bounds().high);
    AddKey(a.outer % period);
    AddKey(b.outer);
    return {a.outer / period * period, AddBounds(a.inner, {-period, 2 * period})};
  }
  if (expr.op() == Op::kLess || expr.op() == Op::kEqual) {
    // Once the outer difference outweighs every inner one, its size no longer matters.
    const Bounds inner = AddBounds(b.inner, MulBounds(a.inner, {-1, -1}));
    AddKey(Min(Max(a.outer - b.outer, inner.low - 1), inner.high + 1));
  } else {
    for (const Expr& operand : expr.operands()) Determine(operand);
  }
  return {0, expr.bounds()};
}

}  // namespace atomcheck
