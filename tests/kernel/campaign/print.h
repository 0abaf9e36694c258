// A drawn kernel as PTX. Its parameters are the addresses of the global tiles and of the flags.
#pragma once

#include <string>
#include <string_view>

#include "tests/kernel/campaign/drawn_kernel.h"

namespace atomcheck::drawn {

std::string PtxOf(const DrawnKernel& kernel);
std::string_view TargetOf(const DrawnKernel& kernel);
int TileBytes(const DrawnKernel& kernel);

// One line for each step: the strands that take it, and its instructions.
std::string Listing(const DrawnKernel& kernel);

}  // namespace atomcheck::drawn
