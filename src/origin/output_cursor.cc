#include "src/origin/output_cursor.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace atomcheck {

OutputCursor::OutputCursor(const TrackedBuffer& output, const BoundStatement& statement,
                           const FinalMemory& memory)
    : output_(output),
      statement_(statement),
      memory_(memory),
      order_(statement.free_indices),
      indices_(statement.indices.size()),
      zeros_(output.map.shape().size()) {
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::stable_sort(order_, {}, [&](size_t mode) { return output.map.LeastStride(mode); });
  if (memory.written_in) runs_left_ = memory.written_in(output.buffer->address);
  std::ranges::reverse(runs_left_);
}

bool OutputCursor::Advance() {
  if (memory_.written_in) return NextWritten();
  while (NextOfAll()) {
    const int64_t bit = FirstBit();
    const auto [first, count] = BytesFrom(bit);
    if (memory_.is_left_to_others &&
        memory_.is_left_to_others(output_.buffer->address, first, count))
      continue;
    Load(bit);
    return true;
  }
  return false;
}

bool OutputCursor::NextWritten() {
  const int64_t pitch_bits = output_.buffer->tensor->type.pitch_bits;
  std::vector<int64_t> found(zeros_.size());
  for (; !runs_left_.empty(); runs_left_.pop_back()) {
    next_slot_ = std::max(next_slot_, runs_left_.back().first_byte * kByteBits / pitch_bits);
    while (next_slot_ * pitch_bits < runs_left_.back().end_byte * kByteBits) {
      if (!output_.map.FindCoordinate(next_slot_++, found)) continue;
      std::copy_n(found.begin(), statement_.free_indices, indices_.begin());
      Load(FirstBit());
      if (UntouchedBytes() < element_.size()) return true;
    }
  }
  return false;
}

bool OutputCursor::NextOfAll() {
  if (!std::exchange(has_started_, true)) return true;
  for (const size_t index : order_) {
    if (++indices_[index] < statement_.indices[index].extent) return true;
    indices_[index] = 0;
  }
  return false;
}

size_t OutputCursor::UntouchedBytes() const {
  size_t count = 0;
  for (size_t byte = 0; byte < element_.size(); ++byte) {
    const Tag tag = element_[byte];
    const bool is_as_at_launch =
        tag.kind() == Tag::Kind::kUnwritten ||
        (tag.kind() == Tag::Kind::kOrigin && tag.payload() == address_ + byte);
    if (is_as_at_launch && memory_.writer_of(address_ + byte) == nullptr) ++count;
  }
  return count;
}

std::pair<int64_t, int64_t> OutputCursor::BytesFrom(int64_t bit) const {
  const int64_t first = bit / kByteBits;
  return {first, (bit + output_.buffer->tensor->type.bits - 1) / kByteBits + 1 - first};
}

void OutputCursor::Load(int64_t bit) {
  const auto [first, count] = BytesFrom(bit);
  if (first < window_first_ || first + count > window_first_ + window_bytes_) {
    window_first_ = first;
    window_bytes_ = std::min(kWindowBytes, output_.buffer->size_bytes - first);
    memory_.read(output_.buffer->address + first, std::span(bytes_).first(window_bytes_),
                 std::span(tags_).first(window_bytes_));
  }
  address_ = output_.buffer->address + first;
  element_ = std::span(tags_).subspan(first - window_first_, count);
  number_ = {element_.data(), 0, output_.type, static_cast<int>(bit % kByteBits),
             IsInteger(output_.type)};
  for (int64_t byte = 0; byte < std::min<int64_t>(count, 8); ++byte)
    number_.value |= uint64_t{bytes_[first - window_first_ + byte]} << 8 * byte;
}

}  // namespace atomcheck
