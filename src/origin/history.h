// How elements were converted and sums were added up, with the position left out.
//
// Every accumulator of a matrix product goes through the same steps: terms 0 to 15, then terms 16
// to 31 added to those, and so on. A step is kept once however often it is taken, and a tag holds
// the number of the last step and a position. Equal tags then mean the same arithmetic in the same
// order.
#pragma once

#include <cstdint>
#include <vector>

#include "src/origin/value_type.h"
#include "src/ptx/module.h"

namespace atomcheck {

struct HistoryStep {
  enum class Kind : uint8_t {
    kElement,   // An element of the buffer `subject`, as it was at the launch.
    kChange,    // `first` converted, negated, or added to nothing.
    kTerms,     // `count` terms from `detail` on, whose factors went through `first` and `second`.
    kAddition,  // Of `first` and `second`.
    kRestated,  // The sum `second`, whose terms `first` numbers by another contraction.
  };

  uint64_t detail = 0;  // Elsewhere, it only tells steps apart.
  uint32_t first = 0;
  uint32_t second = 0;
  uint32_t count = 0;
  uint32_t operation = 0;
  uint16_t subject = 0;  // An element's buffer, or a sum's contraction.
  Kind kind = Kind::kElement;
  ValueType type = ValueType::kOther;
  bool negates = false;  // Of kChange and kTerms.
  uint8_t provisos = 0;

  // These follow from the above.
  bool is_sum = false;
  bool is_negative = false;  // An element is; a sum may have terms that are.

  bool operator==(const HistoryStep&) const = default;
};

// Terms that a sum has equally often. The counts saturate.
struct TermRun {
  int64_t first = 0;
  int64_t count = 0;
  int64_t times_added = 0;
  int64_t times_subtracted = 0;

  bool operator==(const TermRun&) const = default;
};

// In order, with no overlap, no empty run, and no two neighbours that could be one.
std::vector<TermRun> MergeRuns(const std::vector<TermRun>& runs);

class ValueHistory {
 public:
  static constexpr int kNumberBits = 22;
  // Also what Take gives once there is no room.
  static constexpr uint32_t kNoStep = 0;

  const HistoryStep& operator[](uint32_t number) const { return steps_[number]; }
  const PtxInstruction* FirstPlaceOf(uint32_t number) const { return places_[number]; }
  bool is_full() const { return steps_.size() == size_t{1} << kNumberBits; }
  size_t size() const { return steps_.size(); }

  uint32_t Take(HistoryStep step, const PtxInstruction* place);

  std::vector<TermRun> TermsOf(uint32_t sum) const;
  // The earliest step on the way to `sum` that has the term more than `times` times.
  uint32_t FirstWithSurplus(uint32_t sum, int64_t term, int64_t times) const;
  uint32_t FirstThatNegates(uint32_t sum) const;
  // Marks the step and all that led to it.
  void MarkAncestry(uint32_t number, std::vector<bool>& is_marked) const;

 private:
  uint32_t& SlotFor(const HistoryStep& step);

  std::vector<HistoryStep> steps_{HistoryStep{}};
  std::vector<const PtxInstruction*> places_{nullptr};
  // Open addressing over the steps' numbers, at a tenth of the memory of a set of nodes.
  std::vector<uint32_t> table_ = std::vector<uint32_t>(1024);
};

}  // namespace atomcheck
