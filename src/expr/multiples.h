// Divisibility that shows in an expression's form, with no solver.
#pragma once

#include "src/expr/expr.h"

namespace atomcheck {

// True only if it is so for all values of the variables, as for 3 * n + 6 and 3. The divisor is
// positive.
bool IsSurelyMultiple(const Expr& value, int64_t divisor);

}  // namespace atomcheck
