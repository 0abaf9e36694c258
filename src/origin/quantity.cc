// From tags to quantities and back.
#include "src/origin/quantity.h"

#include <algorithm>
#include <bit>

#include "src/base/text.h"

namespace atomcheck {
namespace {

using QuantityKind = Quantity::Kind;

uint64_t LowestBits(int bits) { return bits >= 64 ? ~uint64_t{0} : (uint64_t{1} << bits) - 1; }

bool NamesData(Tag tag) {
  return tag.kind() >= Tag::Kind::kOrigin && tag.kind() <= Tag::Kind::kSum;
}

QuantityKind KindOfConstant(const TaggedNumber& number) {
  const uint64_t all_ones = LowestBits(BitsOf(number.type));
  const uint64_t bits = number.value >> number.first_bit & all_ones;
  if (IsInteger(number.type)) {
    if (bits <= 1) return bits == 0 ? QuantityKind::kZero : QuantityKind::kOne;
    const bool is_minus_one =
        bits == all_ones && (number.ignores_sign || IsSignedInteger(number.type));
    return is_minus_one ? QuantityKind::kMinusOne : QuantityKind::kConstant;
  }
  const FloatFormat& format = FloatFormatOf(number.type);
  const uint64_t magnitude = bits & ~format.sign_mask();
  if (magnitude == 0) return QuantityKind::kZero;
  if (magnitude == format.one())
    return bits == magnitude ? QuantityKind::kOne : QuantityKind::kMinusOne;
  return magnitude <= format.largest() ? QuantityKind::kConstant : QuantityKind::kLost;
}

bool IsZeroByte(const TaggedNumber& number, int byte) {
  return number.tags[byte].is_plain() && (number.value >> 8 * byte & 0xFF) == 0;
}

// Some bytes of one element or sum, with zeros below them.
struct ReadPiece {
  enum class Above : uint8_t { kNothing, kZeros, kSign, kOther };

  ValueType type = ValueType::kOther;  // Of the whole.
  int zeros_below = 0;
  int first_byte = 0;  // Within the whole.
  int bytes = 0;
  Above above = Above::kNothing;

  bool is_whole() const { return bytes * 8 == BitsOf(type); }
  bool has_top() const { return (first_byte + bytes) * 8 == BitsOf(type); }
};

ReadPiece::Above WhatIsAbove(const TaggedNumber& number, int top) {
  bool are_zeros = true, are_signs = true;
  for (int byte = top + 1; byte < number.bytes(); ++byte) {
    are_zeros &= IsZeroByte(number, byte);
    // A number that was extended twice has the sign of a sign.
    are_signs &= std::any_of(number.tags + top, number.tags + byte,
                             [&](Tag lower) { return number.tags[byte] == SignFill(lower); });
  }
  if (top + 1 == number.bytes()) return ReadPiece::Above::kNothing;
  return are_zeros   ? ReadPiece::Above::kZeros
         : are_signs ? ReadPiece::Above::kSign
                     : ReadPiece::Above::kOther;
}

bool IsTopHalfOf(ValueType half, ValueType whole) {
  return (half == ValueType::kBf16 && (whole == ValueType::kF32 || whole == ValueType::kTf32)) ||
         (half == ValueType::kE5m2 && whole == ValueType::kF16);
}

// The type that a float passes through where moving its bytes has converted it.
std::optional<ValueType> FloatConversionBy(const ReadPiece& piece, ValueType wanted) {
  if (piece.above != ReadPiece::Above::kNothing || !piece.has_top()) return std::nullopt;
  if (piece.is_whole()) {
    const bool are_alike =
        BitsOf(piece.type) == 32 && BitsOf(wanted) == 32 && piece.zeros_below == 0;
    return are_alike || IsTopHalfOf(piece.type, wanted) ? std::optional(wanted) : std::nullopt;
  }
  const ValueType half = piece.bytes == 2 ? ValueType::kBf16 : ValueType::kE5m2;
  const bool is_cut = piece.first_byte == piece.bytes && IsTopHalfOf(half, piece.type) &&
                      (wanted == half || IsTopHalfOf(half, wanted));
  return is_cut ? std::optional(half) : std::nullopt;
}

// The same for an integer, which was cut short or extended. Extending a part of it goes by way of
// the part's type.
std::optional<ValueType> IntegerConversionBy(const ReadPiece& piece, const TaggedNumber& number,
                                             bool is_sum) {
  if (piece.zeros_below != 0 || piece.first_byte != 0 || piece.above == ReadPiece::Above::kOther)
    return std::nullopt;
  const bool is_signed = IsSignedInteger(piece.type), wants_sign = IsSignedInteger(number.type);
  if (!piece.is_whole()) {
    if (piece.above == ReadPiece::Above::kNothing && !number.ignores_sign) return number.type;
    return std::nullopt;
  }
  if (piece.above == ReadPiece::Above::kNothing) {
    if (number.ignores_sign) return piece.type;
    return is_sum && wants_sign ? std::optional(number.type) : std::nullopt;
  }
  if (is_signed != (piece.above == ReadPiece::Above::kSign)) return std::nullopt;
  if (number.ignores_sign) return IntegerType(BitsOf(number.type), is_signed);
  return wants_sign || !is_signed ? std::optional(number.type) : std::nullopt;
}

}  // namespace

Quantities::Quantities(std::span<const GlobalBuffer> buffers, std::span<const Ensure> statements)
    : remarks_(!statements.empty()) {
  if (statements.empty()) return;
  if (std::max(buffers.size(), statements.size()) > UINT16_MAX)
    throw InputError(Cat("`ensure` takes at most ", UINT16_MAX, " tensors and statements"));
  for (const GlobalBuffer& buffer : buffers) {
    const bool is_followed =
        buffer.tensor &&
        Int{buffer.size_bytes} * kByteBits / buffer.tensor->type.bits <= Int{1} << kPositionBits;
    const ValueType type = is_followed ? ValueTypeOf(buffer.tensor->type) : ValueType::kOther;
    history_.Take({.subject = static_cast<uint16_t>(buffers_.size()), .type = type}, nullptr);
    buffers_.push_back({&buffer, ElementMap(buffer), type});
  }
  statements_ = BindStatements(statements, buffers_);
  for (BoundStatement& statement : statements_) {
    Contraction contraction(statement, buffers_);
    if (!statement.obstacle.empty()) continue;
    const auto like = std::ranges::find_if(
        contractions_, [&](const Contraction& known) { return known.IsLike(contraction); });
    statement.contraction = like - contractions_.begin();
    if (like == contractions_.end()) contractions_.push_back(std::move(contraction));
  }
}

TagOperation Quantities::OperationAt(const PtxInstruction& place, uint64_t variant) {
  const uint64_t hash = MixHash(std::hash<std::string>{}(place.mnemonic), variant);
  const auto next = static_cast<uint32_t>(operation_numbers_.size() + 1);
  return {&place, operation_numbers_.try_emplace(hash, next).first->second, hash,
          static_cast<uint8_t>(place.mnemonic.contains(".ftz") ? kSubnormalsFlushed : 0)};
}

const TrackedBuffer* Quantities::BufferAt(uint64_t address) const {
  for (const TrackedBuffer& tracked : buffers_) {
    if (address - tracked.buffer->address < static_cast<uint64_t>(tracked.buffer->size_bytes))
      return &tracked;
  }
  return nullptr;
}

std::optional<Quantities::Whole> Quantities::WholeOf(Tag tag, int first_bit) const {
  const uint64_t payload = tag.payload();
  if (tag.kind() == Tag::Kind::kOrigin) {
    const TrackedBuffer* tracked = BufferAt(payload);
    if (tracked == nullptr || tracked->type == ValueType::kOther) return std::nullopt;
    const uint64_t bit = (payload - tracked->buffer->address) * kByteBits + first_bit;
    const auto bits = static_cast<uint32_t>(BitsOf(tracked->type));
    const uint64_t slot = std::has_single_bit(bits) ? bit >> std::countr_zero(bits) : bit / bits;
    return Whole{{QuantityKind::kElement, 0, FirstStepOf(tracked - buffers_.data()),
                  static_cast<int64_t>(slot)},
                 static_cast<int>(bit - slot * bits)};
  }
  if (!NamesData(tag)) return std::nullopt;
  return Whole{{tag.kind() == Tag::Kind::kSum ? QuantityKind::kSum : QuantityKind::kElement, 0,
                static_cast<uint32_t>(payload >> (kPositionBits + kByteNumberBits)),
                static_cast<int64_t>(payload >> kByteNumberBits & LowestBits(kPositionBits))},
               static_cast<int>(payload & LowestBits(kByteNumberBits)) * 8 + first_bit};
}

std::optional<size_t> Quantities::BufferOf(Tag tag) const {
  const std::optional<Whole> whole = WholeOf(tag, 0);
  if (!whole || whole->quantity.kind != QuantityKind::kElement) return std::nullopt;
  return StepOf(whole->quantity).subject;
}

Quantity Quantities::Read(const TaggedNumber& number, const PtxInstruction* reader) {
  if (number.type == ValueType::kOther) return {};
  const std::span tags(number.tags, number.bytes());
  if (std::ranges::all_of(tags, &Tag::is_plain)) return {KindOfConstant(number)};
  if (!NamesData(tags[0]) && IsCleared(number)) return {QuantityKind::kZero};
  if (AreConsecutive(number.tags, number.bytes())) {
    if (!NamesData(tags[0])) return ReadDerived(number);
    const std::optional<Whole> whole = WholeOf(tags[0], number.first_bit);
    if (whole && whole->first_bit == 0 && StepOf(whole->quantity).type == number.type) {
      if (tags[0].kind() != Tag::Kind::kOrigin || tags[0].is_unknown()) return whole->quantity;
      const TrackedBuffer& tracked = buffers_[StepOf(whole->quantity).subject];
      const bool is_cleared =
          tracked.is_output && !tracked.is_factor && KindOfConstant(number) == QuantityKind::kZero;
      return is_cleared ? Quantity{QuantityKind::kZero, kOutputGivenAsZero} : whole->quantity;
    }
  }
  return ReadPieces(number, reader);
}

bool Quantities::IsCleared(const TaggedNumber& number) const {
  for (int byte = 0; byte < number.bytes(); ++byte) {
    const Remark& remark = remarks_[remarks_.NumberIn(number.tags[byte])];
    const bool is_cleared = remark.kind == Remark::Kind::kZero && remark.type == ValueType::kOther;
    if (!is_cleared && !IsZeroByte(number, byte)) return false;
  }
  return true;
}

Quantity Quantities::ReadDerived(const TaggedNumber& number) const {
  const uint32_t remark_number = remarks_.NumberIn(number.tags[0]);
  const Remark& remark = remarks_[remark_number];
  if (remark.kind == Remark::Kind::kFault) return {QuantityKind::kFault, 0, remark_number};
  const bool are_integers = IsInteger(remark.type) && IsInteger(number.type);
  const bool is_zero =
      remark.kind == Remark::Kind::kZero && (remark.type == number.type || are_integers);
  return is_zero ? Quantity{QuantityKind::kZero, remark.provisos} : Quantity{};
}

Quantity Quantities::ReadPieces(const TaggedNumber& number, const PtxInstruction* reader) {
  // Narrow numbers are commonly declared as the bytes that they are packed in.
  bool is_certain = BitsOf(number.type) >= kByteBits;
  ReadPiece piece;
  while (IsZeroByte(number, piece.zeros_below)) ++piece.zeros_below;
  const Tag* const lowest = number.tags + piece.zeros_below;
  if (const std::optional<Whole> whole = WholeOf(*lowest, 0); whole && is_certain) {
    piece.type = StepOf(whole->quantity).type;
    piece.first_byte = whole->first_bit / 8;
    const int most_bytes =
        std::min(BitsOf(piece.type) / 8 - piece.first_byte, number.bytes() - piece.zeros_below);
    while (piece.bytes < most_bytes && lowest[piece.bytes] == *lowest + piece.bytes) ++piece.bytes;
    if (piece.bytes == 0) return {};
    piece.above = WhatIsAbove(number, piece.zeros_below + piece.bytes - 1);

    const bool is_sum = whole->quantity.kind == QuantityKind::kSum;
    const TagOperation reading{reader};
    if (IsFloat(piece.type) && IsFloat(number.type)) {
      if (const std::optional<ValueType> via = FloatConversionBy(piece, number.type)) {
        const Quantity converted = Convert(whole->quantity, *via, reading);
        return *via == number.type ? converted : Convert(converted, number.type, reading);
      }
    } else if (IsInteger(piece.type) && IsInteger(number.type)) {
      if (const std::optional<ValueType> type = IntegerConversionBy(piece, number, is_sum))
        return *type == piece.type ? whole->quantity : Convert(whole->quantity, *type, reading);
      // Its sign may be known to be positive, or its top bytes to be spare.
      is_certain = !is_sum || piece.first_byte != 0;
    }
  }

  Quantity result{QuantityKind::kMisread};
  for (int byte = 0; byte < number.bytes(); ++byte) {
    const Tag tag = number.tags[byte];
    if (const uint32_t remark = remarks_.NumberIn(tag);
        remarks_[remark].kind == Remark::Kind::kFault) {
      result = {QuantityKind::kFault, 0, remark};
    } else if (!tag.is_plain()) {
      const std::optional<Whole> whole = WholeOf(tag, 0);
      is_certain &= whole && BitsOf(StepOf(whole->quantity).type) >= kByteBits;
    }
  }
  return is_certain ? result : Quantity{};
}

Remark::Source Quantities::SourceOf(Tag tag) const {
  if (tag.kind() == Tag::Kind::kSum || tag.kind() == Tag::Kind::kDerived)
    return Remark::Source::kSum;
  const std::optional<size_t> buffer = BufferOf(tag);
  return buffer && buffers_[*buffer].is_factor ? Remark::Source::kFactor
                                               : Remark::Source::kOtherData;
}

Tag Quantities::DerivedTag(const TagOperation& operation, std::span<const Lineage> inputs) {
  Lineage all{operation.hash};
  for (const Lineage& input : inputs) all.Add(input);
  if (!follows() || all.is_passed_on()) return remarks_.TagOf(all, 0);

  // The first place that lost a statement's data is named, else this one if it loses any.
  uint32_t inherited = 0;
  std::optional<Remark::Source> lost_here;
  for (const Lineage& input : inputs) {
    if (input.greatest.kind() == Tag::Kind::kPlain) continue;
    const uint32_t number = remarks_.NumberIn(input.greatest);
    const Remark& remark = remarks_[number];
    if (input.greatest.kind() != Tag::Kind::kDerived || remark.kind != Remark::Kind::kLost) {
      lost_here = std::max(lost_here, std::optional(SourceOf(input.greatest)));
    } else if (number != 0 &&
               (inherited == 0 || std::pair(remark.source, inherited) >
                                      std::pair(remarks_[inherited].source, number))) {
      inherited = number;
    }
  }
  const bool inherits =
      inherited != 0 && (remarks_[inherited].source != Remark::Source::kOtherData ||
                         lost_here <= Remark::Source::kOtherData);
  return remarks_.TagOf(all, inherits
                                 ? inherited
                                 : remarks_.Lost(operation.hash, *operation.place,
                                                 lost_here.value_or(Remark::Source::kOtherData)));
}

Tag Quantities::TagOf(const Quantity& result, ValueType type, const TagOperation& operation,
                      std::span<const Lineage> inputs) {
  const bool has_remark = result.kind == QuantityKind::kZero || result.kind == QuantityKind::kFault;
  if (!has_remark && !result.is_followed()) return DerivedTag(operation, inputs);
  Lineage all{operation.hash};
  for (const Lineage& input : inputs) all.Add(input);
  if (result.is_followed() && !all.is_passed_on()) return TagOfFollowed(result, all.is_unknown);
  return remarks_.TagOf(
      all, result.kind == QuantityKind::kZero ? remarks_.Zero(type, result.provisos) : result.step);
}

Tag Quantities::ClearedTag(std::span<const Lineage> inputs) {
  Lineage all;
  for (const Lineage& input : inputs) all.Add(input);
  return remarks_.TagOf(all, remarks_.Zero(ValueType::kOther, 0));
}

std::string Quantities::NameOf(const Quantity& quantity) const {
  if (quantity.kind == QuantityKind::kZero) return "zero";
  if (quantity.kind < QuantityKind::kElement) return "a constant";
  if (!quantity.is_followed()) return "another value";
  const HistoryStep* step = &StepOf(quantity);
  if (quantity.kind == QuantityKind::kElement)
    return Cat(step->is_negative ? "-" : "",
               buffers_[step->subject].map.NameOfSlot(quantity.position));
  const Contraction& contraction = contractions_[step->subject];
  while (step->kind == HistoryStep::Kind::kChange) step = &history_[step->first];
  if (step->kind == HistoryStep::Kind::kTerms && step->count == 1)
    return contraction.NameOf({quantity.position, static_cast<int64_t>(step->detail)});
  return "a sum of " + contraction.NameOfSum(quantity.position);
}

std::string Quantities::NameOf(const TaggedNumber& number) {
  const Quantity quantity = Read(number, nullptr);
  if (quantity.kind != QuantityKind::kMisread) return NameOf(quantity);
  std::vector<std::string> pieces;
  for (int byte = 0; byte < number.bytes();) {
    const int first = byte++;
    const std::optional<Whole> whole = WholeOf(number.tags[first], 0);
    if (!whole) {
      while (byte < number.bytes() && number.tags[byte].is_plain()) ++byte;
      pieces.push_back(Count(byte - first, "constant byte"));
      continue;
    }
    const ValueType type = StepOf(whole->quantity).type;
    const int low = whole->first_bit / 8, whole_bytes = BitsOf(type) / 8;
    while (byte < number.bytes() && low + byte - first < whole_bytes &&
           number.tags[byte] == number.tags[first] + (byte - first))
      ++byte;
    const int count = byte - first;
    const std::string name = NameOf(whole->quantity);
    if (count == number.bytes() && count == whole_bytes)
      return Cat(name, ", which is ", type, ", read as ", number.type);
    pieces.push_back(count == whole_bytes ? Cat(name, " in ", type)
                     : count == 1 ? Cat("byte ", low, " of ", name)
                                  : Cat("bytes ", low, " to ", low + count - 1, " of ", name));
  }
  return Cat(atomcheck::Join(pieces, " and then "), ", read as ", number.type);
}

}  // namespace atomcheck
