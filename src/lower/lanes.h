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

// The first `rank` modes of a tensor, in the stage that the step names or else in every one.
View StagedView(Context& context, const StepDecl& decl, const Tensor& tensor, size_t rank);

// `tiler` is the tile where neither tensor is on the chip.
Tile CutTile(Context& context, const StepDecl& decl, const std::vector<int64_t>& tiler);

// Whether the instruction goes between the step's spaces, and its tensors have one element width.
bool RequireEndsFit(const Tile& tile, const Instruction& instruction, Location location,
                    Part& part);

// The values of the issue's integer operands, once it has its addresses. An offset that is checked
// against a size which `operands` gives counts from the start of the global tensor.
std::vector<Expr> ParametersOf(const LaneIssue& issue, const Tile* tile, Scope operands);

// Without its coordinate where both ends are in memory.
Transfer TransferOf(const LaneIssue& issue, const Routed& routed, const Tile& tile,
                    Location location);

// Gives a transfer between two memories its coordinate, from where `end` lies in its tensor.
void LocateByAddress(Transfer& transfer, const End& end);

// What is asked of the elements of any step between two tensors. It records the transfer too.
void RequireTransferRight(Context& context, const LaneIssue& issue, Transfer transfer,
                          Manner manner, Part& part);

// Gives the step the issue and its meaning.
void RunLaneIssue(Context& context, const LaneIssue& issue, const Routed& routed,
                  const LaneSource& source, Step& step, Part& part);

// Where the issue's operands were written: `addresses`, if the step gives its own, or else with the
// tile's tensors.
LaneSource SourceOfLanes(const Context& context, const StepDecl& decl, const Tile* tile,
                         Location instruction, std::optional<Location> addresses);

}  // namespace atomcheck
