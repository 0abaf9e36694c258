// A layout that is linear over bits, as all of Triton's are.
//
// Each bit of a register, lane, warp, block or offset number has a basis: a coordinate. A number's
// coordinate is the XOR of its bits' bases. With offset bases (0,1), (0,2), (1,1), offset 5 is the
// element (0,1) ^ (1,1) = (1,0).
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "src/ir/tensor.h"

namespace atomcheck {

// The last two are tensor memory's lanes, and the elements along one.
enum class LinearAxis : uint8_t { kRegister, kLane, kWarp, kOffset, kBlock, kRow, kColumn };
constexpr auto Spellings(LinearAxis) {
  return std::array{"register", "lane", "warp", "offset", "block", "row", "col"};
}

using Bases = std::vector<std::vector<int64_t>>;

// After every `interval` offsets, `elements` more are skipped.
struct Padding {
  int64_t interval = 1, elements = 0;
};

struct LinearLayout {
  Space space = Space::kRegisters;
  std::vector<int64_t> shape;
  std::array<Bases, Spellings(LinearAxis{}).size()> bases;
  std::vector<Padding> padding;
  std::vector<int64_t> buffers;  // How many copies follow each other, the outermost first.

  Bases& operator[](LinearAxis axis) { return bases[static_cast<size_t>(axis)]; }
  const Bases& operator[](LinearAxis axis) const { return bases[static_cast<size_t>(axis)]; }
  // Those that its space has.
  std::vector<LinearAxis> axes() const;

  // The least shape of this rank that holds the bases.
  std::vector<int64_t> LeastShape(size_t rank) const;
  // Throws unless the bases fit the shape.
  void Check() const;
  // Without the bits of each coordinate that only tell the blocks apart.
  LinearLayout OfOneBlock() const;
};

// These take one block's layout. Buffers become the last modes, where a document has its stages.
TensorLayout MemoryLayoutOf(const LinearLayout& layout, int64_t element_bits);
// (thread, value) -> column-major index.
TensorLayout ThreadLayoutOf(const LinearLayout& layout);

// The way back, for a tensor that is linear.
std::optional<LinearLayout> AsLinear(const Tensor& tensor, int64_t warp_lanes);

}  // namespace atomcheck
