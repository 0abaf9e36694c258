#include "src/base/cores.h"

#include <sched.h>

#include <algorithm>
#include <atomic>

namespace atomcheck {
namespace {

std::atomic<size_t> taken_cores = 1;

}  // namespace

size_t UsableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

SpareCores::SpareCores(size_t wanted) {
  const size_t all = wanted == 0 ? 0 : UsableCores();
  size_t taken = taken_cores;
  do {
    count_ = std::min(wanted, all - std::min(all, taken));
  } while (!taken_cores.compare_exchange_weak(taken, taken + count_));
}

SpareCores::~SpareCores() { taken_cores -= count_; }

}  // namespace atomcheck
