// What an Issue means: the Moves that the hardware makes, the Accesses that must be ordered, and
// the Requirements without which it faults or is refused.
//
// Whoever makes an Issue gets its meaning here, and says only where its operands were written.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "src/ir/access.h"
#include "src/ir/issue.h"
#include "src/ir/move.h"
#include "src/ir/program.h"
#include "src/ir/requirement.h"
#include "src/semantics/lane_routes.h"
#include "src/semantics/tma_moves.h"

namespace atomcheck {

struct Meaning {
  std::vector<Move> moves;
  std::vector<Access> accesses;  // The first two are the first move's read and write.
  int64_t tx_bytes = 0;          // What each receiver adds to an mbarrier's count.
  Evidence evidence = Evidence::kHardware;
};

struct TensorMeaning : Meaning {
  std::optional<BoxWalk> walk;
};

struct OperandMeaning : Meaning {
  // Of each run of the first move: its first element within the instruction's operand, and where
  // that is stored.
  Expr row, column;
  Expr stored_bit;
};

// How findings speak of the addresses on one side of a lane's instruction.
struct AddressSource {
  Location location;
  std::string buffer;  // What they count from; if empty, the start of the space.
  Expr base_bytes;
  Expr first_bit, end_bit;       // Of a buffer in shared memory.
  bool may_split_bytes = false;  // Its elements are no whole number of bytes.
};

struct LaneSource {
  Location instruction, active, cluster, operands;
  AddressSource from, to;
};

struct EngineSource {
  Location instruction, coords, rows, from_address, to_address, receivers, cta_group, reduction;
};

// Each adds its requirements to `part`. An issue too malformed to run has no moves.
Meaning MeaningOf(const LaneIssue& issue, const Routed& routed, const Target& target,
                  const LaneSource& source, Part& part);
TensorMeaning MeaningOf(const TensorIssue& issue, const Target& target, const EngineSource& source,
                        Part& part);
Meaning MeaningOf(const BulkIssue& issue, const Target& target, const EngineSource& source,
                  Part& part);

// Whether the target has an instruction of this shape. Only then has an OperandIssue a meaning.
bool RequireExists(const MatrixInstruction& instruction, const Target& target, Location location,
                   Part& part);
OperandMeaning MeaningOf(const OperandIssue& issue, const Target& target,
                         int64_t register_file_bytes, Location location, Part& part);

// What a bulk copy moves, with shared addresses as each CTA counts its own.
Move MoveWithinCta(const BulkIssue& issue);

// `write-race`: no two lanes write one byte. What knows the elements can say this more usefully.
void RequireLanesApart(const LaneIssue& issue, const Routed& routed, Location location, Part& part);

// `tma-store-overrun`: a store clips its rows only at multiples of 16 bytes.
void RequireNoOverrun(const TensorIssue& issue, const BoxWalk& walk, Location location, Part& part);

// `out-of-bounds`, where an access at known addresses leaves its space altogether.
void RequireAddressable(const Access& access, const std::vector<Expr>& block, const Target& target,
                        Location location, Part& part);

}  // namespace atomcheck
