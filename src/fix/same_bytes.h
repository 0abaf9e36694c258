// Checks that a repaired TMA transfer moves what the refused one meant to.
#pragma once

#include "src/fix/fixes.h"

namespace atomcheck {

// A transfer with a shared tensor is held to that tensor when the candidate is verified. Any other
// is compared here, byte by byte, with the box that it replaces. A map that no step uses is tried
// with a load from its first corner and one across its last.
bool LeavesSameBytes(const Faulty& faulty, const Finding& finding, const Candidate& candidate,
                     const ReadOptions& options);

}  // namespace atomcheck
