// Which cluster, and which turn of its loops, has the tile that an element is in.
#pragma once

#include <map>
#include <vector>

#include "src/formula/formula.h"

namespace atomcheck {

// Values for the variables, and for quotients of them, at which each origin is the last that is not
// beyond its target. They are right for the usual tilings, and callers must check them.
std::map<AtomId, Formula> GuessInstance(const std::vector<AtomId>& variables,
                                        const std::vector<Formula>& origins,
                                        const std::vector<Formula>& targets);

}  // namespace atomcheck
