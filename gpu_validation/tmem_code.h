// The PTX that gives a kernel tensor memory. `ctas` is its instructions' cta_group, of which a
// kernel may have only one.
#pragma once

#include <cstdint>
#include <string>

#include "src/ir/side.h"

namespace atomcheck {

// It takes a warpgroup to reach every lane.
inline constexpr int64_t kTmemThreads = 128;

// Allocates every column at %tmem. `barrier` is the kernel's.
std::string AllocateTensorMemory(int64_t ctas, const std::string& barrier);
std::string FreeTensorMemory(int64_t ctas);
// Between tensor memory and this CTA's image.
std::string CopyTensorMemory(Direction direction);
// After a tcgen05.cp, by the thread that issued it. The wait is bounded.
std::string AwaitMatrixCopy(int64_t ctas);

}  // namespace atomcheck
