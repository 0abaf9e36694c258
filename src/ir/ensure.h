// What a kernel must compute, such as "C(m,n) = A(m,k) * B(k,n)".
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "src/base/error.h"
#include "src/ir/tensor.h"

namespace atomcheck {

// An index such as `k`, or with subscripts an element such as `Table(Index(i),j)`.
struct EnsureTerm {
  std::string name;
  std::vector<EnsureTerm> subscripts;
};

// An index that is only on the right is summed over.
struct Ensure {
  std::string text;
  Location location;
  EnsureTerm left;
  std::vector<EnsureTerm> factors;
};

Ensure ParseEnsure(std::string_view text, Location location);

// It throws, at the statement, unless its names, ranks and extents fit these tensors.
void CheckEnsure(const Ensure& statement, const std::vector<Tensor>& tensors);

}  // namespace atomcheck
