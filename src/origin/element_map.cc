#include "src/origin/element_map.h"

#include <algorithm>

#include "src/base/text.h"

namespace atomcheck {
namespace {

// Where strides overlap, finding a coordinate is a subset sum.
constexpr int64_t kMostSearchTries = int64_t{1} << 22;

}  // namespace

ElementMap::ElementMap(const GlobalBuffer& buffer) : buffer_(&buffer) {
  if (!buffer.tensor) return;
  const Tensor& tensor = *buffer.tensor;
  const Layout layout = tensor.ConcreteLayout();
  shape_ = ConcreteValues(tensor.shape(), "an extent");
  swizzle_ = tensor.layout.swizzle;
  map_ = tensor.layout.map;
  least_offset_ = map_ ? 0 : ConcreteValue(tensor.layout.LeastPlainOffset(), "an offset");
  may_overlap_ = map_ && !map_->is_injective();
  for (size_t mode = 0; mode < shape_.size(); ++mode) {
    int64_t weight = 1;
    for (const auto [extent, stride] : layout.mode(static_cast<int>(mode)).leaves()) {
      if (extent > 1 && stride != 0)
        digits_.push_back({mode, weight, extent, std::abs(stride), stride < 0});
      weight *= extent;
    }
  }
  std::ranges::stable_sort(digits_, std::greater{}, &Digit::stride);
  int64_t reach = 0;
  for (size_t i = digits_.size(); i-- > 0;) {
    Digit& digit = digits_[i];
    digit.later_reach = reach;
    may_overlap_ |= digit.stride <= reach;
    is_dense_ &= digit.stride <= reach + 1;
    reach = CheckedAdd(reach, CheckedMul(digit.extent - 1, digit.stride));
  }
  is_dense_ &= least_offset_ == 0 && is_linear() && tensor.type.bits == tensor.type.pitch_bits &&
               CeilDiv(CheckedMul(reach + 1, tensor.type.bits), kByteBits) >= buffer.size_bytes;
}

bool ElementMap::AreElements(int64_t first_byte, int64_t count_bytes) const {
  if (is_dense_) return true;
  const ElementType& type = buffer_->tensor->type;
  const bool has_runs = is_linear() && type.bits == type.pitch_bits && !digits_.empty() &&
                        digits_.back().stride == 1 && !digits_.back().is_reversed;
  thread_local std::vector<int64_t> coordinate;
  coordinate.resize(shape_.size());
  for (int64_t bit = first_byte * kByteBits; bit < (first_byte + count_bytes) * kByteBits;) {
    const int64_t slot = SlotAt(bit);
    if (slot < 0) return false;
    if (!FindCoordinate(slot, coordinate)) {
      // A byte that holds part of an element is no padding.
      bit = FirstBitOf(slot) + type.bits;
      if (type.bits >= kByteBits || bit % kByteBits == 0) return false;
      continue;
    }
    int64_t run = 1;
    if (has_runs) {
      const Digit& inner = digits_.back();
      run = inner.extent - coordinate[inner.mode] / inner.weight % inner.extent;
    }
    bit = CeilDiv(FirstBitOf(slot) + run * type.bits, kByteBits) * kByteBits;
  }
  return true;
}

std::string ElementMap::NameOf(int64_t byte) const {
  std::vector<int64_t> coordinate(shape_.size());
  if (buffer_->tensor && byte >= 0) {
    const int64_t slot = SlotAt(byte * kByteBits);
    if (slot >= 0 && FindCoordinate(slot, coordinate)) return NameOf(coordinate);
  }
  return Cat("byte ", byte, " of ", buffer_->name);
}

std::string ElementMap::NameOfSlot(int64_t slot) const {
  std::vector<int64_t> coordinate(shape_.size());
  if (FindCoordinate(slot, coordinate)) return NameOf(coordinate);
  return Cat("the padding at byte ", FirstBitOf(slot) / kByteBits, " of ", buffer_->name);
}

std::string ElementMap::NameOf(std::span<const int64_t> coordinate) const {
  return ElementName(buffer_->name, {coordinate.begin(), coordinate.end()});
}

int64_t ElementMap::SlotOf(std::span<const int64_t> coordinate) const {
  int64_t offset = least_offset_;
  for (const Digit& digit : digits_) {
    const int64_t position = coordinate[digit.mode];
    const bool is_whole_mode = digit.extent == shape_[digit.mode];
    const int64_t value = is_whole_mode ? position : position / digit.weight % digit.extent;
    offset += (digit.is_reversed ? digit.extent - 1 - value : value) * digit.stride;
  }
  if (is_linear()) return offset;
  if (map_) return (*map_)(offset);
  if (buffer_->tensor->layout.pointer_bits == 0) return swizzle_(offset);
  const int64_t pitch_bits = buffer_->tensor->type.pitch_bits;
  const int64_t bit = offset * pitch_bits;
  return (swizzle_(bit / kByteBits) * kByteBits + bit % kByteBits) / pitch_bits;
}

int64_t ElementMap::Unswizzled(int64_t slot) const {
  if (is_linear()) return slot;
  if (map_) return map_->Undo(slot).value_or(-1);
  if (buffer_->tensor->layout.pointer_bits == 0) return swizzle_.Undo(slot);
  const int64_t pitch_bits = buffer_->tensor->type.pitch_bits;
  const int64_t bit = slot * pitch_bits;
  return (swizzle_.Undo(bit / kByteBits) * kByteBits + bit % kByteBits) / pitch_bits;
}

int64_t ElementMap::FirstBitOf(int64_t slot) const {
  const ElementType& type = buffer_->tensor->type;
  const int64_t bit = slot * type.pitch_bits;
  if (type.bits == type.pitch_bits) return bit;
  return bit / kChunkBits * kChunkBits + bit % kChunkBits / type.pitch_bits * type.bits;
}

int64_t ElementMap::SlotAt(int64_t bit) const {
  const ElementType& type = buffer_->tensor->type;
  if (type.bits == type.pitch_bits) return bit / type.bits;
  const int64_t chunk_slots = kChunkBits / type.pitch_bits;
  const int64_t within = bit % kChunkBits / type.bits;
  return within < chunk_slots ? bit / kChunkBits * chunk_slots + within : -1;
}

int64_t ElementMap::PositionOf(const Digit& digit, int64_t value) const {
  return (digit.is_reversed ? digit.extent - 1 - value : value) * digit.weight;
}

bool ElementMap::FindCoordinate(int64_t slot, std::span<int64_t> coordinate) const {
  int64_t offset = Unswizzled(slot) - least_offset_;
  if (offset < 0) return false;
  std::ranges::fill(coordinate, 0);
  if (may_overlap_) {
    int64_t tries = 0;
    return Search(0, offset, coordinate, tries);
  }
  for (const Digit& digit : digits_) {
    const int64_t value = digit.stride == 1 ? offset : offset / digit.stride;
    if (value >= digit.extent) return false;
    coordinate[digit.mode] += PositionOf(digit, value);
    offset -= value * digit.stride;
  }
  return offset == 0;
}

bool ElementMap::Search(size_t first_digit, int64_t offset, std::span<int64_t> coordinate,
                        int64_t& tries) const {
  if (first_digit == digits_.size()) return offset == 0;
  const Digit& digit = digits_[first_digit];
  const int64_t least = std::max<int64_t>(0, CeilDiv(offset - digit.later_reach, digit.stride));
  for (int64_t value = std::min(digit.extent - 1, offset / digit.stride); value >= least; --value) {
    if (++tries > kMostSearchTries) {
      throw InputError(Cat("the strides of `", buffer_->name,
                           "` overlap in too many ways to tell its elements from its padding"));
    }
    if (Search(first_digit + 1, offset - value * digit.stride, coordinate, tries)) {
      coordinate[digit.mode] += PositionOf(digit, value);
      return true;
    }
  }
  return false;
}

bool ElementMap::Broadcasts(size_t mode) const {
  int64_t distinct = 1;
  for (const Digit& digit : digits_) distinct *= digit.mode == mode ? digit.extent : 1;
  return distinct < shape_[mode];
}

int64_t ElementMap::FirstAlias(size_t mode, int64_t position) const {
  int64_t first = 0;
  for (const Digit& digit : digits_) {
    if (digit.mode == mode) first += position / digit.weight % digit.extent * digit.weight;
  }
  return first;
}

int64_t ElementMap::LeastStride(size_t mode) const {
  int64_t least = 0;
  for (const Digit& digit : digits_) least = digit.mode == mode ? digit.stride : least;
  return least;
}

}  // namespace atomcheck
