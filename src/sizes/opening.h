// From a document's expressions to a launch whose sizes are formulas.
#pragma once

#include <vector>

#include "src/formula/bridge.h"
#include "src/outline/open_launch.h"
#include "src/sizes/question.h"

namespace atomcheck {

// What the sizes must meet for there to be a launch at all: the grid is within the driver's limits,
// and each argument fits its parameter.
std::vector<Requirement> LaunchRequirements(const SizeQuestion& question);

// For the sizes at which `assumed` is true. It throws Unfollowed.
OpenLaunch OpenedLaunch(const SizeQuestion& question, const Expr& assumed, Algebra& algebra,
                        Bridge& bridge);

}  // namespace atomcheck
