// What tiled copies and raw instructions have in common, once each has made its LaneIssue.
#pragma once

#include "src/lower/context.h"

namespace atomcheck {

// The two tensors of a step, cut to the tile that one block copies.
struct Tile {
  View from, to;
  std::vector<int64_t> shape;
  std::vector<Expr> block;
  Expr block_exists = true;

  const View& view(Side side) const { return OnSide(side, from, to); }
};

// `tiler` is the tile where neither tensor is on the chip.
Tile CutTile(Context& context, const StepDecl& decl, const std::vector<int64_t>& tiler);

// Whether the instruction goes between the step's spaces, and its tensors have one element width.
bool RequireEndsFit(const Tile& tile, const Instruction& instruction, Location location,
                    Part& part);

// A move, with each end as a thread and a bit of that thread's operand.
struct Routed {
  Move move;
  Expr from_operand_bit, to_operand_bit;
  Expr from_address_bits, to_address_bits;  // As tensors count, where a move has an image's.
  Expr defined_if_aligned;
};
Routed RouteIssue(const LaneIssue& issue, int64_t register_file_bytes);

// `misaligned`, for each address that the issue gives. `tile` may be absent.
void RequireAligned(const LaneIssue& issue, const Tile* tile, Location location, Part& part);

// Without its coordinate where both ends are in memory.
Transfer TransferOf(const LaneIssue& issue, const Routed& routed, const Tile& tile,
                    Location location);

// Gives a transfer between two memories its coordinate, from where `end` lies in its tensor.
void LocateByAddress(Transfer& transfer, const End& end);

// What is asked of the elements of any step between two tensors. It records the transfer too.
void RequireTransferRight(Context& context, const LaneIssue& issue, Transfer transfer,
                          std::string group, Part& part);

// Completes the step and the program's counts.
void FinishLaneStep(Context& context, const LaneIssue& issue, const Routed& routed, Step& step);

}  // namespace atomcheck
