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
// It also knows the types of four elements, which only cvt.rs has.
FloatPacking PackingOfResult(const ScalarForm& form);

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

// The conversions that end nearly every kernel, without the general way's decoding.
inline uint64_t NearestBf16(uint64_t f32) {
  const bool is_nan = (f32 & kF32Format.magnitude_mask()) > kF32Format.exponent_mask();
  return is_nan ? kBf16Format.magnitude_mask() : (f32 + 0x7FFF + (f32 >> 16 & 1)) >> 16;
}

inline uint64_t NearestF16(uint64_t f32) {
  constexpr uint64_t kLeastNormal = std::bit_cast<uint32_t>(0x1p-14F);
  constexpr uint64_t kChangeOfBias = uint64_t{kF32Format.bias() - kF16Format.bias()} << 23;
  const uint64_t magnitude = f32 & kF32Format.magnitude_mask(), sign = f32 >> 16 & 0x8000;
  if (magnitude > kF32Format.exponent_mask()) return kF16Format.magnitude_mask();
  // The last place of 0.5 is that of f16's subnormals, so the host's addition rounds them.
  if (magnitude < kLeastNormal)
    return sign | (std::bit_cast<uint32_t>(AsFloat(magnitude) + 0.5F) & 0x7FF);
  const uint64_t rounded = (magnitude - kChangeOfBias + 0xFFF + (magnitude >> 13 & 1)) >> 13;
  return sign | Least(rounded, kF16Format.exponent_mask());
}

inline uint64_t WidenedF16(uint64_t f16) {
  const uint64_t magnitude = f16 & kF16Format.magnitude_mask(), sign = (f16 & 0x8000) << 16;
  if (magnitude > kF16Format.exponent_mask()) return kF32Format.magnitude_mask();
  if (magnitude == kF16Format.exponent_mask()) return sign | kF32Format.exponent_mask();
  return sign | std::bit_cast<uint32_t>(AsFloat(magnitude << 13) * 0x1p112F);
}

}  // namespace atomcheck::scalar
