// One cluster's run in the interpreter, with every mask open and stand-ins for the tensors. It
// speaks for every cluster and size that steer alike.
#pragma once

#include "src/rehearsal/repetition.h"
#include "src/rehearsal/script.h"

namespace atomcheck {

struct ShownPeriod {
  int64_t steps = 1;
  bool is_at_once = true;
};

struct Rehearsal {
  KernelOutcome outcome;
  std::vector<ShownPeriod> periods;  // For each growth, as Repetition gives it.
  const Induction* unproved = nullptr;
};

// It throws Unfollowed if the run leaves the outline.
Rehearsal Rehearse(const Script& script, const Valuation& sizes, const std::vector<Growth>& growths,
                   RunOptions options);

}  // namespace atomcheck
