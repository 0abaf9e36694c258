#include "src/simulate/strided_copy.h"

#include <algorithm>
#include <cstring>
#include <ranges>
#include <span>

#include "src/layout/algebra.h"
#include "src/layout/preimage.h"

namespace atomcheck {
namespace {

using Axis = StridedCopy::Axis;

constexpr int64_t kSlabBytes = int64_t{4} << 20;
// Few enough rows at a time that their cache lines all stay, even at a pitch that is a power of
// two.
constexpr int64_t kTileRows = 8;

struct Loop {
  int64_t extent, from_stride, to_stride;
};

template <size_t kBytes>
void CopyElements(const char* from, char* to, Loop outer, Loop inner) {
  for (int64_t first = 0; first < inner.extent; first += kTileRows) {
    const int64_t end = std::min(first + kTileRows, inner.extent);
    for (int64_t i = 0; i < outer.extent; ++i) {
      for (int64_t j = first; j < end; ++j) {
        std::memcpy(to + i * outer.to_stride + j * inner.to_stride,
                    from + i * outer.from_stride + j * inner.from_stride, kBytes);
      }
    }
  }
}

// The last loop is over bytes that are contiguous at both ends.
void Copy(const char* from, char* to, std::span<const Loop> loops) {
  const Loop& loop = loops.front();
  if (loops.size() == 1) return static_cast<void>(std::memcpy(to, from, loop.extent));
  switch (loops.size() == 3 ? loops.back().extent : 0) {
    case 1:
      return CopyElements<1>(from, to, loop, loops[1]);
    case 2:
      return CopyElements<2>(from, to, loop, loops[1]);
    case 4:
      return CopyElements<4>(from, to, loop, loops[1]);
    default:
      for (int64_t i = 0; i < loop.extent; ++i)
        Copy(from + i * loop.from_stride, to + i * loop.to_stride, loops.subspan(1));
  }
}

std::vector<Loop> LoopsOver(std::vector<Axis> axes, bool loads) {
  // The axis that is densest in the image goes next to the one that is densest in the file.
  if (axes.size() > 3) {
    const auto densest = std::min_element(
        axes.begin(), axes.end() - 2,
        [](const Axis& a, const Axis& b) { return Abs(a.image_stride) < Abs(b.image_stride); });
    std::iter_swap(densest, axes.end() - 3);
  }
  std::vector<Loop> loops;
  loops.reserve(axes.size());
  for (const Axis& axis : axes)
    loops.push_back({axis.extent, loads ? axis.file_stride : axis.image_stride,
                     loads ? axis.image_stride : axis.file_stride});
  return loops;
}

}  // namespace

std::optional<StridedCopy> StridedCopy::For(const Tensor& tensor, int64_t file_bits,
                                            bool is_column_major) {
  const int64_t bits = tensor.type.bits;
  const bool is_plain = (tensor.space == Space::kGlobal || tensor.space == Space::kShared) &&
                        tensor.layout.is_strided();
  if (!is_plain || file_bits != bits || tensor.type.pitch_bits != bits) return std::nullopt;

  // In bits, and innermost in the file first.
  std::vector<Layout> modes = tensor.ConcreteLayout().modes();
  if (!is_column_major) std::ranges::reverse(modes);
  std::vector<Leaf> leaves = {{bits, 1}};
  for (const Leaf& leaf : Layout(modes).leaves())
    leaves.push_back({leaf.extent, leaf.extent == 1 ? 0 : CheckedMul(leaf.stride, bits)});
  leaves = Coalesce(Layout::FromLeaves(leaves)).leaves();
  const int64_t first_bit =
      ConcreteValue(tensor.BitAddress(std::vector<Expr>(modes.size())), "an address");
  const auto is_whole = [](const Leaf& leaf) { return leaf.stride % kByteBits == 0; };
  if (leaves[0].stride != 1 || (leaves[0].extent | first_bit) % kByteBits != 0 ||
      !std::ranges::all_of(leaves | std::views::drop(1), is_whole) || !StridesNest(leaves)) {
    return std::nullopt;
  }

  StridedCopy copy;
  copy.first_address_ = first_bit / kByteBits;
  copy.axes_ = {{leaves[0].extent / kByteBits, 1, 1}};
  for (const Leaf& leaf : leaves | std::views::drop(1)) {
    const Axis inner = copy.axes_.front();
    copy.axes_.insert(copy.axes_.begin(),
                      {leaf.extent, inner.extent * inner.file_stride, leaf.stride / kByteBits});
  }
  return copy;
}

void StridedCopy::ForEachSlab(
    size_t axis, int64_t address,
    const std::function<void(const Axes&, int64_t address)>& visit) const {
  const Axis& cut = axes_[axis];
  const int64_t step = std::max<int64_t>(kSlabBytes / cut.file_stride, 1);
  Axes slab(axes_.begin() + static_cast<int64_t>(axis), axes_.end());
  for (int64_t i = 0; i < cut.extent; i += step) {
    slab[0].extent = std::min(step, cut.extent - i);
    if (cut.file_stride > kSlabBytes) {
      ForEachSlab(axis + 1, address + i * cut.image_stride, visit);
    } else {
      visit(slab, address + i * cut.image_stride);
    }
  }
}

void StridedCopy::Load(const std::function<std::string_view(int64_t)>& next, char* image) const {
  ForEachSlab(0, first_address_, [&](const Axes& slab, int64_t address) {
    Copy(next(slab[0].extent * slab[0].file_stride).data(), image + address, LoopsOver(slab, true));
  });
}

void StridedCopy::Save(const char* image, const ByteSink& write) const {
  std::string bytes;
  ForEachSlab(0, first_address_, [&](const Axes& slab, int64_t address) {
    bytes.resize(slab[0].extent * slab[0].file_stride);
    Copy(image + address, bytes.data(), LoopsOver(slab, false));
    write(bytes);
  });
}

}  // namespace atomcheck
