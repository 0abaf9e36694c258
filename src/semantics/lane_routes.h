// An instruction's route, followed from the operands that each thread gives.
#pragma once

#include "src/ir/issue.h"
#include "src/ir/move.h"

namespace atomcheck {

// One end of a routed run.
struct RoutedEnd {
  Expr operand_bit;  // Among the bits of its thread's operand.
  Expr local_bit;    // An address as tensors count it, or a place among the thread's registers.
};

struct Routed {
  Move move;
  RoutedEnd from, to;
  Expr defined_if_aligned;

  const RoutedEnd& end(Side side) const { return OnSide(side, from, to); }
};

Routed RouteIssue(const LaneIssue& issue, int64_t register_file_bytes);

// Where an instruction lets lanes be inactive, those that fill up the last warp count too.
int64_t ThreadsInWholeWarps(const Instruction& instruction, int64_t launched);
// Which threads run the issue's instruction, when `launched` of them exist and those for which
// `is_active` holds reach it.
Expr RunningThreads(const LaneIssue& issue, int64_t launched, const Expr& is_active);

// The first lane of tensor memory that the warp of `thread` may touch.
Expr FirstOwnedLane(const Operand& operand, const Expr& thread);
Expr IsWithinReach(const Operand& operand, const Expr& thread, const Expr& address_bits);
// Whether the thread agrees with its first lane on every address that must be uniform. Where lanes
// lie at a pitch it may give its own place instead, since compilers take the first active lane's.
Expr GivesLeadersAddress(const LaneIssue& issue, const Expr& thread);
// The first of the bits that a store leaves undefined after the run at this address.
Expr FirstSpoiledBit(const Operand& operand, const Expr& address_bits);

}  // namespace atomcheck
