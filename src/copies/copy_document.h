// One of a kernel's copies as a document of its own.
#pragma once

#include <string>

#include "src/copies/census.h"
#include "src/kernel/launch.h"

namespace atomcheck {

// It throws, and lists the lines that have one, if no copy that ran is at this line of the PTX.
std::string CopyDocument(const CopyCensus& census, const KernelLaunch& launch, int line);

}  // namespace atomcheck
