// Integer arithmetic that reports overflow as bad input.
#pragma once

#include <cstdint>
#include <numeric>
#include <string_view>

#include "src/base/error.h"

namespace atomcheck {

// Wide enough for the product of two symbols, in bits.
using Int = __int128;

// These say which number is too large, and that the limit is 2^limit_bits.
[[noreturn]] void ThrowOverflow(std::string_view number, int limit_bits);
[[noreturn]] void ThrowOverflow(Int number, int limit_bits);
[[noreturn]] void ThrowOverflow(Int a, char operation, Int b, int limit_bits);

template <typename T>
inline constexpr int kMagnitudeBits = sizeof(T) * 8 - 1;

// The least number of a type counts as an overflow, so that every result can be negated.
template <typename T>
bool IsLeast(T value) {
  T negated;
  return value < 0 && __builtin_sub_overflow(T{0}, value, &negated);
}

template <typename T>
T CheckedAdd(T a, T b) {
  T sum;
  if (__builtin_add_overflow(a, b, &sum) || IsLeast(sum))
    ThrowOverflow(a, '+', b, kMagnitudeBits<T>);
  return sum;
}

template <typename T>
T CheckedMul(T a, T b) {
  T product;
  if (__builtin_mul_overflow(a, b, &product) || IsLeast(product))
    ThrowOverflow(a, '*', b, kMagnitudeBits<T>);
  return product;
}

inline int64_t Narrow(Int value) {
  if (value <= INT64_MIN || value > INT64_MAX) ThrowOverflow(value, kMagnitudeBits<int64_t>);
  return static_cast<int64_t>(value);
}

// These three take a positive divisor.
template <typename T>
constexpr T FloorDiv(T a, T b) {
  return a / b - (a % b < 0 ? 1 : 0);
}

template <typename T>
constexpr T FloorMod(T a, T b) {
  return a % b + (a % b < 0 ? b : 0);
}

template <typename T>
constexpr T CeilDiv(T a, T b) {
  return a / b + (a % b > 0 ? 1 : 0);
}

inline int64_t RoundUp(int64_t value, int64_t multiple) {
  return CheckedMul(CeilDiv(value, multiple), multiple);
}

constexpr Int Abs(Int value) { return value < 0 ? -value : value; }

constexpr Int Gcd(Int a, Int b) {
  if (Abs(a) <= INT64_MAX && Abs(b) <= INT64_MAX)
    return std::gcd(static_cast<int64_t>(a), static_cast<int64_t>(b));
  return b == 0 ? Abs(a) : Gcd(b, a % b);
}

constexpr bool IsPowerOfTwo(Int value) { return value > 0 && (value & (value - 1)) == 0; }

// Bits needed for a non-negative value: 0 for 0, 3 for 4 to 7.
constexpr int BitLength(Int value) { return value == 0 ? 0 : 1 + BitLength(value >> 1); }

}  // namespace atomcheck
