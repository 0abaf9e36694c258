// Walks the elements of a statement's left side after the run, in the order of memory as far as the
// modes allow.
#pragma once

#include "src/origin/quantity.h"
#include "src/origin/tracker.h"

namespace atomcheck {

class OutputCursor {
 public:
  // It starts before the first element. After a part of a grid, it passes over those that are left
  // alone.
  OutputCursor(const TrackedBuffer& output, const BoundStatement& statement,
               const FinalMemory& memory);
  OutputCursor(const OutputCursor&) = delete;
  OutputCursor& operator=(const OutputCursor&) = delete;

  // False after the last element.
  bool Advance();

  // Of all the statement's indices. The summed ones are 0.
  std::span<const int64_t> indices() const { return indices_; }
  std::span<const Tag> tags() const { return element_; }
  const TaggedNumber& number() const { return number_; }
  std::string Name() const { return output_.map.NameOf(coordinate()); }
  const PtxInstruction* Writer() const { return memory_.writer_of(address_); }
  // How many of the element's bytes no instruction has written.
  size_t UntouchedBytes() const;

 private:
  static constexpr int64_t kWindowBytes = 512;

  // The left side's subscripts are the first indices. One with none has a single element.
  std::span<const int64_t> coordinate() const {
    return statement_.free_indices == 0 ? std::span(zeros_)
                                        : indices().first(statement_.free_indices);
  }
  bool NextOfAll();
  bool NextWritten();
  int64_t FirstBit() const { return output_.map.FirstBitOf(output_.map.SlotOf(coordinate())); }
  // The first byte of the element at that bit, and how many it lies in.
  std::pair<int64_t, int64_t> BytesFrom(int64_t bit) const;
  void Load(int64_t bit);

  const TrackedBuffer& output_;
  const BoundStatement& statement_;
  const FinalMemory& memory_;
  std::vector<size_t> order_;  // Of the free indices, the fastest first.
  std::vector<int64_t> indices_, zeros_;
  bool has_started_ = false;
  std::vector<WrittenRun> runs_left_;  // The last comes first.
  int64_t next_slot_ = 0;

  std::array<uint8_t, kWindowBytes> bytes_{};
  std::array<Tag, kWindowBytes> tags_;
  int64_t window_first_ = 0, window_bytes_ = 0;

  uint64_t address_ = 0;
  std::span<const Tag> element_;
  TaggedNumber number_;
};

}  // namespace atomcheck
