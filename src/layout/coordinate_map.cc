#include "src/layout/coordinate_map.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "src/base/text.h"
#include "src/expr/evaluate.h"

namespace atomcheck {
namespace {

Layout DenseInStepOrder(const std::vector<int64_t>& extents, std::span<const int64_t> values) {
  std::vector<std::pair<int64_t, size_t>> steps;
  int64_t weight = 1;
  for (const int64_t extent : extents) {
    steps.emplace_back(extent == 1 ? INT64_MAX : std::abs(values[weight] - values[0]),
                       steps.size());
    weight *= extent;
  }
  std::ranges::sort(steps);
  std::vector<Layout> modes(extents.size());
  weight = 1;
  for (const auto& [step, mode] : steps) {
    modes[mode] = {extents[mode], weight};
    weight *= extents[mode];
  }
  return Layout(std::move(modes));
}

// Neighbouring bits of one number that go to neighbouring bits of the result.
struct BitField {
  size_t number;
  int from, to;
  int width = 1;
};

}  // namespace

CoordinateMap::CoordinateMap(std::vector<Expr> coordinate, Expr formula,
                             std::span<const int64_t> values)
    : coordinate_(std::move(coordinate)),
      formula_(std::move(formula)),
      table_(values.size()),
      by_value_(values.size()) {
  std::vector<int64_t> extents(coordinate_.size());
  std::ranges::transform(coordinate_, extents.begin(), ExtentOf);
  dense_ = DenseInStepOrder(extents, values);
  for (int64_t i = 0; i < std::ssize(values); ++i) table_[dense_(i)] = values[i];
  const auto value_of = [&](int32_t offset) { return table_[offset]; };
  std::iota(by_value_.begin(), by_value_.end(), 0);
  std::ranges::stable_sort(by_value_, {}, value_of);
  least_ = value_of(by_value_.front());
  greatest_ = value_of(by_value_.back());
  is_injective_ = std::ranges::adjacent_find(by_value_, {}, value_of) == by_value_.end();
}

Expr CoordinateMap::Of(const std::vector<Expr>& coordinate) const {
  return Substitute(formula_, Pair(coordinate_, coordinate));
}

Expr CoordinateMap::operator()(const Expr& index) const {
  std::vector<Expr> coordinate;
  for (const auto& [extent, stride] : dense_.leaves()) {
    const bool is_outermost = extent > 1 && extent * stride == dense_.size();
    coordinate.push_back(is_outermost ? index / stride : index / stride % extent);
  }
  return Of(coordinate);
}

bool CoordinateMap::IsLinearBijection() const {
  const int64_t size = std::ssize(table_);
  if (!IsPowerOfTwo(size) || !is_injective_ || table_[0] != 0 || least_ != 0 || greatest_ >= size)
    return false;
  for (int64_t i = 1; i < size; ++i) {
    if (table_[i] != (table_[i & (i - 1)] ^ table_[i & -i])) return false;
  }
  return true;
}

Expr CoordinateMap::Undo(const Expr& value) const {
  if (IsLinearBijection()) {
    std::vector<int64_t> images;
    for (int64_t bit = 1; bit <= greatest_; bit *= 2) images.push_back(by_value_[bit]);
    return XorOfImages({value % (greatest_ + 1)}, {images});
  }
  if (greatest_ - least_ >= kMostMappedElements)
    throw InputError("this formula spans more than 2^22 offsets, which is too many to invert");
  std::vector<int64_t> inverse(greatest_ - least_ + 1);
  for (size_t i = table_.size(); i-- > 0;) inverse[table_[i] - least_] = static_cast<int64_t>(i);
  return Expr::Lookup(std::move(inverse), value - least_);
}

std::optional<int64_t> CoordinateMap::Undo(int64_t value) const {
  const auto found =
      std::ranges::lower_bound(by_value_, value, {}, [&](int32_t at) { return table_[at]; });
  if (found == by_value_.end() || table_[*found] != value) return std::nullopt;
  return *found;
}

// Each layer gives a bit of the result at most one of its sources, so within it XOR is addition.
Expr XorOfImages(const std::vector<Expr>& numbers,
                 const std::vector<std::vector<int64_t>>& images) {
  std::vector<std::vector<BitField>> layers;
  std::array<size_t, 64> layers_used{};
  for (size_t number = 0; number < numbers.size(); ++number) {
    for (int from = 0; from < std::ssize(images[number]); ++from) {
      for (auto rest = static_cast<uint64_t>(images[number][from]); rest != 0; rest &= rest - 1) {
        const int to = std::countr_zero(rest);
        const size_t depth = layers_used[to]++;
        if (depth == layers.size()) layers.emplace_back();
        std::vector<BitField>& layer = layers[depth];
        const auto before = std::ranges::find_if(layer, [&](const BitField& field) {
          return field.number == number && field.from + field.width == from &&
                 field.to + field.width == to;
        });
        before == layer.end() ? layer.push_back({number, from, to}) : void(++before->width);
      }
    }
  }
  Expr result = 0;
  for (const std::vector<BitField>& layer : layers) {
    Expr sum = 0;
    for (const BitField& field : layer) {
      const Expr high = numbers[field.number] / (int64_t{1} << field.from);
      const bool is_top = field.from + field.width == std::ssize(images[field.number]);
      sum = sum + (is_top ? high : high % (int64_t{1} << field.width)) * (int64_t{1} << field.to);
    }
    result = result ^ sum;
  }
  return result;
}

}  // namespace atomcheck
