// Narrows variables by what a condition plainly says of them.
#pragma once

#include "src/expr/evaluate.h"

namespace atomcheck {

// For each variable that a conjunct compares with a number or makes a multiple of one, a variable
// with only the values that are left, or the one such value. Every solution of `condition` stays
// one. `ld % 8 == 0` beside a product is hard for a solver; `ld = 8k` is easy.
Substitution Tighten(const Expr& condition);

}  // namespace atomcheck
