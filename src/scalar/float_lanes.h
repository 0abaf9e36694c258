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

// The conversions between f32 and a narrower format, without the general way's decoding. What
// overflows becomes `beyond`, which is infinity, or the largest number for .satfinite.
template <const FloatFormat& kTo>
uint64_t NearestNarrow(uint64_t f32, uint64_t beyond = kTo.exponent_mask()) {
  constexpr int kLostBits = kF32Format.fraction_bits - kTo.fraction_bits;
  constexpr uint64_t kChangeOfBias = kF32Format.one() - (kTo.one() << kLostBits);
  constexpr uint64_t kLeastNormal = kChangeOfBias + (uint64_t{1} << kF32Format.fraction_bits);
  const uint64_t magnitude = f32 & kF32Format.magnitude_mask();
  const uint64_t sign = f32 >> (kF32Format.bits() - kTo.bits()) & kTo.sign_mask();
  if (magnitude > kF32Format.exponent_mask()) return kTo.magnitude_mask();
  if (kChangeOfBias != 0 && magnitude < kLeastNormal) {
    // This number's last place is that of the subnormals, so the host's addition rounds them.
    constexpr uint64_t kAnchor = kLeastNormal + (uint64_t{kLostBits} << kF32Format.fraction_bits);
    return sign | (std::bit_cast<uint32_t>(AsFloat(magnitude) + AsFloat(kAnchor)) - kAnchor);
  }
  const uint64_t nearly_half = LowBits(kLostBits - 1) + (magnitude >> kLostBits & 1);
  return sign | Least((magnitude - kChangeOfBias + nearly_half) >> kLostBits, beyond);
}

template <const FloatFormat& kFrom>
uint64_t WidenedToF32(uint64_t bits) {
  const uint64_t magnitude = bits & kFrom.magnitude_mask();
  const uint64_t sign = (bits & kFrom.sign_mask()) << (kF32Format.bits() - kFrom.bits());
  if (magnitude > kFrom.largest()) {
    const bool is_infinite = DecodeFloat(kFrom, bits).is_infinite();
    return is_infinite ? sign | kF32Format.exponent_mask() : kF32Format.magnitude_mask();
  }
  constexpr int kNewBits = kF32Format.fraction_bits - kFrom.fraction_bits;
  constexpr uint64_t kChangeOfBias = kF32Format.one() - (kFrom.one() << kNewBits);
  const float scale = AsFloat(kF32Format.one() + kChangeOfBias);
  return sign | std::bit_cast<uint32_t>(AsFloat(magnitude << kNewBits) * scale);
}

}  // namespace atomcheck::scalar
