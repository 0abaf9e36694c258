#include "src/number/exact_arithmetic.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace atomcheck {
namespace {

using Unsigned128 = unsigned __int128;

constexpr ExactFloat kInvalid{ExactFloat::Kind::kNan};

ExactFloat Infinity(bool is_negative) { return {ExactFloat::Kind::kInfinite, is_negative}; }
ExactFloat Zero(bool is_negative) { return {ExactFloat::Kind::kFinite, is_negative}; }

// A finite number with room for a product.
struct LongFloat {
  bool is_negative;
  int exponent;
  Unsigned128 significand;

  int width_bits() const {
    const auto high = static_cast<uint64_t>(significand >> 64);
    return high != 0 ? 128 - std::countl_zero(high)
                     : 64 - std::countl_zero(static_cast<uint64_t>(significand));
  }

  LongFloat Widened(int bits) const {
    const int gained_bits = bits - width_bits();
    return {is_negative, exponent - gained_bits, significand << gained_bits};
  }

  // The lowest bit that is left tells whether any of those dropped was set.
  LongFloat Dropping(int bits) const {
    const Unsigned128 kept = bits < 128 ? significand >> bits : 0;
    const bool is_exact = (bits < 128 ? kept << bits : 0) == significand;
    return {is_negative, exponent + bits, kept | (is_exact ? 0 : 1)};
  }

  ExactFloat Cut() const {
    const LongFloat cut = Dropping(std::max(width_bits() - 64, 0));
    return {ExactFloat::Kind::kFinite, is_negative, cut.exponent,
            static_cast<uint64_t>(cut.significand)};
  }
};

LongFloat Lengthened(const ExactFloat& a) { return {a.is_negative, a.exponent, a.significand}; }

LongFloat LongProduct(const ExactFloat& a, const ExactFloat& b) {
  return {a.is_negative != b.is_negative, a.exponent + b.exponent,
          Unsigned128{a.significand} * b.significand};
}

ExactFloat FiniteSum(LongFloat a, LongFloat b, Rounding rounding) {
  const bool cancels_downward = rounding == Rounding::kDown;
  if (a.significand == 0 && b.significand == 0)
    return Zero(a.is_negative == b.is_negative ? a.is_negative : cancels_downward);
  if (a.significand == 0) return b.Cut();
  if (b.significand == 0) return a.Cut();
  // That leaves 20 zeros below a product. Terms further apart cancel one bit at most.
  a = a.Widened(126);
  b = b.Widened(126);
  if (std::pair(a.exponent, a.significand) < std::pair(b.exponent, b.significand)) std::swap(a, b);
  b = b.Dropping(a.exponent - b.exponent);
  a.significand += a.is_negative == b.is_negative ? b.significand : -b.significand;
  return a.significand == 0 ? Zero(cancels_downward) : a.Cut();
}

}  // namespace

ExactFloat ExactSum(const ExactFloat& a, const ExactFloat& b, Rounding rounding) {
  if (a.is_nan() || b.is_nan()) return kInvalid;
  if (a.is_infinite() && b.is_infinite() && a.is_negative != b.is_negative) return kInvalid;
  if (a.is_infinite()) return a;
  if (b.is_infinite()) return b;
  return FiniteSum(Lengthened(a), Lengthened(b), rounding);
}

ExactFloat ExactProduct(const ExactFloat& a, const ExactFloat& b) {
  if (a.is_nan() || b.is_nan()) return kInvalid;
  if (!a.is_infinite() && !b.is_infinite()) return LongProduct(a, b).Cut();
  return a.is_zero() || b.is_zero() ? kInvalid : Infinity(a.is_negative != b.is_negative);
}

ExactFloat ExactMultiplyAdd(const ExactFloat& a, const ExactFloat& b, const ExactFloat& c,
                            Rounding rounding) {
  constexpr auto kFinite = ExactFloat::Kind::kFinite;
  if (a.kind == kFinite && b.kind == kFinite && c.kind == kFinite)
    return FiniteSum(LongProduct(a, b), Lengthened(c), rounding);
  return ExactSum(ExactProduct(a, b), c, rounding);
}

ExactFloat ExactQuotient(const ExactFloat& a, const ExactFloat& b) {
  const bool is_negative = a.is_negative != b.is_negative;
  if (a.is_nan() || b.is_nan()) return kInvalid;
  if ((a.is_infinite() && b.is_infinite()) || (a.is_zero() && b.is_zero())) return kInvalid;
  if (a.is_infinite() || b.is_zero()) return Infinity(is_negative);
  if (a.is_zero() || b.is_infinite()) return Zero(is_negative);
  const LongFloat dividend = Lengthened(a).Widened(126);
  const Unsigned128 quotient = dividend.significand / b.significand;
  const bool is_exact = quotient * b.significand == dividend.significand;
  return LongFloat{is_negative, dividend.exponent - b.exponent, quotient | (is_exact ? 0 : 1)}
      .Cut();
}

ExactFloat ExactSquareRoot(const ExactFloat& a) {
  if (a.is_zero()) return a;
  if (a.is_nan() || a.is_negative) return kInvalid;
  if (a.is_infinite()) return a;
  LongFloat square = Lengthened(a).Widened(120);
  if (square.exponent % 2 != 0) square = square.Widened(121);
  // One step of Newton's from 52 good bits is the root's floor, or one more.
  Unsigned128 root = static_cast<uint64_t>(std::sqrt(static_cast<double>(square.significand)));
  root = (root + square.significand / root) / 2;
  if (root * root > square.significand) --root;
  const bool is_exact = root * root == square.significand;
  return LongFloat{false, square.exponent / 2, root | (is_exact ? 0 : 1)}.Cut();
}

ExactFloat RoundedToInteger(const ExactFloat& a, Rounding rounding) {
  if (a.kind != ExactFloat::Kind::kFinite || a.exponent >= 0) return a;
  return {a.kind, a.is_negative, 0,
          RoundedShift(a.significand, -a.exponent, a.is_negative, rounding)};
}

}  // namespace atomcheck
