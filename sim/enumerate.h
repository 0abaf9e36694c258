// Claims decided by trying every point, and counterexamples checked by plain evaluation.
#pragma once

#include <optional>
#include <vector>

#include "src/ir/requirement.h"

namespace atomcheck {

// The values that a claim is made for.
struct Domain {
  std::vector<Expr> symbols;
  Expr assumed = true;
};

// Whether Enumerate would finish in a few seconds.
bool CanEnumerate(const Claim& claim, const Domain& domain);

// The smallest counterexample, if there is one.
std::optional<Assignment> Enumerate(const Claim& claim, const Domain& domain);

// The same at these values of the symbols, which CanEnumerate need not count.
std::optional<Assignment> EnumerateAt(const Claim& claim, const Assignment& symbols);

// That no point of `image` reaches the target at `at`.
Holds Misses(const Covers& claim, const Image& image, const Assignment& at);

// Whether the claim really fails at this point. For coverage, each image must also be shown to miss
// it.
bool Replays(const Claim& claim, const Domain& domain, const Assignment& counterexample);

// Every expression in a claim.
std::vector<Expr> ExpressionsOf(const Claim& claim);

}  // namespace atomcheck
