// An expression's structure, as bytes.
#pragma once

#include <string>

#include "src/expr/expr.h"

namespace atomcheck {

// It is no hash: two expressions with the same one are the same function of variables with the same
// values.
std::string Fingerprint(const Expr& expr);

}  // namespace atomcheck
