// How many threads are worth running at once.
#pragma once

#include <cstddef>

namespace atomcheck {

// Those that this process may run on, as `taskset` sets them. It is at least 1.
size_t UsableCores();

// Some of the cores beyond the first, for as long as it lives. Work within work then starts no more
// threads than there are cores.
class SpareCores {
 public:
  explicit SpareCores(size_t wanted);
  ~SpareCores();
  SpareCores(const SpareCores&) = delete;
  SpareCores& operator=(const SpareCores&) = delete;

  size_t count() const { return count_; }

 private:
  size_t count_ = 0;
};

}  // namespace atomcheck
