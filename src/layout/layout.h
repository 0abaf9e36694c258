// CuTe's layouts, with extents and strides known at run time.
//
// A layout sends an index to an offset. (4,(2,3)):(6,(3,1)) splits an index into digits of extent
// 4, 2 and 3, first digit fastest, and weights them by 6, 3 and 1: index 5 is (1,(1,0)), offset 9.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "src/expr/expr.h"

namespace atomcheck {

struct Leaf {
  int64_t extent = 1;
  int64_t stride = 0;
  bool operator==(const Leaf&) const = default;
};

class Layout {
 public:
  Layout() = default;  // 1:0
  Layout(int64_t extent, int64_t stride);
  explicit Layout(std::vector<Layout> modes);

  // A leaf for one entry, 1:0 for none.
  static Layout FromLeaves(const std::vector<Leaf>& leaves);
  static Layout ColumnMajor(const std::vector<int64_t>& extents);

  bool is_leaf() const { return modes_.empty(); }
  int rank() const { return is_leaf() ? 1 : static_cast<int>(modes_.size()); }
  // A leaf is its own mode 0.
  const Layout& mode(int i) const { return is_leaf() ? *this : modes_.at(i); }
  std::vector<Layout> modes() const { return is_leaf() ? std::vector{*this} : modes_; }
  std::vector<int64_t> mode_sizes() const;
  std::vector<Leaf> leaves() const;

  int64_t size() const;
  // The span of its offsets.
  int64_t cosize() const;

  // As in CuTe, an index beyond size() continues along the last leaf.
  int64_t operator()(int64_t index) const;
  Expr operator()(const Expr& index) const;
  int64_t operator()(int index) const { return (*this)(int64_t{index}); }
  // For rank 2: (thread, value) -> offset.
  Expr operator()(const Expr& first, const Expr& second) const;

  bool operator==(const Layout&) const = default;

 private:
  Leaf leaf_;
  std::vector<Layout> modes_;
};

// CuTe's text, without underscores.
std::string ToString(const Layout& layout);

// Column-major index -> coordinate. The last entry takes whatever is left over.
std::vector<Expr> Unflatten(const Expr& index, const std::vector<int64_t>& extents);
Expr Flatten(const std::vector<Expr>& coordinate, const std::vector<int64_t>& extents);
int64_t Product(const std::vector<int64_t>& extents);

}  // namespace atomcheck
