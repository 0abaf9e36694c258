// Tensors: where each logical coordinate lives, in memory or in some thread's registers.
#pragma once

#include <string>
#include <vector>

#include "src/base/error.h"
#include "src/ir/hardware.h"
#include "src/layout/tensor_layout.h"

namespace atomcheck {

// Threads laid over a tile, which repeats to cover a tensor.
struct Tiling {
  Layout tv;  // (thread, value) -> column-major index within the tile.
  std::vector<int64_t> tiler;
  // The value mode ends in this many repeats along each mode of the tile. An MMA fragment numbers
  // these together with the repeats of the tile itself.
  std::vector<int64_t> inner_repeats;
  CoordinateMapPtr map;  // If no layout can write it, this acts on what `tv` gives.

  Expr Index(const Expr& thread, const Expr& value) const;
  int64_t cosize() const { return map ? map->greatest() + 1 : tv.cosize(); }
  std::string Text() const;
  int64_t threads() const { return tv.mode(0).size(); }
  int64_t values() const { return tv.mode(1).size(); }
  // The tiler, with an entry for each of `rank` modes.
  std::vector<int64_t> TilerOfRank(size_t rank) const;
  // How often the tile repeats along each mode of `shape`, a partial tile included.
  std::vector<int64_t> Repeats(const std::vector<int64_t>& shape) const;

  // As in CuTe, a thread beyond threads() continues along the last thread mode.
  std::vector<Expr> Coordinate(const Expr& thread, const Expr& value, const Expr& repeat,
                               const std::vector<int64_t>& repeats) const;
  // (value, repeat) -> position among the thread's elements.
  Layout Slots(const std::vector<int64_t>& repeats) const;
};

struct Tensor {
  std::string name;
  Location location;
  Space space = Space::kGlobal;
  ElementType type;
  // For registers, where it starts among each thread's.
  Expr base_bytes;
  TensorLayout layout;  // In memory.
  Tiling tiling;        // In registers.
  std::vector<int64_t> register_shape;

  bool in_memory() const { return space != Space::kRegisters; }
  std::vector<Expr> shape() const;

  // In memory: the address of an element, and the addresses that the tensor occupies.
  Expr BitAddress(const std::vector<Expr>& coordinate) const;
  Expr FirstBit() const;
  Expr EndBit() const;
  Expr PlainBitAddress(const std::vector<Expr>& coordinate) const;  // Before swizzle and packing.
  // The coordinate of the element at an address, if there is one. Both throw if it has symbols.
  std::vector<Expr> CoordinateAt(const Expr& address_bits) const;
  Layout ConcreteLayout() const;

  // In registers: how many elements a thread has, and which element a slot holds.
  int64_t slots() const;
  std::vector<Expr> CoordinateOfSlot(const Expr& thread, const Expr& slot) const;
};

// "sA(3,8)".
std::string ElementName(const std::string& tensor, const std::vector<Int>& coordinate);

// Throws unless the expression has no symbols; `what` names it in the error.
int64_t ConcreteValue(const Expr& expr, std::string_view what);
std::vector<int64_t> ConcreteValues(const std::vector<Expr>& exprs, std::string_view what);

// Variables "i0", "i1", ... that can reach every coordinate of `shape`.
std::vector<Expr> CoordinateVariables(const std::vector<Expr>& shape);

}  // namespace atomcheck
