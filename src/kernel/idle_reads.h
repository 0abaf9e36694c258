// Loads that race and whose values are never used.
//
// Where a tile has fewer elements than its block has threads, Triton has several threads load each
// element and only one store it. In place, that store races with the other threads' loads. Such
// loads are noted, and the run starts over with their results taken for the schedule's choice. If
// no such value then steers or stays in global memory, the race is harmless.
#pragma once

#include "src/kernel/accesses.h"

namespace atomcheck {

// True if the clash may be such a race, which is then left to the next attempt.
bool SuspectsIdleRead(Turn& turn, const Clash& clash, const Pointer& chunk);

// Whether this read of global memory was noted in an earlier attempt.
bool IsIdleRead(const Run& run, const Accessor& accessor);

// At the end of an attempt. True if the run must start over: with more such loads, or with none,
// since one of them did matter.
bool ReviseIdleReads(Run& run);

}  // namespace atomcheck
