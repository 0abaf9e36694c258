// The part of `verify` for a document with a [kernel].
#pragma once

#include <string_view>

#include "src/review/review.h"

namespace atomcheck {

// It throws on bad input, and leaves the solver's deadline as it is.
Report ReviewKernel(std::string_view text, Document document, const ReviewOptions& options,
                    Solver& solver);

// Runs the kernel, and gives the copy at this line of its PTX as a document.
std::string ImportKernelCopy(std::string_view text, int line, ReviewOptions options);

}  // namespace atomcheck
