// Layouts of powers of two, taken apart into single bits of the index.
#pragma once

#include "src/layout/layout.h"

namespace atomcheck {

// The same function, with every leaf of extent 2.
inline std::vector<Leaf> BinaryLeaves(const Layout& layout) {
  std::vector<Leaf> leaves;
  for (const Leaf& leaf : layout.leaves()) {
    for (int64_t weight = 1; weight < leaf.extent; weight *= 2)
      leaves.push_back({2, leaf.stride * weight});
  }
  return leaves;
}

// As (thread, bit).
inline Layout ByThread(const std::vector<Leaf>& leaves, int64_t threads = 32) {
  const auto middle = leaves.begin() + BitLength(threads) - 1;
  return Layout(
      {Layout::FromLeaves({leaves.begin(), middle}), Layout::FromLeaves({middle, leaves.end()})});
}

}  // namespace atomcheck
