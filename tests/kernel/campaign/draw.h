// The campaign's cases: kernels on either side of the line between right and wrong.
#pragma once

#include <cstdint>
#include <functional>

#include "tests/kernel/campaign/drawn_kernel.h"
#include "tests/kernel/campaign/explore.h"

namespace atomcheck::drawn {

struct Case {
  DrawnKernel kernel;
  Exploration exploration;
  int64_t too_large = 0;  // How many kernels were given up on the way to this one.
};

Case DrawCase(uint64_t seed, uint64_t index);

// A kernel that is still `wanted`, and from which no step, strand or style can be taken away.
DrawnKernel Shrunk(DrawnKernel kernel, const std::function<bool(const DrawnKernel&)>& wanted);

}  // namespace atomcheck::drawn
