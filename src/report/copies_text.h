// A kernel's copies, for a terminal.
#pragma once

#include <string>
#include <vector>

#include "src/verify/copy_report.h"

namespace atomcheck {

// Instructions that one line of the source has unrolled into share a row.
std::string CopiesText(const std::vector<CopyReport>& copies);

}  // namespace atomcheck
