// Bank conflicts, for every value of a document's symbols.
#pragma once

#include "src/ir/program.h"
#include "src/verify/decide.h"

namespace atomcheck {

struct MeasuredStep {
  Traffic traffic;
  Assignment symbols;  // At which it was measured: the least with a conflict, or else the least.
  std::vector<Expr> mentioned;  // Those that its shared addresses rest on.
  bool is_open = false;  // It has no conflict there, but other values could not be ruled out.
};

MeasuredStep MeasureForAllSymbols(const LaneIssue& issue, const Program& program, Decider decider,
                                  const Assignment& least);

bool HasConflict(const Traffic& traffic);

}  // namespace atomcheck
