// What a step says about its tensors: afterwards to(c) holds from(c), for each c of a tile.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "src/ir/access.h"
#include "src/ir/requirement.h"
#include "src/ir/side.h"
#include "src/ir/tensor.h"

namespace atomcheck {

// The part of a tensor that a tile stands for.
struct View {
  static constexpr int kNoMode = -1;

  const Tensor* tensor = nullptr;
  std::vector<Expr> origin;   // In the tensor: the block's corner, or the stage.
  std::vector<int> modes;     // For each mode of the tile, the tensor's.
  std::vector<int64_t> step;  // For each mode of the tile; 1 unless TMA skips elements.

  // The tile's modes are the tensor's first.
  static View Leading(const Tensor& tensor, size_t tile_rank);

  std::vector<Expr> Locate(const std::vector<Expr>& tile_coordinate) const;
  Expr Contains(const std::vector<Expr>& tile_coordinate) const;
  Expr BitAddress(const std::vector<Expr>& tile_coordinate) const;
};

// One end of a moved piece.
struct End {
  View view;
  Expr thread;
  Expr bit;  // An address; for registers, a position among the thread's bits of the tensor.
};

// The pieces that a step moves, none larger than an element, with the element that each should be.
struct Transfer {
  Location location;
  std::vector<Expr> block;
  Expr block_exists = true;
  std::vector<Expr> index;  // The last counts bits, in steps of a piece.
  Expr guard = true;
  Expr reads = true;
  Expr defined = true;
  End from, to;
  std::vector<Expr> coordinate;  // In the tile.
  Expr bit_in_element;
  std::vector<int64_t> tile_shape;
  Mover mover = Mover::kThreads;
  bool shares_bytes = false;  // Whether a write may cover only part of a byte.
  // Gathered rows have no one place in their global tensor, so that end is just the box.
  bool has_stand_in = false;
  std::vector<std::pair<std::string, Expr>> shown;

  bool by_threads() const { return mover == Mover::kThreads; }
  const End& end(Side side) const { return OnSide(side, from, to); }
  End& end(Side side) { return OnSide(side, from, to); }
  // Whether a piece touches this side at all.
  Expr touches(Side side) const { return side == Side::kSrc ? guard && reads : guard; }
  std::vector<Expr> variables() const { return Concat(block, index); }
  // Whether this end is where its tensor keeps the piece.
  Expr Matches(const End& end) const;
};

// `atom-shape`: a copy does not convert.
bool RequireSameWidth(const Tensor& one, const Tensor& other, Location location, Part& part,
                      std::source_location site = std::source_location::current());
// `out-of-bounds`: the coordinate is inside the tensor.
void RequireCoordinatesInside(const Transfer& transfer, Part& part);
// `out-of-bounds`, for addresses that do not come from coordinates.
void RequireAddressesInside(const Transfer& transfer, Side side, Part& part);
// `wrong-element`.
void RequireRightElements(const Transfer& transfer, Part& part);
// `write-race`, and `wrong-element` where the destination's layout sends two elements to one place.
void RequireSingleWriter(const Transfer& transfer, Part& part);
void RequireSeparateElements(const Transfer& transfer, Part& part);
// `not-covered`, of steps that fill one tile between them.
void RequireCovered(const std::vector<Transfer>& transfers, Part& part);

}  // namespace atomcheck
