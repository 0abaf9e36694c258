// Rewrites expressions over the digits of their variables, so that division disappears.
//
// With lane in [0, 32), `lane / 4` and `lane % 4` are hard for a solver. Written over lane = a + 4b
// they are just b and a. Variables are split wherever some division, remainder or XOR asks for it,
// and every expression shares the same digits. What does not come apart is kept as it is, so the
// rewriting is always exact.
#pragma once

#include <vector>

#include "src/expr/evaluate.h"

namespace atomcheck {

struct DigitForm {
  std::vector<Expr> exprs;  // Over digits.
  Substitution variables;   // Each original variable, over digits.
  Expr domain;              // True of the digits exactly when every variable is within its bounds.
};

DigitForm ToDigits(const std::vector<Expr>& exprs);

// Guesses an inverse: values for `variables`, in terms of `targets`, at which `images` equal
// `targets`. The guess is right for sums of digits whose weights do not overlap, which covers the
// usual tilings. Callers must check it.
std::vector<Expr> GuessInverse(const std::vector<Expr>& variables, const std::vector<Expr>& images,
                               const std::vector<Expr>& targets);

}  // namespace atomcheck
