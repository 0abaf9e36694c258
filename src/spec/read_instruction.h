// The catalogue's notation, which a document's own [instruction] tables use too.
#pragma once

#include "src/ir/instruction.h"
#include "src/spec/node.h"

namespace atomcheck {

Instruction ReadInstruction(const Node& entry);

}  // namespace atomcheck
