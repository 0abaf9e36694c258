// CuTe's text for layouts, with or without underscores. A bare shape is column-major.
// Both functions take a formula too.
#pragma once

#include <string_view>

#include "src/expr/syntax.h"
#include "src/layout/tensor_layout.h"

namespace atomcheck {

// "(4,(2,3)):(6,(3,1))".
Layout ParseLayout(std::string_view text);

// Also "(M,64):(ld,1)", "Sw<3,3,3> o _0 o LAYOUT" and "Sw<3,4,3> o smem_ptr[16b](unset) o LAYOUT".
TensorLayout ParseTensorLayout(std::string_view text, const Scope& symbols = {});

}  // namespace atomcheck
