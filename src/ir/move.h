// Moves: what the hardware does.
//
//   for each point of `index`, if `guard`:  to[to_bit...] = reads ? from[from_bit...] : fill
//
// Addresses are in bits. A thread's registers lie at its number times the size of a register file,
// and tensor memory is addressed as its image is.
#pragma once

#include <optional>
#include <vector>

#include "src/expr/expr.h"
#include "src/ir/side.h"
#include "src/ir/tensor_map.h"

namespace atomcheck {

struct Move {
  std::vector<Expr> index;
  Expr guard = true;
  Expr reads = true;
  Expr defined = true;  // Else the destination becomes undefined.
  Space from = Space::kGlobal, to = Space::kShared;
  Expr from_bit, to_bit;
  int64_t run_bits = 0;
  Expr reader, writer;  // The threads whose operands these are.
  uint16_t fill = 0;    // Repeated.

  // What happens to each run on the way.
  bool rounds_to_tf32 = false;
  std::optional<Reduction> reduction;
  NumberFormat format = NumberFormat::kUnsigned;

  Space space(Side side) const { return OnSide(side, from, to); }
  const Expr& bit(Side side) const { return OnSide(side, from_bit, to_bit); }
  const Expr& thread(Side side) const { return OnSide(side, reader, writer); }
  // Whether a point touches this side at all.
  Expr touches(Side side) const { return side == Side::kSrc ? guard && reads : guard; }
};

}  // namespace atomcheck
