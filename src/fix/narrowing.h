// Which values of its symbols a changed document no longer allows, and whether a fix may ask that.
#pragma once

#include <optional>
#include <vector>

#include "solver/solver.h"
#include "src/document/document.h"

namespace atomcheck {

// `value % divisor == 0`.
struct Divisibility {
  Expr value;
  Int divisor;
};
std::optional<Divisibility> AsDivisibility(const Expr& condition);

// What `after` asks of the symbols and `before` does not, over the variables of `before`.
std::vector<Expr> AddedConditions(const Document& before, const Document& after);

// A condition is a restriction that a real kernel can state in three cases: a size must be a
// multiple of something, a pitch must be large enough, or only huge values are out. Any other, or
// one that leaves a symbol one value, merely looks away from the values that go wrong.
bool IsHonestRestriction(const Document& document, const std::vector<Expr>& conditions,
                         Solver& solver);

}  // namespace atomcheck
