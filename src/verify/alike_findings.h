// One slip in unrolled code gives a finding for each pair of instructions. A reader needs one.
#pragma once

#include <vector>

#include "src/verify/report.h"

namespace atomcheck {

// A kernel's findings are alike if they have one rule, and their instructions have the same
// mnemonics and source lines. The first of them stays, with a note of where the others are.
std::vector<Finding> WithAlikeFolded(const std::vector<Finding>& findings);

}  // namespace atomcheck
