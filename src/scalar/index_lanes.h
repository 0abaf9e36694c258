// The meanings of index arithmetic, which serve for numbers and for formulas alike.
//
// A meaning is generic in its operands. Where C++ has no operator that does for both, it calls one
// of the pairs of functions here or in src/formula.
#pragma once

#include "src/formula/conditions.h"
#include "src/formula/division.h"
#include "src/scalar/lanes.h"

namespace atomcheck::scalar {

constexpr bool Equal(Int a, Int b) { return a == b; }
constexpr uint64_t Choose(uint64_t condition, uint64_t a, uint64_t b) {
  return (a & -condition) | (b & (condition - 1));
}
constexpr Int LowField(Int value, int bits, bool is_signed) {
  return bits == 0 ? 0 : PackedElement(value, 0, bits, is_signed);
}

// Of a count of bits, which no formula may depend on.
template <typename Number>
constexpr Number Known(Number count) {
  return count;
}
inline Int Known(const Formula& count) {
  if (!count.constant()) throw NoFormula{};
  return count.offset();
}

template <typename Meaning, size_t... kInputs>
Formula RunOnFormulas(const ScalarInstruction& instruction, const Formula* in) {
  return Meaning{}(ScalarForm(instruction), in[kInputs]...);
}

template <typename Meaning, typename Number>
constexpr ScalarMeaning ForBoth(ScalarReading reading) {
  return [&]<size_t... kInputs>(std::index_sequence<kInputs...>) {
    return ScalarMeaning(IntegerLoop<Meaning, Number>(), &RunOnFormulas<Meaning, kInputs...>,
                         reading);
  }(std::make_index_sequence<ArityOf<Meaning, Number>()>());
}

// For a meaning whose low bits depend only on its operands' low bits.
template <typename Meaning>
constexpr ScalarMeaning OfLowBits(Meaning) {
  return ForBoth<Meaning, uint64_t>(ScalarReading::kLowBits);
}

// With uint64_t, which is quicker, if all its operands are unsigned.
template <typename Number = Int, typename Meaning>
constexpr ScalarMeaning OfNumbers(Meaning) {
  return ForBoth<Meaning, Number>(ScalarReading::kNumbers);
}

template <typename Meaning>
constexpr ScalarMeaning OfDivision(Meaning) {
  return ForBoth<Meaning, Int>(ScalarReading::kDivision);
}

}  // namespace atomcheck::scalar
