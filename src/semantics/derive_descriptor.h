// Going back from a shared tensor's layout to the matrix descriptor that reads it.
#pragma once

#include <optional>
#include <string>

#include "src/ir/matrix.h"
#include "src/ir/tensor.h"

namespace atomcheck {

// The mode whose pattern is the tensor's swizzle, if there is one.
const DescriptorMode* ModeOfSwizzle(const Tensor& tensor);

struct DerivedDescriptor {
  Major major = Major::kK;
  MatrixDescriptor descriptor;  // Of the tensor's first rows and columns.
  // If not empty, why no descriptor reads even those. The one above is then only the nearest.
  std::string obstacle;
};

// For an instruction that reads `extent` rows and columns at a time, from the tensor's first two
// modes.
DerivedDescriptor DeriveDescriptor(const Tensor& tensor, const MatrixKind& kind,
                                   std::array<int64_t, 2> extent, std::optional<Major> major);

}  // namespace atomcheck
