// From the meaning of an integer instruction to a loop over a warp's lanes.
//
// A meaning takes its operands as the whole numbers that their types make of them, and its result
// is wrapped into the type of the output. So one lambda serves every width and sign: add.s16 of
// 0x7FFF and 1 is 32767 + 1, which wraps to -32768.
#pragma once

#include <array>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "src/base/integer.h"
#include "src/scalar/definition.h"

namespace atomcheck::scalar {

inline constexpr size_t kWarpLanes = std::tuple_size_v<LaneValues>;

constexpr uint64_t LowBits(int count) {
  return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
}

// How a type reads the low bits of a register.
struct IntegerCoding {
  uint64_t mask = 0;
  uint64_t sign = 0;
  uint64_t flipped = sign;

  static constexpr IntegerCoding Of(int bits, bool is_signed) {
    return {LowBits(bits), is_signed ? uint64_t{1} << (bits - 1) : 0};
  }
  static constexpr IntegerCoding Of(PtxType type) { return Of(BitsOf(type), IsSigned(type)); }
  static IntegerCoding Of(const ScalarOperand& operand) {
    static constexpr auto kByType = [] {
      std::array<std::pair<uint64_t, uint64_t>, Spellings(PtxType{}).size()> codings;
      for (size_t i = 0; i < codings.size(); ++i) {
        const auto type = static_cast<PtxType>(i);
        codings[i] = {Of(type).mask, Of(type).sign};
      }
      return codings;
    }();
    const auto [mask, sign] = kByType[static_cast<size_t>(operand.type)];
    return {mask, sign, operand.operand.is_negated ? 1 : sign};
  }

  template <typename Number = Int>
  constexpr Number Read(uint64_t bits) const {
    return static_cast<Number>((bits & mask) ^ flipped) - static_cast<Number>(sign);
  }
  constexpr uint64_t Wrap(Int value) const { return Read<uint64_t>(static_cast<uint64_t>(value)); }

  constexpr Int Clamp(Int value) const {
    const Int least = -Int{sign}, most = mask - sign;
    return value < least ? least : value > most ? most : value;
  }
};

// What a meaning may ask about its instruction.
class ScalarForm {
 public:
  explicit ScalarForm(const ScalarInstruction& instruction)
      : instruction_(instruction),
        flags_(instruction.modifiers),
        bits_(BitsOf(instruction.inputs[0].type)) {}

  bool Has(Flag flag) const { return (flags_ >> flag & 1) != 0; }
  // Of the first input.
  int bits() const { return bits_; }
  PtxType input_type(size_t input) const { return instruction_.inputs[input].type; }
  PtxType output_type() const { return instruction_.outputs[0].type; }

  Int Unsigned(Int value) const { return value & LowBits(bits_); }
  Int Saturated(Int value) const { return IntegerCoding::Of(output_type()).Clamp(value); }

 private:
  const ScalarInstruction& instruction_;
  uint64_t flags_;
  int bits_;
};

// A result and a predicate or carry, which is dropped if the instruction has no place for it.
struct WithFlag {
  Int value;
  bool flag;
};

// How many numbers a meaning takes after its form.
template <typename Meaning, typename Number, typename... Numbers>
constexpr size_t ArityOf() {
  if constexpr (std::is_invocable_v<Meaning, const ScalarForm&, Numbers...>) {
    return sizeof...(Numbers);
  } else {
    return ArityOf<Meaning, Number, Number, Numbers...>();
  }
}

template <typename Meaning, typename Number, size_t... kInputs>
void RunIntegers(const ScalarInstruction& instruction, const LaneValues* in, LaneValues* out) {
  const ScalarForm form(instruction);
  const std::array codings = {IntegerCoding::Of(instruction.inputs[kInputs])...};
  const IntegerCoding output = IntegerCoding::Of(instruction.outputs[0]);
  // Apart from `out`, so that the compiler knows that writing them changes no input.
  LaneValues values;
  for (size_t lane = 0; lane < kWarpLanes; ++lane) {
    const auto result =
        Meaning{}(form, codings[kInputs].template Read<Number>(in[kInputs][lane])...);
    if constexpr (std::is_same_v<decltype(result), const WithFlag>) {
      values[lane] = output.Wrap(result.value);
      if (instruction.outputs.size() > 1) out[1][lane] = result.flag ? 1 : 0;
    } else {
      values[lane] = output.Read<uint64_t>(static_cast<uint64_t>(result));
    }
  }
  out[0] = values;
}

template <typename Meaning, typename Number>
constexpr ScalarInstruction::Function IntegerLoop() {
  return []<size_t... kInputs>(std::index_sequence<kInputs...>) {
    return &RunIntegers<Meaning, Number, kInputs...>;
  }(std::make_index_sequence<ArityOf<Meaning, Number>()>());
}

template <typename Meaning>
constexpr ScalarInstruction::Function Whole(Meaning) {
  return IntegerLoop<Meaning, Int>();
}

// Quicker, for a meaning that is right modulo 2^64, or whose operands are all unsigned.
template <typename Meaning>
constexpr ScalarInstruction::Function Modular(Meaning) {
  return IntegerLoop<Meaning, uint64_t>();
}

// Element `index` of those of `bits` that are packed in a register.
constexpr Int PackedElement(Int packed, int index, int bits, bool is_signed) {
  return IntegerCoding::Of(bits, is_signed).Read(static_cast<uint64_t>(packed) >> (index * bits));
}

template <typename Number>
constexpr Number Least(Number a, Number b) {
  return a < b ? a : b;
}

template <typename Number>
constexpr Number Most(Number a, Number b) {
  return a > b ? a : b;
}

// The flag of the one relation that holds. Only NaNs are unordered.
template <typename Number>
constexpr Flag RelationOf(Number a, Number b) {
  const int relation = (a == b ? kEqual : 0) + (a > b ? kGreater : 0);
  return a == a && b == b ? static_cast<Flag>(relation) : kUnordered;  // NOLINT(misc-redundant-*)
}

}  // namespace atomcheck::scalar
