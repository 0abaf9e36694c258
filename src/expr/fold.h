// Settles the comparisons that need no solver.
#pragma once

#include "src/expr/expr.h"

namespace atomcheck {

// The same value, with a constant for each comparison that the operands' bounds decide or that has
// the same formula on both sides. It serves to leave out claims about what can never happen.
Expr Folded(const Expr& expr);

// Whether the two are written alike, over the same variables.
bool IsSameFormula(const Expr& a, const Expr& b);

}  // namespace atomcheck
