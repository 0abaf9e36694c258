// The part of `verify` for a document with a [kernel].
#pragma once

#include <string_view>

#include "src/review/review.h"

namespace atomcheck {

// It throws on bad input, and leaves the solver's deadline as it is.
Report ReviewKernel(std::string_view text, Document document, const ReviewOptions& options,
                    Solver& solver);

}  // namespace atomcheck
