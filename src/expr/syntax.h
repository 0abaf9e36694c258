// Expressions as C writes them.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "src/base/scanner.h"
#include "src/expr/expr.h"

namespace atomcheck {

// The names that an expression may use.
using Scope = std::map<std::string, Expr, std::less<>>;

// C's operators and precedence, with `min`, `max` and `ceil_div`. As in C, `/` and `%` truncate.
// Integers never wrap. A divisor that could be 0 is an error.
Expr ParseExpr(std::string_view text, const Scope& scope);

// Reads the longest expression with no `?:` at its top, which would swallow a layout's colon.
Expr ParseArithmetic(Scanner& scanner, const Scope& scope);

// Text that ParseExpr reads back, wherever no negative number is divided.
std::string ToString(const Expr& expr);

}  // namespace atomcheck
