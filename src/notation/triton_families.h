// Triton's families of layouts, each as a linear layout.
#pragma once

#include "src/notation/triton_fields.h"

namespace atomcheck {

// Each gives nothing for a family of the other's. With no shape, it is the least that holds the
// pattern.
std::optional<LinearLayout> ReadDistributed(const TritonFields& fields,
                                            const std::vector<int64_t>& shape);
// Leading dimensions beyond the layout's own count buffers.
std::optional<LinearLayout> ReadInMemory(const TritonFields& fields,
                                         const std::vector<int64_t>& shape);

}  // namespace atomcheck
