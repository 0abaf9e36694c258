#include "src/number/fused_sum.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace atomcheck {
namespace {

// Terms are lined up with no exponent that is further below the result's least normal number.
constexpr int kBinadesBelowNormal = 7;

double PowerOfTwo(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + kF64Format.bias())
                               << kF64Format.fraction_bits);
}

// A double holds every finite term and their sum, so only infinities and NaNs decide.
uint32_t NonFiniteSum(std::span<const SumTerm> terms, const FloatFormat& result) {
  double sum = 0;
  for (const SumTerm& term : terms) sum += term.value;
  return static_cast<uint32_t>(DoubleToFloat(result, sum));
}

uint32_t RoundedSum(const FusedSumRule& rule, ExactFloat sum, const FloatFormat& result) {
  const int leading = sum.exponent + static_cast<int>(std::bit_width(sum.significand)) - 1;
  // Even a sum that is cut overflows to infinity.
  if (!sum.is_zero() && leading > result.bias()) sum.kind = ExactFloat::Kind::kInfinite;
  FloatFormat kept = result;
  kept.fraction_bits = std::min(result.fraction_bits, rule.result_fraction_bits);
  kept.padding_bits = result.fraction_bits - kept.fraction_bits;
  const uint64_t bits = EncodeFloat(kept, sum, RoundingOfSums(result));
  return static_cast<uint32_t>(bits == result.sign_mask() ? 0 : bits);
}

}  // namespace

SumTerm TermOf(const FloatFormat& format, uint64_t bits) {
  const ExactFloat number = DecodeFloat(format, bits);
  if (number.kind != ExactFloat::Kind::kFinite)
    return {FloatToDouble(format, bits), kExponentOfNonFinite};
  if (number.is_zero()) return {};
  const double magnitude = static_cast<double>(number.significand) * PowerOfTwo(number.exponent);
  return {number.is_negative ? -magnitude : magnitude, number.exponent + format.fraction_bits};
}

uint32_t FusedSum(const FusedSumRule& rule, std::span<const SumTerm> terms,
                  const FloatFormat& result) {
  int32_t largest = result.least_exponent() - kBinadesBelowNormal;
  for (const SumTerm& term : terms) {
    if (!std::isfinite(term.value)) return NonFiniteSum(terms, result);
    largest = std::max(largest, term.exponent);
  }
  const int unit_exponent = largest - rule.fraction_bits;
  const double units_in_one = PowerOfTwo(-unit_exponent);
  int64_t units = 0;
  for (const SumTerm& term : terms) units += static_cast<int64_t>(term.value * units_in_one);
  return RoundedSum(rule,
                    {.is_negative = units < 0,
                     .exponent = unit_exponent,
                     .significand = static_cast<uint64_t>(std::abs(units))},
                    result);
}

}  // namespace atomcheck
