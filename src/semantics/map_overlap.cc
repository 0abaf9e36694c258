#include "src/semantics/map_overlap.h"

#include <algorithm>
#include <array>
#include <span>

#include "src/semantics/tma_moves.h"

namespace atomcheck {
namespace {

constexpr int64_t kMostSteps = 64;
// The driver refuses anything larger, and below it no product overflows.
constexpr Int kLargestSize = Int{1} << 40;

struct Axis {
  Int stride_bits = 0;
  Int extent = 0;
  size_t dimension = 0;

  auto operator<=>(const Axis&) const = default;
};

// 0 unless it is a positive number that the driver may take.
Int KnownSize(const Expr& size) {
  const Int value = size.constant().value_or(0);
  return value > 0 && value <= kLargestSize ? value : 0;
}

// The outer dimensions that move and keep their own rows apart, the widest stride first.
std::vector<Axis> MovingAxes(const TensorMap& map, Int row_bits) {
  std::vector<Axis> axes;
  for (size_t i = 1; i < map.dims.size(); ++i) {
    const Axis axis{KnownSize(map.strides_bytes[i - 1]) * kByteBits, KnownSize(map.dims[i]), i};
    if (axis.stride_bits >= row_bits && axis.extent > 1) axes.push_back(axis);
  }
  std::ranges::sort(axes, std::greater());
  return axes;
}

// Whether steps along these axes, forwards or back, come to within a row of this distance. Each
// axis is taken to just before it and to just after.
bool ComesWithinRow(Int distance_bits, std::span<const Axis> axes, Int row_bits) {
  distance_bits = Abs(distance_bits);
  if (axes.empty()) return distance_bits < row_bits;
  const Axis& axis = axes.front();
  const Int before = distance_bits / axis.stride_bits;
  return std::ranges::any_of(std::array{before, before + 1}, [&](Int steps) {
    const Int taken_bits = std::min(steps, axis.extent - 1) * axis.stride_bits;
    return ComesWithinRow(distance_bits - taken_bits, axes.subspan(1), row_bits);
  });
}

}  // namespace

int64_t StepsToOverlap(const TensorMap& map, size_t dimension) {
  if (map.rank() < 1 || map.rank() > kMostTmaRank) return 0;
  const Int row_bits = KnownSize(map.dims[0]) * map.type->bits;
  if (row_bits == 0) return 0;
  const std::vector<Axis> axes = MovingAxes(map, row_bits);
  const auto own = std::ranges::find(axes, dimension, &Axis::dimension);
  if (own == axes.end()) return 0;
  for (int64_t steps = 1; steps < own->extent && steps <= kMostSteps; ++steps) {
    if (ComesWithinRow(steps * own->stride_bits, {own + 1, axes.end()}, row_bits)) return steps;
  }
  return 0;
}

}  // namespace atomcheck
