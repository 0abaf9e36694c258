// How many threads are worth running at once.
#pragma once

#include <cstddef>

namespace atomcheck {

// Those that this process may run on, as `taskset` sets them. It is at least 1.
size_t UsableCores();

}  // namespace atomcheck
