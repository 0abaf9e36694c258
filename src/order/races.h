// Accesses that conflict must be ordered.
#pragma once

#include <vector>

#include "src/ir/program.h"
#include "src/order/touch.h"

namespace atomcheck {

// The blocks that run a program.
struct BlockGrid {
  Target target;
  std::vector<Expr> block;  // Variables, which the guards of all touches share.
};

// Whether the block in which both happen is the first.
Expr AreInFirstBlock(const Touch& one, const Touch& other, const BlockGrid& grid);

// Whether the order of the two matters, should their addresses meet.
bool CanConflict(const Touch& one, const Touch& other);

// `missing-barrier` or `write-race`, for two that can conflict, of different steps.
void RequireOrdered(const Touch& earlier, const Touch& later, const BlockGrid& grid, Part& part);

// `write-race`, for the two ends of one copy: nothing orders a step's writes after its reads.
void RequireSourceIntact(const Touch& read, const Touch& write, const BlockGrid& grid, Part& part);

// `non-coherent-read`, for a read through that cache and any write to its region, before or after.
void RequireNeverWritten(const Touch& read, const Touch& write, const BlockGrid& grid, Part& part);

}  // namespace atomcheck
