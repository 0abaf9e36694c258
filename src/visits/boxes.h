// From a visit's address to the box of coordinates that it touches.
//
// Dividing `K * (64 * x + 3) + 32 * turn` by the strides (K, 1) gives (64 * x + 3, 32 * turn). That
// is only a guess until both are shown to be within their extents, but those claims are linear.
#pragma once

#include <optional>
#include <vector>

#include "src/outline/outline.h"

namespace atomcheck {

// One way to take a tensor: by its own modes, as one run of elements, or as one of bytes.
struct TensorView {
  std::vector<OpenTensor::Mode> modes;
  int64_t element_bits = kByteBits;
  bool is_flat = false;

  // Its modes, from the least stride to the greatest.
  std::vector<size_t> Order() const;
  std::optional<std::vector<Formula>> CoordinateAt(const Formula& offset_bits) const;
};

// The finest comes first.
std::vector<TensorView> ViewsOf(const OpenTensor& tensor);

struct Box {
  struct Side {
    Formula first, count = 1;
  };

  std::vector<Side> sides;     // One for each mode.
  int64_t first_bit = 0;       // Within its first element.
  bool cuts_elements = false;  // It has only a part of some element.
  // Of a tensor copy: what its map spans, and which mode each of the map's dimensions is. With no
  // modes, the box is only known to lie within that.
  std::vector<Side> window;
  std::vector<size_t> map_modes;

  // All that it can touch.
  const std::vector<Side>& reach() const { return window.empty() ? sides : window; }
};

std::optional<Box> BoxOf(const Visit& visit, const TensorView& view);

}  // namespace atomcheck
