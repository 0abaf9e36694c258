// A kernel's verdict for every size and table. docs/every_size.md has the argument.
#pragma once

#include <set>
#include <span>
#include <vector>

#include "src/sizes/question.h"

namespace atomcheck {

// The least values of the symbols at which there is something to launch.
std::optional<Settings> LeastSizes(const Document& document, const Program& program,
                                   Solver& solver);

// What a KernelOutcome has no place for.
struct EverySize {
  std::set<Rule> by_z3;
  std::vector<Obligation> obligations;
  std::vector<Finding> warnings;  // Of sizes at which there is no launch.
  std::vector<Expr> contract;
};

// `outcome` is that of the least sizes, and becomes that of all.
EverySize JudgeEverySize(const SizeQuestion& question, KernelOutcome& outcome);

// To a report that has that outcome, whose findings are `findings`.
void AddEverySize(const EverySize& judged, std::span<Finding> findings, Report& report);

}  // namespace atomcheck
