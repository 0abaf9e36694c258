// Where a proof has failed. That is no fault until a run of the kernel itself shows one there.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "src/formula/substitution.h"
#include "src/visits/size_claim.h"

namespace atomcheck {

struct Suspect {
  std::vector<Int> sizes;      // Of the document's symbols.
  Valuation at;                // Those, and the turns of loops and the entries of tables.
  std::vector<Dim3> clusters;  // With none, it takes the whole grid to show.
  Pc pc = UINT32_MAX;
  std::string doubt;  // What is left open if no run shows a fault.
  // Of a claim, and its case that fails.
  std::optional<Requirement> requirement;
  std::optional<SizeClaim::Case> failing;
  std::vector<Expr> steering_symbols;  // Of a rehearsal.

  bool is_wrap() const { return failing && failing->reading; }
};

}  // namespace atomcheck
