// Binary floating-point formats, from f64 down to 4 bits: what their bits mean, and how to round.
#pragma once

#include <cstdint>

namespace atomcheck {

struct ElementType;

struct FloatFormat {
  enum class Specials : uint8_t {
    kInfinitiesAndNans,  // The largest exponent holds them, as in IEEE 754.
    kOneNan,             // Only the magnitude of all ones is no number.
    kNone,
  };

  int exponent_bits = 0;
  int fraction_bits = 0;
  Specials specials = Specials::kInfinitiesAndNans;
  bool is_signed = true;
  int padding_bits = 0;  // Below the fraction. They are ignored when read, and written as zeros.

  constexpr bool operator==(const FloatFormat&) const = default;

  // With no fraction, every exponent field is a power of two, and there is no zero.
  constexpr bool has_zero() const { return fraction_bits > 0; }
  constexpr int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  // The least normal number is 2 to this power.
  constexpr int least_exponent() const { return (has_zero() ? 1 : 0) - bias(); }
  constexpr int magnitude_bits() const { return exponent_bits + fraction_bits + padding_bits; }
  constexpr int bits() const { return magnitude_bits() + (is_signed ? 1 : 0); }

  // These are bit patterns.
  constexpr uint64_t sign_mask() const { return is_signed ? uint64_t{1} << magnitude_bits() : 0; }
  constexpr uint64_t magnitude_mask() const {
    return ((uint64_t{1} << (exponent_bits + fraction_bits)) - 1) << padding_bits;
  }
  constexpr uint64_t exponent_mask() const {
    return ((uint64_t{1} << exponent_bits) - 1) << (fraction_bits + padding_bits);
  }
  constexpr uint64_t one() const {
    return static_cast<uint64_t>(bias()) << (fraction_bits + padding_bits);
  }
  constexpr uint64_t largest() const {
    if (specials == Specials::kNone) return magnitude_mask();
    const uint64_t beyond = specials == Specials::kOneNan ? magnitude_mask() : exponent_mask();
    return beyond - (uint64_t{1} << padding_bits);
  }
};

inline constexpr FloatFormat kF64Format{11, 52};
inline constexpr FloatFormat kF32Format{8, 23};
inline constexpr FloatFormat kTf32Format{
    .exponent_bits = 8, .fraction_bits = 10, .padding_bits = 13};
inline constexpr FloatFormat kF16Format{5, 10};
inline constexpr FloatFormat kBf16Format{8, 7};
inline constexpr FloatFormat kE5m2Format{5, 2};
inline constexpr FloatFormat kE4m3Format{4, 3, FloatFormat::Specials::kOneNan};
inline constexpr FloatFormat kE3m2Format{3, 2, FloatFormat::Specials::kNone};
inline constexpr FloatFormat kE2m3Format{2, 3, FloatFormat::Specials::kNone};
inline constexpr FloatFormat kE2m1Format{2, 1, FloatFormat::Specials::kNone};
inline constexpr FloatFormat kUe8m0Format{8, 0, FloatFormat::Specials::kOneNan, false};
inline constexpr FloatFormat kUe4m3Format{4, 3, FloatFormat::Specials::kOneNan, false};

// Null for integers, and for the padded types, which do not say what they hold.
const FloatFormat* FloatFormatOf(const ElementType& type);

// A finite one is significand * 2^exponent, exactly: f16's 1.5 is 1536 * 2^-10.
struct ExactFloat {
  enum class Kind : uint8_t { kFinite, kInfinite, kNan };

  Kind kind = Kind::kFinite;
  bool is_negative = false;
  int exponent = 0;
  uint64_t significand = 0;

  constexpr bool is_nan() const { return kind == Kind::kNan; }
  constexpr bool is_infinite() const { return kind == Kind::kInfinite; }
  constexpr bool is_zero() const { return kind == Kind::kFinite && significand == 0; }
};

// The significand is not normalized: a subnormal has the exponent of the least normal number.
// Bits above the format's are ignored.
constexpr ExactFloat DecodeFloat(const FloatFormat& format, uint64_t bits) {
  const bool is_negative = (bits & format.sign_mask()) != 0;
  const uint64_t magnitude = bits & format.magnitude_mask();
  if (magnitude > format.largest()) {
    const bool is_infinite = format.specials == FloatFormat::Specials::kInfinitiesAndNans &&
                             magnitude == format.exponent_mask();
    return {is_infinite ? ExactFloat::Kind::kInfinite : ExactFloat::Kind::kNan, is_negative};
  }
  const uint64_t unit = uint64_t{1} << format.fraction_bits;
  const uint64_t fraction = (magnitude >> format.padding_bits) & (unit - 1);
  const int field = static_cast<int>(magnitude >> (format.padding_bits + format.fraction_bits));
  const bool is_normal = field != 0 || !format.has_zero();
  const int exponent = is_normal ? field - format.bias() : format.least_exponent();
  return {ExactFloat::Kind::kFinite, is_negative, exponent - format.fraction_bits,
          is_normal ? unit | fraction : fraction};
}

// Exact, for every format.
double FloatToDouble(const FloatFormat& format, uint64_t bits);

enum class Rounding : uint8_t { kNearestEven, kTowardZero, kDown, kUp, kNearestAway };

enum class FloatOverflow : uint8_t {
  kStandard,  // To infinity where IEEE 754 says so; with none, to NaN; with neither, it saturates.
  kSaturate,  // To the largest number. Infinities become that too.
};

// magnitude / 2^shift_bits, as an integer. The sign tells which way is up.
uint64_t RoundedShift(uint64_t magnitude, int shift_bits, bool is_negative, Rounding rounding);

// A NaN becomes the positive magnitude of all ones. An unsigned format drops the sign, and one
// with no zero has its least number for it. A value that was cut to 64 bits rounds as the whole
// would, if its lowest bit was set where anything was lost.
uint64_t EncodeFloat(const FloatFormat& format, const ExactFloat& value,
                     Rounding rounding = Rounding::kNearestEven,
                     FloatOverflow overflow = FloatOverflow::kStandard);
uint64_t DoubleToFloat(const FloatFormat& format, double value,
                       Rounding rounding = Rounding::kNearestEven,
                       FloatOverflow overflow = FloatOverflow::kStandard);

}  // namespace atomcheck
