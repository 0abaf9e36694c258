// What the bytes of one number stand for, and arithmetic on that.
//
// The payload of kConverted and kSum is a step of the history (22 bits), a position (35 bits) and
// the byte's number (3 bits). An element's position is its slot, and a sum's is its contraction's.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "src/origin/contraction.h"
#include "src/origin/derivation.h"
#include "src/origin/history.h"

namespace atomcheck {

inline constexpr int kByteNumberBits = 3;
static_assert(ValueHistory::kNumberBits + kPositionBits + kByteNumberBits == Tag::kPayloadBits);

struct Quantity {
  enum class Kind : uint8_t {
    kZero,
    kOne,
    kMinusOne,
    kConstant,  // Another finite number that owes nothing to data.
    kElement,
    kSum,
    // These three refute a statement that they reach.
    kMisread,   // Bytes of elements or sums, but not one whole in the type that is read.
    kMismatch,  // The operands just given belong to no one sum.
    kFault,     // One of those two, at an earlier place. `step` is the number of its remark.
    kLost,
  };

  Kind kind = Kind::kLost;
  uint8_t provisos = 0;  // Of a zero.
  uint32_t step = 0;
  int64_t position = 0;

  bool is_followed() const { return kind == Kind::kElement || kind == Kind::kSum; }
  bool is_spoiled() const { return kind >= Kind::kMisread && kind <= Kind::kFault; }
  bool is_unit() const { return kind == Kind::kOne || kind == Kind::kMinusOne; }
};

// An instruction that computes. Two with one mnemonic have one number and one hash.
struct TagOperation {
  const PtxInstruction* place = nullptr;
  uint32_t number = 0;
  uint64_t hash = 0;
  uint8_t provisos = 0;
};

// A number as an instruction reads it.
struct TaggedNumber {
  const Tag* tags = nullptr;
  uint64_t value = 0;  // Its bytes, from the one that has `first_bit`.
  ValueType type = ValueType::kOther;
  int first_bit = 0;
  bool ignores_sign = false;  // As integer additions do.

  int bytes() const { return (first_bit + BitsOf(type) + 7) / 8; }
};

class Quantities {
 public:
  Quantities(std::span<const GlobalBuffer> buffers, std::span<const Ensure> statements);
  Quantities(const Quantities&) = delete;
  Quantities& operator=(const Quantities&) = delete;

  std::span<const TrackedBuffer> buffers() const { return buffers_; }
  std::span<const BoundStatement> statements() const { return statements_; }
  std::span<const Contraction> contractions() const { return contractions_; }
  // With no statements, everything is lost at its first arithmetic.
  bool follows() const { return !statements_.empty(); }
  const ValueHistory& history() const { return history_; }
  Remarks& remarks() { return remarks_; }
  const HistoryStep& StepOf(const Quantity& followed) const { return history_[followed.step]; }

  // `variant` is whatever else than the mnemonic decides what it computes.
  TagOperation OperationAt(const PtxInstruction& place, uint64_t variant = 0);

  // Of a byte of an element.
  std::optional<size_t> BufferOf(Tag tag) const;
  // `reader` answers for any conversion that the reading itself amounts to.
  Quantity Read(const TaggedNumber& number, const PtxInstruction* reader);
  // The tag of the first byte of a result, which is not kMisread or kMismatch.
  Tag TagOf(const Quantity& result, ValueType type, const TagOperation& operation,
            std::span<const Lineage> inputs);
  // The same, of a result that is not followed.
  Tag DerivedTag(const TagOperation& operation, std::span<const Lineage> inputs);
  // Of a byte that given data have cleared, as a mask does.
  Tag ClearedTag(std::span<const Lineage> inputs);
  static Tag TagOfFollowed(const Quantity& followed, bool is_unknown) {
    return {followed.kind == Quantity::Kind::kSum ? Tag::Kind::kSum : Tag::Kind::kConverted,
            is_unknown,
            (uint64_t{followed.step} << kPositionBits | static_cast<uint64_t>(followed.position))
                << kByteNumberBits};
  }

  // `type` is the result's. `detail` is whatever else decides its bits, such as the sign of a zero.
  Quantity Convert(const Quantity& x, ValueType type, const TagOperation& operation,
                   uint64_t detail = 0);
  Quantity Negate(const Quantity& x, const TagOperation& operation);
  // Where several sums have the product, it is numbered as `addend` is.
  Quantity Multiply(Quantity x, Quantity y, ValueType type, const TagOperation& operation,
                    const Quantity& addend);
  Quantity Add(Quantity x, Quantity y, ValueType type, const TagOperation& operation,
               uint64_t detail = 0);
  // `step` is of kTerms.
  Quantity Terms(const HistoryStep& step, int64_t position, const TagOperation& operation);
  // The same value as a sum of each contraction that can number all its terms at one position.
  std::vector<Quantity> AsSums(const Quantity& followed);
  // Of integers, the signedness that their sum or product has.
  ValueType ResultType(ValueType type, const Quantity& x, const Quantity& y) const;

  // "A(3,8)", "A(3,8) * B(8,2)" or "a sum of A(3,k) * B(k,2)".
  std::string NameOf(const Quantity& quantity) const;
  // The same, or for kMisread such as "A(3,8), which is bf16, read as f16".
  std::string NameOf(const TaggedNumber& number);

 private:
  // The element or sum that a byte is part of.
  struct Whole {
    Quantity quantity;
    int first_bit = 0;
  };

  const TrackedBuffer* BufferAt(uint64_t address) const;
  std::optional<Whole> WholeOf(Tag tag, int first_bit) const;
  bool IsCleared(const TaggedNumber& number) const;
  Quantity ReadDerived(const TaggedNumber& number) const;
  Quantity ReadPieces(const TaggedNumber& number, const PtxInstruction* reader);
  Remark::Source SourceOf(Tag tag) const;

  Quantity Take(const HistoryStep& step, int64_t position, const PtxInstruction* place);
  Quantity Join(const Quantity& x, const Quantity& y, ValueType type, const TagOperation& operation,
                uint64_t detail);
  std::optional<Quantity> AsTerm(const Quantity& element, size_t contraction);
  std::optional<Contraction::Number> NumberOf(size_t contraction,
                                              std::span<const Quantity> factors) const;
  std::optional<Quantity> Restate(const Quantity& sum, size_t contraction, bool swaps_first);
  uint32_t FirstStepOf(size_t buffer) const { return static_cast<uint32_t>(buffer + 1); }

  std::vector<TrackedBuffer> buffers_;
  std::vector<BoundStatement> statements_;
  std::vector<Contraction> contractions_;
  ValueHistory history_;
  Remarks remarks_;
  std::unordered_map<uint64_t, uint32_t> operation_numbers_;
};

}  // namespace atomcheck
