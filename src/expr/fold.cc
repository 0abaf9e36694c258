#include "src/expr/fold.h"

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "src/expr/node_table.h"

namespace atomcheck {
namespace {

using NodePairs = std::set<std::pair<const void*, const void*>>;

bool AreAlike(const Expr& a, const Expr& b, NodePairs& compared) {
  if (a.id() == b.id()) return true;
  if (a.op() != b.op() || a.op() == Op::kVariable) return false;
  if (a.constant()) return a.constant() == b.constant();
  if (a.op() == Op::kLookup && a.table() != b.table()) return false;
  // A pair that differed would have ended the comparison.
  if (!compared.emplace(a.id(), b.id()).second) return true;
  return std::ranges::equal(a.operands(), b.operands(),
                            [&](const Expr& x, const Expr& y) { return AreAlike(x, y, compared); });
}

Expr Decided(const Expr& expr) {
  if (expr.bounds().low == expr.bounds().high) return expr.bounds().low;
  if (expr.op() != Op::kLess && expr.op() != Op::kEqual) return expr;
  const Expr& a = expr.operands()[0];
  const Expr& b = expr.operands()[1];
  const bool is_below = a.bounds().high < b.bounds().low;
  if (expr.op() == Op::kLess) {
    if (is_below) return true;
    return a.bounds().low >= b.bounds().high ? Expr(false) : expr;
  }
  if (is_below || a.bounds().low > b.bounds().high) return false;
  return IsSameFormula(a, b) ? Expr(true) : expr;
}

Expr Fold(const Expr& expr, NodeTable<Expr>& done) {
  if (expr.operands().empty()) return Decided(expr);
  if (const Expr* known = done.Find(expr.id())) return *known;
  std::vector<Expr> operands;
  for (const Expr& operand : expr.operands()) operands.push_back(Fold(operand, done));
  return done.Set(expr.id(), Decided(expr.With(operands)));
}

}  // namespace

Expr Folded(const Expr& expr) {
  NodeTable<Expr> done;
  return Fold(expr, done);
}

bool IsSameFormula(const Expr& a, const Expr& b) {
  NodePairs compared;
  return AreAlike(a, b, compared);
}

}  // namespace atomcheck
