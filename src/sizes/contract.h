// The conditions on the sizes under which a refuted kernel is right.
#pragma once

#include <vector>

#include "src/sizes/attempt.h"

namespace atomcheck {

// The whole kernel is proved under them, and they can be met. There are none if the search finds
// none in its time.
std::vector<Expr> FindContract(const SizeQuestion& question, const SizeAttempt& failed);

}  // namespace atomcheck
