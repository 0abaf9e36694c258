// Where every bit of a machine came from.
#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "src/ir/hardware.h"

namespace atomcheck {

struct Origin {
  // kComputed is the result of a reduction.
  enum class Kind : uint8_t { kCopied, kFill, kComputed, kUndefined };

  Kind kind = Kind::kCopied;
  // Where a copied bit was before the program ran.
  Space space = Space::kGlobal;
  int64_t bit = 0;

  bool operator==(const Origin&) const = default;
};

// Bits move in aligned granules, so one record serves a granule.
class Origins {
 public:
  struct Record {
    Origin origin;
    int32_t step = -1;   // The last to write here.
    int64_t writer = 0;  // That step's block and thread, as one number.
  };

  explicit Origins(int64_t granule_bits) : granule_bits_(granule_bits) {}

  int64_t granule_bits() const { return granule_bits_; }
  Origin Of(Space space, int64_t bit) const;
  bool WasWritten(Space space, int64_t bit) const;
  Record& At(Space space, int64_t bit);
  void Reset(Space space) { pages_[space].clear(); }

  // The addresses of the bytes that hold an undefined bit, in order.
  std::vector<int64_t> UndefinedBytes(Space space) const;

 private:
  static constexpr int64_t kPageGranules = 256;
  using Page = std::array<Record, kPageGranules>;

  const Record* Find(Space space, int64_t bit) const;

  int64_t granule_bits_;
  BySpace<std::unordered_map<int64_t, Page>> pages_;
};

}  // namespace atomcheck
