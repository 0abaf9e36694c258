#include "src/base/cores.h"

#include <sched.h>

namespace atomcheck {

size_t UsableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace atomcheck
