// Reading floating-point operands and writing results, with what .ftz, .sat and the like do to
// them.
#pragma once

#include <bit>
#include <cstdint>

#include "src/number/float_format.h"
#include "src/scalar/lanes.h"

namespace atomcheck::scalar {

// How a floating-point type lies in a register.
struct FloatPacking {
  const FloatFormat& format;
  int elements = 1;
  int pitch_bits = format.bits();

  uint64_t Element(uint64_t packed, int index) const {
    return packed >> (index * pitch_bits) & LowBits(format.bits());
  }
};

FloatPacking PackingOf(PtxType type);

Rounding RoundingOf(const ScalarForm& form);

// A subnormal becomes the zero of its sign.
constexpr uint64_t Flushed(const FloatFormat& format, uint64_t bits) {
  return (bits & format.exponent_mask()) == 0 ? bits & format.sign_mask() : bits;
}

// Rounds it, and applies .ftz if `flushes`, then .sat, .relu and .satfinite.
uint64_t FinishFloat(const ScalarForm& form, const FloatFormat& format, const ExactFloat& value,
                     bool flushes);

inline float AsFloat(uint64_t bits) { return std::bit_cast<float>(static_cast<uint32_t>(bits)); }
inline double AsDouble(uint64_t bits) { return std::bit_cast<double>(bits); }

// A GPU's f32 arithmetic has one NaN.
inline uint64_t CanonicalBits(float value) {
  // NOLINTNEXTLINE(misc-redundant-expression)
  return value == value ? std::bit_cast<uint32_t>(value) : kF32Format.magnitude_mask();
}

}  // namespace atomcheck::scalar
