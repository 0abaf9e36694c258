// A set of bytes, as ranges that neither overlap nor adjoin.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>

namespace atomcheck {

class ByteRanges {
 public:
  void Add(uint64_t first, uint64_t end) {
    if (first >= end) return;
    auto range = firsts_by_end_.lower_bound(first);
    for (; range != firsts_by_end_.end() && range->second <= end;
         range = firsts_by_end_.erase(range)) {
      first = std::min(first, range->second);
      end = std::max(end, range->first);
    }
    firsts_by_end_.emplace_hint(range, end, first);
  }

  // `visit(first, end)` gets each range within these bounds that is not in the set.
  template <typename Visit>
  void ForEachGap(uint64_t first, uint64_t end, Visit visit) const {
    for (auto range = firsts_by_end_.upper_bound(first);
         range != firsts_by_end_.end() && range->second < end; ++range) {
      if (range->second > first) visit(first, range->second);
      first = range->first;
    }
    if (first < end) visit(first, end);
  }

 private:
  std::map<uint64_t, uint64_t> firsts_by_end_;
};

}  // namespace atomcheck
