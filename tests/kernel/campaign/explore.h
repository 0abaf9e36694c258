// Every schedule of a drawn kernel, by a search of its states.
#pragma once

#include <cstdint>
#include <optional>

#include "tests/kernel/campaign/drawn_kernel.h"
#include "tests/kernel/campaign/fault.h"

namespace atomcheck::drawn {

struct Search {
  int64_t most_states = 20'000;
  // Whether private steps are taken at once. If not, they too are tried in every order.
  bool is_reduced = true;
  Rules rules = Rules::kManual;
};

struct Exploration {
  std::optional<Harm> harm;  // The first that was met.
  int64_t states = 0;
};

// Nothing, if the kernel is too large.
std::optional<Exploration> Explore(const DrawnKernel& kernel, const Search& search = {});

}  // namespace atomcheck::drawn
