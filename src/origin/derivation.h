// The tags of results that stand for no element and no sum.
//
// A kDerived payload is a hash of the operation and its inputs, plus the byte's number. Where there
// are statements, the top 16 bits give way to the number of a remark, which says why following
// stopped. It comes to light only if the value reaches the left side of a statement.
#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "src/origin/tag.h"
#include "src/origin/value_type.h"
#include "src/ptx/module.h"

namespace atomcheck {

// For a fixed `hash`, it loses nothing of `word`, and the other way round.
constexpr uint64_t MixHash(uint64_t hash, uint64_t word) {
  hash = ((hash ^ hash >> 32) * 0x9E3779B97F4A7C15 + 1) ^ word;
  return (hash ^ hash >> 29) * 0xBF58476D1CE4E5B9;
}

// The tag of each byte that extends the sign of the byte with the tag `top`.
Tag SignFill(Tag top);

// Whether each tag is that of the byte after the one before.
inline bool AreConsecutive(const Tag* tags, int count) {
  for (int byte = 1; byte < count; ++byte) {
    if (tags[byte] != tags[0] + byte) return false;
  }
  return true;
}

// All that a result's tag needs to know of some inputs.
struct Lineage {
  uint64_t hash = 0;
  Tag greatest;
  bool is_unknown = false;

  // Of `count` bytes, the lowest first. A value counts only where its tag is plain.
  static Lineage Of(const Tag* tags, int count, uint64_t value) {
    if (!tags[0].is_plain() && AreConsecutive(tags, count))
      return {MixHash(count, tags[0].bits()), tags[0], tags[0].is_unknown()};
    Lineage lineage;
    for (int byte = 0; byte < count; ++byte) {
      const Tag tag = tags[byte];
      lineage.Add({tag.is_plain() ? value >> 8 * byte & 0xFF : tag.bits(), tag, tag.is_unknown()});
    }
    return lineage;
  }

  void Add(const Lineage& next) {
    hash = MixHash(hash, next.hash);
    if (next.greatest.bits() > greatest.bits()) greatest = next.greatest;
    is_unknown |= next.is_unknown;
  }
  // Whether a result takes `greatest` as it is.
  bool is_passed_on() const { return greatest.kind() > Tag::Kind::kDerived; }
};

// What a statement can rest on besides the kernel. They are bits of a mask.
enum Proviso : uint8_t { kZeroTimesFinite = 1, kOutputGivenAsZero = 2, kSubnormalsFlushed = 4 };

// Which sum of which contraction.
struct SumPosition {
  size_t contraction = 0;
  int64_t position = 0;
};

// Where a kernel parts from a statement, and what wrote the operand there.
struct Blame {
  const PtxInstruction* place = nullptr;
  const PtxInstruction* writer = nullptr;
  std::string message;
};
// It is called only if the fault reaches an output, with the sum that is wanted there.
using Explanation = std::function<Blame(SumPosition wanted)>;

struct Remark {
  enum class Kind : uint8_t {
    kLost,   // `place` did arithmetic that is not followed.
    kFault,  // It is a sum of products, but of none that a statement has.
    kZero,   // It is zero in `type`, under `provisos`. With no type, the one byte is.
  };
  // What a lost value was made of. The highest is the best to name.
  enum class Source : uint8_t { kOtherData, kFactor, kSum };

  Kind kind = Kind::kLost;
  const PtxInstruction* place = nullptr;
  Explanation explain = nullptr;  // Of a fault.
  Source source = Source::kOtherData;
  ValueType type = ValueType::kOther;
  uint8_t provisos = 0;
};

// Number 0 is a lost value with no place.
class Remarks {
 public:
  explicit Remarks(bool are_kept)
      : hash_bits_(are_kept ? kHashBitsBesideRemark : Tag::kPayloadBits) {}

  const Remark& operator[](uint32_t number) const { return remarks_[number]; }
  uint32_t NumberIn(Tag tag) const {
    const uint64_t number = tag.kind() == Tag::Kind::kDerived ? tag.payload() >> hash_bits_ : 0;
    return number < remarks_.size() ? static_cast<uint32_t>(number) : 0;
  }

  // The tag of a result's first byte.
  Tag TagOf(const Lineage& lineage, uint32_t number) const {
    if (lineage.is_passed_on())
      return {lineage.greatest.kind(), lineage.is_unknown, lineage.greatest.payload()};
    const uint64_t hash = lineage.hash >> (64 - hash_bits_);
    const uint64_t last_whole = (uint64_t{1} << hash_bits_) - sizeof(uint64_t);
    return {Tag::Kind::kDerived, lineage.is_unknown,
            uint64_t{number} << hash_bits_ | std::min(hash, last_whole)};
  }

  // The same arithmetic gets the same number at whatever place, so that its tags stay equal.
  uint32_t Lost(uint64_t operation_hash, const PtxInstruction& place, Remark::Source source);
  uint32_t Zero(ValueType type, uint8_t provisos);
  // `keep` is called for the first fault of each hash, while there is room.
  uint32_t Fault(uint64_t hash, const PtxInstruction& place,
                 const std::function<Explanation()>& keep);

  static constexpr int kHashBitsBesideRemark = 44;

 private:
  uint32_t Keep(uint64_t key, const std::function<Remark()>& make);

  int hash_bits_;
  std::vector<Remark> remarks_{Remark{}};
  std::unordered_map<uint64_t, uint32_t> numbers_;
  std::unordered_map<const PtxInstruction*, int> described_faults_;
};

// Gives `count` bytes the tags that start at `first`.
inline void Spread(Tag first, Tag* tags, int count) {
  const bool counts_bytes = !first.is_plain() && first.kind() <= Tag::Kind::kDerived;
  for (int byte = 0; byte < count; ++byte) tags[byte] = first + (counts_bytes ? byte : 0);
}

}  // namespace atomcheck
