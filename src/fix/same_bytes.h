// Comparing what two programs' tensor copies move.
#pragma once

#include "src/ir/program.h"

namespace atomcheck {

// Whether the transfers with no shared tensor leave each byte with the same source. False if that
// depends on a symbol.
bool LeavesSameBytes(const Program& before, const Program& after);

// Whether the transfers with a shared tensor still touch every global byte that they did, at the
// symbols' least values. Where in the tensor each belongs is for verification to prove.
bool ReachesSameGlobalBytes(const Program& before, const Program& after);

}  // namespace atomcheck
