// `sim` on a document with a [kernel].
#pragma once

#include "src/cli/commands.h"
#include "src/report/verdicts.h"

namespace atomcheck {

// Gives the exit status, and throws on bad input.
int RunKernelSim(const SimFlags& flags, const SourceFile& source, Document document,
                 const Console& console);

}  // namespace atomcheck
