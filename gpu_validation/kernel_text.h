// The PTX of each kind of step, and the table entries that it reads.
#pragma once

#include <string>

#include "gpu_validation/launch.h"

namespace atomcheck {

// A step's code finds its entries at %step. It may use %thread, %block, %cta, and the 64-bit
// addresses %global, %shared, %barrier, %scratch, %operand, %file (the thread's registers) and
// %maps. Its labels start with `label`.
struct StepCode {
  std::string code;
  std::string instruction;
  Words entries;
};

// Between shared memory and the CTA's image of it. `change` is code that may alter each word that
// is loaded, in %value.
std::string CopyShared(Direction direction, const std::string& label,
                       const std::string& change = "");

// A whole kernel, which runs `code` once it has its image of shared memory.
std::string KernelOf(const std::string& code, const std::string& target);

StepCode CodeFor(const Program& program, const Step& step, const LaneIssue& issue,
                 const std::string& label);
StepCode CodeFor(const Program& program, const TensorIssue& issue, const std::string& label);
StepCode CodeFor(const Program& program, const ReplaceIssue& issue, const std::string& label);
StepCode CodeFor(const BulkIssue& issue, const std::string& label);
StepCode CodeFor(const OperandIssue& issue, const std::string& label);
StepCode CodeFor(const WaitIssue& issue, const std::string& label);

// The shared memory that the code for this issue needs at %scratch.
int64_t ScratchBytes(const OperandIssue& issue);

}  // namespace atomcheck
