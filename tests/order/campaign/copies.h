// The steps that copy one tile, by any of the means that suit its two ends.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "tests/order/campaign/scene.h"

namespace atomcheck::campaign {

// Where a tile is.
struct Spot {
  const Buffer* buffer = nullptr;
  std::string stage;  // An expression; empty for every stage, or where there is one.
  int64_t cta = 0;
};

struct Copy {
  std::vector<std::string> steps;
  std::set<std::string> declarations;
  // What the mbarrier of each of these CTAs then counts.
  std::multiset<int64_t> signalled_ctas;
  int64_t signalled_bytes = 0;
};

// It has no steps if nothing can make that copy.
Copy DrawCopy(const Scene& scene, const Spot& from, const Spot& to, Random& random);

// A step that names no tensor in shared memory.
Copy DrawBareCopy(const Scene& scene, Random& random);

}  // namespace atomcheck::campaign
