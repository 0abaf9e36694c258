// What a changed document costs, measured against the author's own.
#pragma once

#include <vector>

#include "src/fix/version.h"
#include "src/verify/report.h"

namespace atomcheck {

// One for each kind that applies, the dearest first. The reports give each step's traffic.
std::vector<Cost> CostsOf(const Version& before, const Report& report_before, const Version& after,
                          const Report& report_after);

// The dearest kind decides, then how much there is of it, and then the next.
bool IsCheaper(const std::vector<Cost>& a, const std::vector<Cost>& b);

}  // namespace atomcheck
