// The catalogue's notation, which a document's own [instruction] tables use too.
#pragma once

#include <functional>

#include "src/ir/instruction.h"
#include "src/toml/node.h"

namespace atomcheck {

// What a mnemonic in a wrapper's `sequence` may mean. Throws if it is unknown.
using InstructionLookup =
    std::function<std::vector<std::shared_ptr<const Instruction>>(const Node&)>;

// An entry without `arch` exists on `usual_architectures`.
Instruction ReadInstruction(const Node& entry, const Architectures& usual_architectures,
                            const InstructionLookup& lookup);

}  // namespace atomcheck
