// When a loop ends, from the condition on which it goes round again.
#pragma once

#include <optional>

#include "src/formula/formula.h"

namespace atomcheck {

struct LoopExit {
  Formula last_turn;
  // True of the turns before the last, and of no later one. For a loop that ends when a counter
  // equals its limit, this is the condition itself only if the counter does not step over it.
  Formula goes_on;
  Formula reached;  // True of the turns up to the last.
};

// For a thread that enters the loop where `enters` is true. Nothing unless the condition is a
// conjunction of comparisons, each of which is linear in the turn and must come to fail.
std::optional<LoopExit> FindExit(const Formula& condition, AtomId turn, const Formula& enters);

}  // namespace atomcheck
