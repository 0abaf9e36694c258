// Rehearses every cell of the dials, and each cell that has a step for as many steps as it takes to
// see it repeat.
#pragma once

#include <functional>

#include "src/rehearsal/dials.h"
#include "src/rehearsal/rehearse.h"

namespace atomcheck {

struct SweepHooks {
  // Sizes and a cluster at which all the conditions are true, if there are any. It may throw
  // Unfollowed.
  std::function<std::optional<Valuation>(const std::vector<Formula>& conditions)> find;
  // Of each rehearsal, with the conditions that it stands for. False if it is no proof.
  std::function<bool(const std::vector<Formula>& conditions, const KernelOutcome&)> judge;
};

// False if some rehearsal was no proof. It throws Unfollowed if a loop is not seen to repeat.
bool SweepDials(const Script& script, const Dials& dials, const RunOptions& options,
                const SweepHooks& hooks);

}  // namespace atomcheck
