// The conditions on symbols under which a refuted requirement holds.
#pragma once

#include <vector>

#include "src/verify/decide.h"

namespace atomcheck {

// Conditions that together are proved to be enough, that can be met, and of which none can be
// dropped or have its divisor lowered. Empty if they take too long to find, or if none of the
// shapes tried will do: `s % d == 0`, `s
// >= k`, `s >= t` and `s <= k`.
std::vector<Expr> SufficientConditions(Decider decider, const Requirement& requirement);

}  // namespace atomcheck
