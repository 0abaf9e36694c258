// From the addresses that threads give to the CuTe layout that would give them.
//
// If thread t gives 64 * t + 8 * (t % 8), that is Sw<3,3,3> o 32:64, rather than (8,4):(72,512).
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

// Nothing unless the steps are a layout's. Of several answers it takes the plainest: the fewest
// negative strides, then the fewest modes, then the fewest swizzled bits.
// A swizzle's tile is taken to start at a multiple of `line` elements, or at the least address.
// With no `line`, no swizzle is sought.
std::optional<Unswizzled> UndoSwizzle(std::span<const int64_t> addresses,
                                      std::optional<int64_t> line);

}  // namespace atomcheck
