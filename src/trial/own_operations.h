// Runs a header's copy operations on a device, and says what their traits must be.
#pragma once

#include "src/trial/campaign.h"
#include "src/trial/observe.h"

namespace atomcheck {

// The message is the true Copy_Traits as C++, after how the header's compare with them.
CaseReport InferTraits(const TracedOperation& operation, bool in_place, const CallRunner& run);

// Each operation runs in a process of its own.
void RunOwnOperations(
    const std::string& path, std::string_view text, ImportOptions options,
    const std::function<void(const std::string& name, const CaseReport&)>& collect);

}  // namespace atomcheck
