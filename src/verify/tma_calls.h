// A program's tensor maps and transfers, as the calls that a user must write.
#pragma once

#include <string>
#include <vector>

#include "src/ir/program.h"

namespace atomcheck {

// A line for each cuTensorMapEncode call, and for each transfer's coordinates and byte count.
std::vector<std::string> DescribeTmaCalls(const Program& program);

}  // namespace atomcheck
