#include "src/notation/linear_layout.h"

#include <algorithm>

#include "src/layout/algebra.h"

namespace atomcheck {
namespace {

constexpr int kMostBits = 30;

void FitShape(const Bases& bases, std::vector<int64_t>& shape) {
  if (bases.empty() || std::ssize(bases) > kMostBits)
    throw InputError(Cat("a linear layout needs between 1 and ", kMostBits, " bases"));
  const bool is_given = !shape.empty();
  if (!is_given) shape.assign(bases[0].size(), 1);
  for (const std::vector<int64_t>& basis : bases) {
    if (basis.size() != shape.size() || basis.empty())
      throw InputError(Cat("each basis needs ", shape.size(), " entries, as the shape has"));
    for (size_t i = 0; i < basis.size(); ++i) {
      if (!is_given)
        shape[i] = std::max(shape[i], int64_t{1} << std::min(BitLength(basis[i]), kMostBits));
      if (basis[i] >= shape[i] || !IsPowerOfTwo(shape[i]))
        throw InputError(Cat("the basis (", Join(basis, ", "), ") does not fit the shape (",
                             Join(shape, ", "), "), whose extents must be powers of two"));
    }
  }
  if (BitLength(Product(shape)) > kMostBits)
    throw InputError(Cat("a linear layout may have fewer than 2^", kMostBits, " elements"));
}

// Column-major.
int64_t IndexOf(const std::vector<int64_t>& coordinate, const std::vector<int64_t>& shape) {
  int64_t index = 0;
  for (size_t i = shape.size(); i-- > 0;) index = index * shape[i] + coordinate[i];
  return index;
}

// For each bit of the column-major index, the offset that has it alone.
std::vector<int64_t> Invert(const Bases& offsets, const std::vector<int64_t>& shape) {
  std::vector<std::pair<int64_t, int64_t>> rows;  // An index, and its offset.
  for (const std::vector<int64_t>& basis : offsets)
    rows.emplace_back(IndexOf(basis, shape), int64_t{1} << rows.size());
  std::vector<int64_t> inverse(BitLength(Product(shape)) - 1);
  for (size_t bit = 0; bit < inverse.size(); ++bit) {
    const auto pivot =
        std::find_if(rows.begin() + static_cast<int64_t>(std::min(bit, rows.size())), rows.end(),
                     [&](const auto& row) { return (row.first >> bit & 1) != 0; });
    if (pivot == rows.end() || rows.size() != inverse.size())
      throw InputError("these bases do not give each element exactly one offset");
    std::swap(*pivot, rows[bit]);
    for (auto& row : rows) {
      if (&row != &rows[bit] && (row.first >> bit & 1) != 0)
        row = {row.first ^ rows[bit].first, row.second ^ rows[bit].second};
    }
  }
  for (size_t bit = 0; bit < inverse.size(); ++bit) inverse[bit] = rows[bit].second;
  return inverse;
}

// The one that leaves each offset a single bit, and so a stride.
Swizzle FindSwizzle(const std::vector<int64_t>& offsets) {
  const int width = static_cast<int>(offsets.size());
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
  throw InputError(
      "no single Sw<B,M,S> gives this layout; a raw step can take its addresses as an expression");
}

}  // namespace

PrintedLayout DistributedLayout(const Bases& registers, const Bases& threads,
                                std::vector<int64_t> shape) {
  Bases all = registers;
  all.insert(all.end(), threads.begin(), threads.end());
  FitShape(all, shape);
  int64_t taken = 0;
  std::vector<Layout> modes;
  for (const Bases& bases : {threads, registers}) {
    std::vector<Leaf> leaves;
    for (const std::vector<int64_t>& basis : bases) {
      leaves.push_back({2, IndexOf(basis, shape)});
      if ((taken & leaves.back().stride) != 0)
        throw InputError(Cat(
            "the basis (", Join(basis, ", "),
            ") shares a bit with another, and a (thread, value) layout adds where Triton XORs"));
      taken |= leaves.back().stride;
    }
    modes.push_back(Coalesce(Layout::FromLeaves(leaves)));
  }
  return {.text = ToString(Layout(modes)), .tiler = shape, .space = Space::kRegisters};
}

PrintedLayout SharedLayout(const Bases& offsets, std::vector<int64_t> shape) {
  FitShape(offsets, shape);
  const std::vector<int64_t> inverse = Invert(offsets, shape);
  const Swizzle swizzle = FindSwizzle(inverse);
  std::vector<Layout> modes;
  size_t bit = 0;
  for (const int64_t extent : shape) {
    std::vector<Leaf> leaves;
    for (int64_t weight = 1; weight < extent; weight *= 2)
      leaves.push_back({2, swizzle(inverse[bit++])});
    modes.push_back(Coalesce(Layout::FromLeaves(leaves)));
  }
  return {.text = ToString(Layout(modes)),
          .swizzle = swizzle,
          .swizzle_unit = SwizzleUnit::kElements,
          .space = Space::kShared};
}

}  // namespace atomcheck
