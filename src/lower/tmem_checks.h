// What tensor memory asks of the tensors that lie in it.
#pragma once

#include "src/contents/transfer.h"
#include "src/ir/instruction.h"

namespace atomcheck {

// `wrong-element`: the bits that a store leaves undefined hold no element.
void RequireNothingSpoiled(const Instruction& instruction, const Transfer& transfer, Part& part);
// `out-of-bounds`: every element has a lane and a column.
void RequireInTensorMemory(const Tensor& tensor, Part& part);

}  // namespace atomcheck
