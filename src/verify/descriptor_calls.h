// The matrix descriptors that a kernel must give its MMAs.
#pragma once

#include <string>
#include <vector>

#include "src/ir/program.h"

namespace atomcheck {

// One for each instruction of the step, along K first. Symbols have their least values, so for a
// tensor that may lie anywhere they count from its base.
std::vector<uint64_t> DescriptorsOf(const Step& step);

// A line for each step that has descriptors.
std::vector<std::string> DescribeDescriptors(const Program& program);

}  // namespace atomcheck
