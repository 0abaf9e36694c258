// The tensor cores' addition of many terms at once.
//
// Every term is lined up with the one of the largest exponent and cut towards zero, the cut terms
// are added exactly, and the sum is rounded once. With 25 fraction bits, 1 - 2^-26 is therefore 1.
#pragma once

#include <cstdint>
#include <span>

#include "src/number/float_format.h"

namespace atomcheck {

struct FusedSumRule {
  int fraction_bits = 0;         // What a term keeps, below the largest exponent.
  int result_fraction_bits = 0;  // The most that the sum keeps, below its own leading bit.
};

// Far enough from every format's that a product's exponent still tells what its factors were.
inline constexpr int32_t kExponentOfZero = -1000;
inline constexpr int32_t kExponentOfNonFinite = 10000;

// A product is not normalized: 1.5 * 1.5 is 2.25 with the exponent 0. A subnormal has the exponent
// of the least normal number.
struct SumTerm {
  double value = 0;
  int32_t exponent = kExponentOfZero;

  SumTerm operator*(const SumTerm& other) const {
    return {value * other.value, exponent + other.exponent};
  }
};

SumTerm TermOf(const FloatFormat& format, uint64_t bits);

// A sum into f32 is cut, and one into f16 is rounded to nearest.
constexpr Rounding RoundingOfSums(const FloatFormat& result) {
  return result == kF32Format ? Rounding::kTowardZero : Rounding::kNearestEven;
}

// The bits of the result, which is an f32 or an f16.
uint32_t FusedSum(const FusedSumRule& rule, std::span<const SumTerm> terms,
                  const FloatFormat& result);

}  // namespace atomcheck
