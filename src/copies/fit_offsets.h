// From the addresses that threads give to the CuTe layout that would give them.
//
// If thread t gives 64 * t + 8 * (t % 8), that is Sw<3,3,3> o 32:64.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "src/layout/swizzle.h"

namespace atomcheck {

// Thread t gives base + swizzle(offset + steps[t]). All count elements.
struct Unswizzled {
  int64_t base = 0;
  Swizzle swizzle;
  int64_t offset = 0;
  std::vector<int64_t> steps;
};

// Nothing unless the steps are a layout's. It takes no swizzle if it can, and else the fewest bits.
// A swizzle's tile is taken to start at a multiple of `line` elements, or at the least address.
std::optional<Unswizzled> UndoSwizzle(std::span<const int64_t> addresses, int64_t line);

}  // namespace atomcheck
