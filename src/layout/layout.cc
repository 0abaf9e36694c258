#include "src/layout/layout.h"

#include <utility>

#include "src/base/text.h"

namespace atomcheck {
namespace {

std::string TupleText(const Layout& layout, int64_t Leaf::* field) {
  if (layout.is_leaf()) return Cat(layout.leaves()[0].*field);
  std::vector<std::string> parts;
  for (const Layout& mode : layout.modes()) parts.push_back(TupleText(mode, field));
  return Cat('(', Join(parts, ","), ')');
}

}  // namespace

Layout::Layout(int64_t extent, int64_t stride) : leaf_{extent, stride} {
  if (extent < 1) throw InputError(Cat("an extent must be positive, not ", extent));
}

Layout::Layout(std::vector<Layout> modes) : modes_(std::move(modes)) {}

Layout Layout::FromLeaves(const std::vector<Leaf>& leaves) {
  std::vector<Layout> modes;
  modes.reserve(leaves.size());
  for (const Leaf& leaf : leaves) modes.emplace_back(leaf.extent, leaf.stride);
  return modes.size() == 1 ? modes[0] : Layout(std::move(modes));
}

Layout Layout::ColumnMajor(const std::vector<int64_t>& extents) {
  std::vector<Layout> modes;
  int64_t stride = 1;
  for (const int64_t extent : extents) {
    modes.emplace_back(extent, extent == 1 ? 0 : stride);
    stride = CheckedMul(stride, extent);
  }
  return Layout(std::move(modes));
}

std::vector<int64_t> Layout::mode_sizes() const {
  std::vector<int64_t> sizes;
  sizes.reserve(rank());
  for (int i = 0; i < rank(); ++i) sizes.push_back(mode(i).size());
  return sizes;
}

std::vector<Leaf> Layout::leaves() const {
  if (is_leaf()) return {leaf_};
  std::vector<Leaf> all;
  for (const Layout& mode : modes_) {
    for (const Leaf& leaf : mode.leaves()) all.push_back(leaf);
  }
  return all;
}

int64_t Layout::size() const { return is_leaf() ? leaf_.extent : Product(mode_sizes()); }

int64_t Layout::cosize() const {
  int64_t span = 1;
  for (const Leaf& leaf : leaves()) {
    span = CheckedAdd(span, CheckedMul(leaf.extent - 1, Narrow(Abs(leaf.stride))));
  }
  return span;
}

int64_t Layout::operator()(int64_t index) const {
  if (is_leaf()) return CheckedMul(index, leaf_.stride);
  int64_t offset = 0;
  for (const Layout& mode : modes_) {
    const int64_t extent = mode.size();
    offset = CheckedAdd(offset, mode(&mode == &modes_.back() ? index : index % extent));
    index /= extent;
  }
  return offset;
}

Expr Layout::operator()(const Expr& index) const {
  if (is_leaf()) return index * leaf_.stride;
  const std::vector<Expr> coordinate = Unflatten(index, mode_sizes());
  Expr offset = 0;
  for (size_t i = 0; i < modes_.size(); ++i) offset = offset + modes_[i](coordinate[i]);
  return offset;
}

Expr Layout::operator()(const Expr& first, const Expr& second) const {
  return modes_.at(0)(first) + modes_.at(1)(second);
}

std::string ToString(const Layout& layout) {
  return Cat(TupleText(layout, &Leaf::extent), ':', TupleText(layout, &Leaf::stride));
}

std::vector<Expr> Unflatten(const Expr& index, const std::vector<int64_t>& extents) {
  std::vector<Expr> coordinate;
  int64_t weight = 1;
  for (size_t i = 0; i < extents.size(); ++i) {
    coordinate.push_back(i + 1 < extents.size() ? index / weight % extents[i] : index / weight);
    weight = CheckedMul(weight, extents[i]);
  }
  return coordinate;
}

Expr Flatten(const std::vector<Expr>& coordinate, const std::vector<int64_t>& extents) {
  Expr index = 0;
  for (size_t i = extents.size(); i-- > 0;) index = index * extents[i] + coordinate.at(i);
  return index;
}

int64_t Product(const std::vector<int64_t>& extents) {
  int64_t product = 1;
  for (const int64_t extent : extents) product = CheckedMul(product, extent);
  return product;
}

}  // namespace atomcheck
