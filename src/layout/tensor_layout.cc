#include "src/layout/tensor_layout.h"

#include "src/expr/syntax.h"
#include "src/layout/formula_layout.h"
#include "src/layout/preimage.h"

namespace atomcheck {
namespace {

std::string Grouped(const std::vector<std::string>& parts) {
  return parts.size() == 1 ? parts[0] : Cat('(', Join(parts, ","), ')');
}

std::string TupleText(const TensorLayout& layout, Expr SymbolicLeaf::* number,
                      bool SymbolicLeaf::* dynamic) {
  std::vector<std::string> modes;
  for (const std::vector<SymbolicLeaf>& mode : layout.modes) {
    std::vector<std::string> parts;
    parts.reserve(mode.size());
    for (const SymbolicLeaf& leaf : mode) {
      parts.push_back(Cat(layout.underscores && !(leaf.*dynamic) ? "_" : "", leaf.*number));
    }
    // An SM100 MMA's rows and columns are told apart only by where mode 0 is split.
    const bool is_split = modes.empty() && layout.rank() > 2 && layout.first_part_leaves > 0 &&
                          layout.first_part_leaves < parts.size();
    if (is_split) {
      const auto split = parts.begin() + static_cast<ptrdiff_t>(layout.first_part_leaves);
      parts = {Grouped({parts.begin(), split}), Grouped({split, parts.end()})};
    }
    modes.push_back(Grouped(parts));
  }
  return modes.size() == 1 && layout.modes[0].size() == 1 ? modes[0]
                                                          : Cat('(', Join(modes, ","), ')');
}

}  // namespace

TensorLayout TensorLayout::From(const Layout& layout) {
  TensorLayout result;
  for (const Layout& mode : layout.modes()) {
    result.modes.emplace_back();
    for (const Leaf& leaf : mode.leaves())
      result.modes.back().push_back({leaf.extent, leaf.stride});
  }
  return result;
}

std::vector<Expr> TensorLayout::shape() const {
  std::vector<Expr> extents;
  for (const std::vector<SymbolicLeaf>& mode : modes) {
    extents.emplace_back(1);
    for (const SymbolicLeaf& leaf : mode) extents.back() = extents.back() * leaf.extent;
  }
  return extents;
}

std::vector<SymbolicLeaf> TensorLayout::leaves() const {
  std::vector<SymbolicLeaf> all;
  for (const auto& mode : modes) all.insert(all.end(), mode.begin(), mode.end());
  return all;
}

std::optional<Layout> TensorLayout::Concrete() const {
  std::vector<Layout> concrete;
  for (const std::vector<SymbolicLeaf>& mode : modes) {
    std::vector<Leaf> numbers;
    for (const SymbolicLeaf& leaf : mode) {
      const std::optional<Int> extent = leaf.extent.constant();
      const std::optional<Int> stride = leaf.stride.constant();
      if (!extent || !stride) return std::nullopt;
      numbers.push_back({Narrow(*extent), Narrow(*stride)});
    }
    concrete.push_back(Layout::FromLeaves(numbers));
  }
  return Layout(std::move(concrete));
}

Expr TensorLayout::PlainOffset(const std::vector<Expr>& coordinate) const {
  if (map && offset.Is(0) && Concrete() == map->dense())
    return map->Of({coordinate.begin(), coordinate.begin() + rank()});
  Expr sum = offset;
  for (size_t i = 0; i < modes.size(); ++i) {
    Expr rest = coordinate.at(i);
    for (const SymbolicLeaf& leaf : modes[i]) {
      sum = sum + (&leaf == &modes[i].back() ? rest : rest % leaf.extent) * leaf.stride;
      rest = rest / leaf.extent;
    }
  }
  return map ? (*map)(sum) : sum;
}

std::vector<Expr> TensorLayout::CoordinateOfPlain(const Expr& plain_offset) const {
  const Layout strides = Concrete().value();
  return Unflatten(Preimage(strides, (map ? map->Undo(plain_offset) : plain_offset) - offset),
                   strides.mode_sizes());
}

Expr TensorLayout::LeastPlainOffset() const {
  if (map) return map->least();
  Expr sum = offset;
  for (const SymbolicLeaf& leaf : leaves()) sum = sum + (leaf.extent - 1) * Min(0, leaf.stride);
  return sum;
}

Expr TensorLayout::GreatestPlainOffset() const {
  if (map) return map->greatest();
  Expr sum = offset;
  for (const SymbolicLeaf& leaf : leaves()) sum = sum + (leaf.extent - 1) * Max(leaf.stride, 0);
  return sum;
}

std::string ToString(const TensorLayout& layout) {
  if (layout.map) {
    LayoutFormula formula = FormulaOver(layout.shape());
    if (layout.Concrete() == layout.map->dense()) formula.coordinate = layout.map->coordinate();
    formula.results = {layout.PlainOffset(formula.coordinate)};
    return ToString(formula);
  }
  std::string text;
  if (layout.swizzle.bits != 0 || !layout.offset.Is(0)) {
    text = Cat(layout.swizzle, " o ");
    if (layout.pointer_bits != 0) text += Cat("smem_ptr[", layout.pointer_bits, "b](unset) o ");
    if (!layout.offset.Is(0)) text += Cat(layout.offset, " o ");
  }
  return Cat(text, TupleText(layout, &SymbolicLeaf::extent, &SymbolicLeaf::dynamic_extent), ':',
             TupleText(layout, &SymbolicLeaf::stride, &SymbolicLeaf::dynamic_stride));
}

}  // namespace atomcheck
