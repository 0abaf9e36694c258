#include "src/notation/linear_layout.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "src/expr/sweep.h"
#include "src/ir/tensor_memory.h"
#include "src/layout/algebra.h"
#include "src/layout/formula_layout.h"

namespace atomcheck {
namespace {

using enum LinearAxis;

constexpr int kMostBits = 30;

// Column-major.
int64_t IndexOf(const std::vector<int64_t>& coordinate, const std::vector<int64_t>& shape) {
  int64_t index = 0;
  for (size_t i = shape.size(); i-- > 0;) index = index * shape[i] + coordinate[i];
  return index;
}

std::vector<int64_t> IndexesOf(const Bases& bases, const std::vector<int64_t>& shape) {
  std::vector<int64_t> indexes;
  for (const std::vector<int64_t>& basis : bases) indexes.push_back(IndexOf(basis, shape));
  return indexes;
}

// For each of the low `bits` bits, the set of `images` whose XOR has it alone. Nothing unless there
// is exactly one such set. Images of zero are in none.
std::optional<std::vector<int64_t>> Invert(const std::vector<int64_t>& images, int bits) {
  std::vector<std::pair<int64_t, int64_t>> rows;  // An XOR, and its set.
  for (size_t i = 0; i < images.size(); ++i) {
    if (images[i] != 0) rows.emplace_back(images[i], int64_t{1} << i);
  }
  if (std::ssize(rows) != bits) return std::nullopt;
  for (int bit = 0; bit < bits; ++bit) {
    const auto has_bit = [&](const auto& row) { return (row.first >> bit & 1) != 0; };
    const auto pivot = std::find_if(rows.begin() + bit, rows.end(), has_bit);
    if (pivot == rows.end()) return std::nullopt;
    std::swap(*pivot, rows[bit]);
    for (auto& row : rows) {
      if (&row != &rows[bit] && has_bit(row))
        row = {row.first ^ rows[bit].first, row.second ^ rows[bit].second};
    }
  }
  return rows | std::views::values | std::ranges::to<std::vector>();
}

// The one that leaves each offset a single bit, and so a stride.
std::optional<Swizzle> FindSwizzle(const std::vector<int64_t>& offsets, int width) {
  for (int bits = 0; bits < std::max(width, 1); ++bits) {
    for (int base = 0; base + bits <= width; ++base) {
      for (int shift = bits; bits + base + shift <= width; ++shift) {
        const Swizzle swizzle{bits, base, shift};
        if (std::ranges::all_of(offsets,
                                [&](int64_t offset) { return IsPowerOfTwo(swizzle(offset)); }))
          return swizzle;
      }
    }
  }
  return std::nullopt;
}

// What each bit of a column-major index gives, mode by mode.
std::vector<std::vector<int64_t>> ByMode(std::span<const int64_t> by_bit,
                                         const std::vector<int64_t>& shape) {
  std::vector<std::vector<int64_t>> modes;
  for (const int64_t extent : shape) {
    const std::span<const int64_t> own = by_bit.first(BitLength(extent) - 1);
    modes.emplace_back(own.begin(), own.end());
    by_bit = by_bit.subspan(own.size());
  }
  return modes;
}

std::vector<Layout> ModesOfStrides(const std::vector<std::vector<int64_t>>& strides_of_bits) {
  std::vector<Layout> modes;
  for (const std::vector<int64_t>& strides : strides_of_bits) {
    std::vector<Leaf> leaves;
    leaves.reserve(strides.size());
    for (const int64_t stride : strides) leaves.push_back({2, stride});
    modes.push_back(Coalesce(Layout::FromLeaves(leaves)));
  }
  return modes;
}

Expr Padded(const Expr& offset, const std::vector<Padding>& padding) {
  Expr sum = offset;
  for (const Padding& gap : padding) sum = sum + offset / gap.interval * gap.elements;
  return sum;
}

TensorLayout InTensorMemory(const LinearLayout& layout, std::vector<int64_t> offsets,
                            int64_t element_bits) {
  if (element_bits == 0 || kTmemCellBits % element_bits != 0)
    throw InputError("a layout in tensor memory needs a type that divides its cells of 32 bits");
  const int64_t columns = int64_t{1} << layout[kColumn].size();
  for (int64_t& offset : offsets) {
    if (!IsPowerOfTwo(offset)) throw InputError("a layout in tensor memory cannot have an XOR");
    if (offset >= columns) offset = offset / columns * (kTmemLanePitchBits / element_bits);
  }
  std::vector<Layout> modes = ModesOfStrides(ByMode(offsets, layout.shape));
  int64_t pitch = RoundUp(columns, kTmemCellBits / element_bits);
  for (const int64_t count : layout.buffers | std::views::reverse)
    modes.emplace_back(count, std::exchange(pitch, CheckedMul(pitch, count)));
  return TensorLayout::From(Layout(modes));
}

// The bits of `value` that `mask` has, packed together.
int64_t Gathered(int64_t value, int64_t mask) {
  int64_t packed = 0;
  for (int bit = BitLength(mask); bit-- > 0;) {
    if ((mask >> bit & 1) != 0) packed = packed << 1 | (value >> bit & 1);
  }
  return packed;
}

bool IsLinear(std::span<const int64_t> values) {
  for (size_t i = 1; i < values.size(); ++i) {
    if (values[i] != (values[i & (i - 1)] ^ values[i & -i])) return false;
  }
  return IsPowerOfTwo(std::ssize(values)) && values[0] == 0;
}

std::vector<int64_t> CoordinateOf(int64_t index, const std::vector<int64_t>& shape) {
  return ConcreteValues(Unflatten(index, shape), "a coordinate");
}

}  // namespace

std::vector<LinearAxis> LinearLayout::axes() const {
  if (space == Space::kRegisters) return {kRegister, kLane, kWarp, kBlock};
  if (space == Space::kTensorMemory) return {kRow, kColumn, kBlock};
  return {kOffset, kBlock};
}

std::vector<int64_t> LinearLayout::LeastShape(size_t rank) const {
  std::vector<int64_t> least(rank, 1);
  for (const std::vector<int64_t>& basis : bases | std::views::join) {
    if (basis.size() != rank) throw InputError(Cat("each basis needs ", rank, " entries"));
    for (size_t i = 0; i < rank; ++i)
      least[i] = std::max(least[i], int64_t{1} << std::min(BitLength(basis[i]), kMostBits));
  }
  return least;
}

void LinearLayout::Check() const {
  const std::vector<int64_t> least = LeastShape(shape.size());
  if (!std::ranges::all_of(shape, IsPowerOfTwo))
    throw InputError(
        Cat("the extents of a linear layout are powers of two, not ", Join(shape, "x")));
  if (!std::ranges::equal(least, shape, std::less_equal{}))
    throw InputError(
        Cat("these bases need a shape of ", Join(least, "x"), ", not ", Join(shape, "x")));
  if (BitLength(Product(shape)) > kMostBits ||
      std::ranges::distance(bases | std::views::join) > kMostBits)
    throw InputError(Cat("a linear layout may have at most ", kMostBits,
                         " bases, and fewer than 2^", kMostBits, " elements"));
}

LinearLayout LinearLayout::OfOneBlock() const {
  LinearLayout own = *this;
  own[kBlock].clear();
  const auto bits_of = [&](const auto& all) {
    int64_t bits = 0;
    for (const std::vector<int64_t>& basis : all) bits |= IndexOf(basis, shape);
    return bits;
  };
  const int64_t outer_bits = bits_of((*this)[kBlock]) & ~bits_of(own.bases | std::views::join);
  std::vector<int64_t> places;
  for (const int64_t index : IndexesOf((*this)[kBlock], shape)) {
    places.push_back(Gathered(index, outer_bits));
    if (index != 0 && places.back() == 0)
      throw InputError("the blocks of this layout hold parts of each other's rows and columns");
  }
  if (!Invert(places, std::popcount(static_cast<uint64_t>(outer_bits))))
    throw InputError("the blocks of this layout do not each hold one part of the tensor");
  const std::vector<int64_t> kept = CoordinateOf(Product(shape) - 1 - outer_bits, shape);
  for (size_t i = 0; i < shape.size(); ++i) {
    own.shape[i] = Gathered(kept[i], kept[i]) + 1;
    for (std::vector<int64_t>& basis : own.bases | std::views::join)
      basis[i] = Gathered(basis[i], kept[i]);
  }
  return own;
}

TensorLayout MemoryLayoutOf(const LinearLayout& layout, int64_t element_bits) {
  Bases bases = layout[kOffset];
  bases.append_range(layout[kColumn]);
  bases.append_range(layout[kRow]);
  std::optional<std::vector<int64_t>> offsets =
      Invert(IndexesOf(bases, layout.shape), BitLength(Product(layout.shape)) - 1);
  if (!offsets) throw InputError("these bases do not give each element exactly one offset");
  if (layout.space == Space::kTensorMemory) return InTensorMemory(layout, *offsets, element_bits);

  const std::optional<Swizzle> swizzle = FindSwizzle(*offsets, static_cast<int>(bases.size()));
  int64_t pitch = int64_t{1} << bases.size();
  if (swizzle && layout.padding.empty()) {
    for (int64_t& offset : *offsets) offset = (*swizzle)(offset);
    std::vector<Layout> modes = ModesOfStrides(ByMode(*offsets, layout.shape));
    for (const int64_t count : layout.buffers | std::views::reverse)
      modes.emplace_back(count, std::exchange(pitch, CheckedMul(pitch, count)));
    TensorLayout cute = TensorLayout::From(Layout(modes));
    cute.swizzle = *swizzle;
    return cute;
  }
  std::vector<Expr> extents(layout.shape.begin(), layout.shape.end());
  extents.append_range(layout.buffers | std::views::reverse);
  LayoutFormula formula = FormulaOver(extents);
  const std::span<const Expr> coordinate = formula.coordinate;
  Expr offset = XorOfImages({std::from_range, coordinate.first(layout.shape.size())},
                            ByMode(*offsets, layout.shape));
  for (const Expr& buffer : coordinate.subspan(layout.shape.size()))
    offset = offset + buffer * std::exchange(pitch, CheckedMul(pitch, ExtentOf(buffer)));
  formula.results = {Padded(offset, layout.padding)};
  return LayoutOfFormula(formula);
}

TensorLayout ThreadLayoutOf(const LinearLayout& layout) {
  std::vector<std::vector<int64_t>> images = {IndexesOf(layout[kLane], layout.shape),
                                              IndexesOf(layout[kRegister], layout.shape)};
  images[0].append_range(IndexesOf(layout[kWarp], layout.shape));
  int64_t taken = 0, sum = 0;
  for (const int64_t image : images | std::views::join) taken |= image, sum += image;
  // Where no two bases share a bit, XOR is addition.
  if (taken == sum) return TensorLayout::From(Layout(ModesOfStrides(images)));
  LayoutFormula formula =
      FormulaOver({int64_t{1} << images[0].size(), int64_t{1} << images[1].size()});
  formula.results = {XorOfImages(formula.coordinate, images)};
  return LayoutOfFormula(formula);
}

std::optional<LinearLayout> AsLinear(const Tensor& tensor, int64_t warp_lanes) {
  if (tensor.in_memory() && !tensor.layout.Concrete()) return std::nullopt;
  LinearLayout linear{.space = tensor.in_memory() ? Space::kShared : Space::kRegisters,
                      .shape = ConcreteValues(tensor.shape(), "an extent")};
  const int64_t threads = tensor.in_memory() ? 1 : tensor.tiling.threads();
  const int64_t count =
      tensor.in_memory() ? Product(linear.shape) : CheckedMul(threads, tensor.slots());
  if (count > kMostMappedElements || !std::ranges::all_of(linear.shape, IsPowerOfTwo))
    return std::nullopt;
  const Expr point = Expr::Index("point", count);
  Tensor placed = tensor;
  placed.base_bytes = 0;
  const Expr image =
      tensor.in_memory()
          ? placed.BitAddress(Unflatten(point, linear.shape)) / tensor.type.bits
          : Flatten(tensor.CoordinateOfSlot(point % threads, point / threads), linear.shape);
  const std::vector<int64_t> values = Tabulate({point}, {image})[0];
  if (!IsLinear(values) || std::ranges::max(values) >= Product(linear.shape)) return std::nullopt;
  std::vector<int64_t> images;
  for (int64_t bit = 1; bit < count; bit *= 2) images.push_back(values[bit]);
  if (!tensor.in_memory()) {
    for (int64_t bit = 1; const int64_t index : images) {
      const LinearAxis axis = bit >= threads ? kRegister : bit >= warp_lanes ? kWarp : kLane;
      linear[axis].push_back(CoordinateOf(index, linear.shape));
      bit *= 2;
    }
    return linear;
  }
  const auto indexes = Invert(images, static_cast<int>(images.size()));
  if (!indexes) return std::nullopt;
  for (const int64_t index : *indexes) linear[kOffset].push_back(CoordinateOf(index, linear.shape));
  return linear;
}

}  // namespace atomcheck
