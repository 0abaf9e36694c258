// Showing that a layout keeps its elements apart.
#pragma once

#include <vector>

#include "src/ir/requirement.h"
#include "src/layout/tensor_layout.h"

namespace atomcheck {

// Claims that together show that no two coordinates share an address.
std::vector<Holds> InjectivityLemmas(const TensorLayout& layout);

// Whether that is plain from its strides, with no claim to prove.
bool IsPlainlyInjective(const TensorLayout& layout);

}  // namespace atomcheck
