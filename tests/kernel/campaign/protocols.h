// Kernels as people write them: pipelines and hand-offs between warps, lanes and blocks.
#pragma once

#include "src/base/random.h"
#include "tests/kernel/campaign/drawn_kernel.h"

namespace atomcheck::drawn {

// Gives the kernel its steps, and more warps if they need them. Most come out correct.
void DrawProtocols(Random& random, DrawnKernel& kernel);

}  // namespace atomcheck::drawn
