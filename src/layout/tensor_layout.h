// The layout of a tensor in memory: extents and strides may be symbolic, and it may be swizzled.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "src/layout/coordinate_map.h"
#include "src/layout/layout.h"
#include "src/layout/swizzle.h"

namespace atomcheck {

struct SymbolicLeaf {
  Expr extent = 1;
  Expr stride = 0;
  // Whether C++ would know the number only at run time.
  bool dynamic_extent = false;
  bool dynamic_stride = false;
};

struct TensorLayout {
  // Nesting below the top level does not change the function, so it is not kept.
  std::vector<std::vector<SymbolicLeaf>> modes;
  Swizzle swizzle;
  // If not 0, the swizzle acts on byte addresses, through a pointer to elements of this width.
  int64_t pointer_bits = 0;
  // Elements added before the swizzle.
  Expr offset = 0;
  // Whether its text marks static numbers with an underscore.
  bool underscores = false;
  // Where its text has mode 0 in two parts, how many leaves the first has; else 0.
  size_t first_part_leaves = 0;
  CoordinateMapPtr map;  // It acts on the sum of the strides. There is then no swizzle.

  static TensorLayout From(const Layout& layout);

  int rank() const { return static_cast<int>(modes.size()); }
  std::vector<Expr> shape() const;
  std::vector<SymbolicLeaf> leaves() const;
  // Whether an offset is the sum of the strides alone.
  bool is_strided() const { return swizzle.bits == 0 && !map; }
  // Without its swizzle, map and offset; nothing if it has symbols.
  std::optional<Layout> Concrete() const;

  // Coordinate, an entry for each mode -> element offset before any swizzle.
  Expr PlainOffset(const std::vector<Expr>& coordinate) const;
  Expr FirstPlainOffset() const { return PlainOffset(std::vector<Expr>(modes.size())); }
  // The way back, for a layout with no symbols. It is any coordinate where none has that offset.
  std::vector<Expr> CoordinateOfPlain(const Expr& plain_offset) const;
  // Bounds on those offsets.
  Expr LeastPlainOffset() const;
  Expr GreatestPlainOffset() const;
};

std::string ToString(const TensorLayout& layout);

}  // namespace atomcheck
