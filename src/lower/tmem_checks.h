// What tensor memory asks of the instructions that reach it.
#pragma once

#include "src/lower/lanes.h"

namespace atomcheck {

// Whether the warp of `thread` may touch this address.
Expr IsWithinReach(const Operand& operand, const Expr& thread, const Expr& address_bits);
// Whether the thread agrees with its first lane on every address that must be uniform.
Expr GivesLeadersAddress(const LaneIssue& issue, const Expr& thread);

// The move, with what it spoils and what the other CTA of a pair does.
std::vector<Move> MovesOf(const Instruction& instruction, const Move& move);

// Addresses exist, are uniform, and are in the warp's own lanes; a pair has its second CTA.
void RequireTensorMemoryUse(const Context& context, const LaneIssue& issue, const Routed& routed,
                            Location location, Part& part);
// `wrong-element`: the bits that a store leaves undefined hold no element.
void RequireNothingSpoiled(const Instruction& instruction, const Transfer& transfer, Part& part);
// `out-of-bounds`: every element has a lane and a column.
void RequireInTensorMemory(const Tensor& tensor, Part& part);

}  // namespace atomcheck
