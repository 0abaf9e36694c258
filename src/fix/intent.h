// What the author means a document to do, which no fix may change. A smaller tensor, one stage less
// or an assumption can make nearly anything "proved".
#pragma once

#include <optional>

#include "solver/solver.h"
#include "src/fix/version.h"
#include "src/verify/report.h"

namespace atomcheck {

enum class Breach : uint8_t {
  kExtents,  // A tensor or a map has another shape, type or number of stages.
  kSteps,    // A step is gone, or moves something else or to somewhere else.
  kView,     // Elements that were at one address, in one tensor or in two, no longer are.
  kValues,   // The faulty values of a symbol are assumed away.
};

// A store clips a row only at a multiple of 16 bytes. A map that is only stored through may be
// given these extents, since it writes that far anyway.
std::vector<Expr> DimsAsStored(const TensorMap& map);

std::optional<Breach> FindBreach(const Version& before, const Version& after, Solver& solver);

// Whether a box of another shape still moves the same bytes. It compares addresses, so it suits one
// proposal at a time: no proposal both moves a tensor and reshapes a box.
bool KeepsTransfers(const Version& before, const Version& after);

// Whether data is now lost where the verdict does not show it: under `allow`, or as a warning.
bool HidesLoss(const Report& before, const Report& after);

}  // namespace atomcheck
