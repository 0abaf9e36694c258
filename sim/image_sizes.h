// How much memory a program needs to run.
#pragma once

#include "src/ir/program.h"

namespace atomcheck {

inline constexpr int64_t kLargestImageBytes = int64_t{16} << 30;

// How long each image must be to hold the program's tensors and all that its moves touch.
// The program must have no symbols and no negative address.
BySpace<int64_t> ImageBytes(const Program& program);

}  // namespace atomcheck
