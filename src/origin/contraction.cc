#include "src/origin/contraction.h"

#include <algorithm>

#include "src/base/text.h"

namespace atomcheck {
namespace {

constexpr int kTermBits = 60;

// For each mode of a factor, the index that alone tells its position, and is in no earlier mode.
std::vector<std::optional<size_t>> SoleIndices(const BoundTerm& factor, const ElementMap& map) {
  std::vector<std::optional<size_t>> indices(map.shape().size());
  for (size_t mode = 0; mode < factor.subscripts.size(); ++mode) {
    const BoundTerm& subscript = factor.subscripts[mode];
    if (!subscript.buffer && !map.Broadcasts(mode) &&
        !std::ranges::contains(indices, subscript.index))
      indices[mode] = subscript.index;
  }
  return indices;
}

// Hands out the weights of a mixed radix, the lowest first.
class Radix {
 public:
  explicit Radix(int bits) : limit_(Int{1} << bits) {}

  int64_t Take(int64_t extent) {
    const int64_t weight = size();
    size_ = std::min(size_ * extent, limit_ + 1);
    return weight;
  }
  int64_t size() const { return static_cast<int64_t>(size_); }
  bool fits() const { return size_ <= limit_; }

 private:
  Int limit_;
  Int size_ = 1;
};

}  // namespace

Contraction::Contraction(BoundStatement& statement, std::span<const TrackedBuffer> buffers) {
  std::array<std::vector<std::optional<size_t>>, 2> sole;
  for (const BoundTerm& term : statement.factors) {
    const TrackedBuffer& tracked = buffers[*term.buffer];
    sole.at(factors_.size()) = SoleIndices(term, tracked.map);
    factors_.push_back({*term.buffer, &tracked.map, std::vector<Mode>(tracked.map.shape().size())});
    buffer_names_.push_back(tracked.buffer->name);
    index_names_.emplace_back(tracked.map.shape().size());
    is_ambiguous_ |= tracked.map.may_overlap();
    coordinate_.resize(std::max(coordinate_.size(), tracked.map.shape().size()));
  }

  // Neighbours in memory get neighbouring numbers, so that a tile's terms make few intervals.
  Radix positions(kPositionBits), terms(kTermBits);
  std::vector<std::pair<size_t, size_t>> shared_modes;  // Of factor 1 and of factor 0.
  std::vector<Mode*> batches;
  for (size_t factor = 0; factor < factors(); ++factor) {
    const ElementMap& map = *factors_[factor].map;
    const std::vector<BoundTerm>& subscripts = statement.factors[factor].subscripts;
    std::vector<size_t> order(subscripts.size());
    for (size_t mode = 0; mode < order.size(); ++mode) order[mode] = mode;
    std::ranges::stable_sort(order, {}, [&](size_t mode) { return map.LeastStride(mode); });
    const int64_t positions_before = positions.size();
    for (const size_t number : order) {
      const std::optional<size_t> index = sole[factor][number];
      const bool is_summed = statement.IsSummed(subscripts[number]);
      const auto partner = std::ranges::find(sole[1 - factor], index);
      const bool is_shared = index && partner != sole[1 - factor].end();
      Mode& mode = factors_[factor].modes[number];
      mode.extent = map.LeastStride(number) == 0 ? 1 : map.shape()[number];
      mode.broadcasts = map.Broadcasts(number);
      if (index) index_names_[factor][number] = statement.indices[*index].name;
      statement.takes_every_term &= !is_summed || index;
      if (is_shared && factor == 1) {
        shared_modes.emplace_back(number, partner - sole[0].begin());
      } else if (is_summed) {
        mode.part = is_shared ? &FactorShare::shared_term : &FactorShare::own_term;
        mode.weight = terms.Take(mode.extent);
      } else if (is_shared) {
        mode.part = &FactorShare::batch;
        batches.push_back(&mode);
      } else {
        mode.weight = positions.Take(mode.extent);
      }
    }
    rows_[factor] = positions.size() / positions_before;
  }
  for (Mode* mode : batches) mode->weight = positions.Take(mode->extent);
  for (const auto& [second, first] : shared_modes)
    factors_[1].modes[second] = factors_[0].modes[first];
  terms_ = terms.size();

  if (!positions.fits() || !terms.fits()) {
    statement.obstacle =
        Cat("its factors can form more than 2^", positions.fits() ? kTermBits : kPositionBits,
            positions.fits() ? " terms" : " different sums");
  }
  const auto are_mirrored = [](const Mode& first, const Mode& second) {
    return first.part == &FactorShare::row ? second.part == first.part : first == second;
  };
  is_symmetric_ = factors() == 2 && BufferOf(0) == BufferOf(1) &&
                  std::ranges::equal(factors_[0].modes, factors_[1].modes, are_mirrored);
}

std::optional<FactorShare> Contraction::ShareOfSlot(size_t factor, int64_t slot) const {
  const std::span coordinate(coordinate_.data(), factors_[factor].modes.size());
  if (!factors_[factor].map->FindCoordinate(slot, coordinate)) return std::nullopt;
  return ShareOf(factor, coordinate);
}

FactorShare Contraction::ShareOf(size_t factor, std::span<const int64_t> coordinate) const {
  FactorShare share;
  for (size_t number = 0; number < coordinate.size(); ++number) {
    const Mode& mode = factors_[factor].modes[number];
    const int64_t position = coordinate[number];
    share.*mode.part +=
        mode.weight *
        (mode.broadcasts ? factors_[factor].map->FirstAlias(number, position) : position);
  }
  return share;
}

FactorShare Contraction::ShareOf(size_t factor, Number product) const {
  FactorShare share;
  for (const Mode& mode : factors_[factor].modes) {
    const int64_t number = mode.is_summed() ? product.term : product.position;
    share.*mode.part += number / mode.weight % mode.extent * mode.weight;
  }
  return share;
}

std::vector<int64_t> Contraction::CoordinateOf(size_t factor, const FactorShare& share) const {
  std::vector<int64_t> coordinate;
  for (const Mode& mode : factors_[factor].modes)
    coordinate.push_back(share.*mode.part / mode.weight % mode.extent);
  return coordinate;
}

int64_t Contraction::SlotOf(size_t factor, const FactorShare& share) const {
  return factors_[factor].map->SlotOf(CoordinateOf(factor, share));
}

std::optional<int64_t> Contraction::MirrorOf(int64_t position) const {
  if (!is_symmetric_) return std::nullopt;
  const int64_t rows = rows_[0];
  const int64_t first = position % rows, second = position / rows % rows;
  return position + (second - first) + (first - second) * rows;
}

std::string Contraction::NameOf(Number product) const {
  std::vector<std::string> names;
  for (size_t factor = 0; factor < factors(); ++factor)
    names.push_back(NameOf(factor, ShareOf(factor, product)));
  return Join(names, " * ");
}

std::string Contraction::NameOf(size_t factor, const FactorShare& share) const {
  return factors_[factor].map->NameOf(CoordinateOf(factor, share));
}

std::string Contraction::NameOfSum(int64_t position) const {
  std::vector<std::string> names;
  for (size_t factor = 0; factor < factors(); ++factor) {
    const std::vector<int64_t> coordinate =
        CoordinateOf(factor, ShareOf(factor, Number{position, 0}));
    std::vector<std::string> subscripts;
    for (size_t number = 0; number < coordinate.size(); ++number) {
      const std::string& index = index_names_[factor][number];
      subscripts.push_back(!factors_[factor].modes[number].is_summed() ? Cat(coordinate[number])
                           : index.empty()                             ? "..."
                                                                       : index);
    }
    names.push_back(Cat(buffer_names_[factor], '(', Join(subscripts, ","), ')'));
  }
  return Join(names, " * ");
}

std::vector<std::pair<std::string, Int>> Contraction::IndicesOf(int64_t term) const {
  std::vector<std::pair<std::string, Int>> values;
  for (size_t factor = 0; factor < factors(); ++factor) {
    for (size_t number = 0; number < factors_[factor].modes.size(); ++number) {
      const Mode& mode = factors_[factor].modes[number];
      const std::string& index = index_names_[factor][number];
      const bool is_repeat = factor == 1 && mode.part == &FactorShare::shared_term;
      if (mode.is_summed() && !index.empty() && !is_repeat)
        values.emplace_back(index, term / mode.weight % mode.extent);
    }
  }
  return values;
}

}  // namespace atomcheck
