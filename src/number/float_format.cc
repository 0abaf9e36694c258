#include "src/number/float_format.h"

#include <algorithm>
#include <bit>
#include <string_view>
#include <utility>

#include "src/ir/hardware.h"

namespace atomcheck {
namespace {

bool RoundsOutward(Rounding rounding, bool is_negative) {
  return rounding == (is_negative ? Rounding::kDown : Rounding::kUp);
}

uint64_t InfiniteMagnitude(const FloatFormat& format, FloatOverflow overflow) {
  if (overflow == FloatOverflow::kSaturate) return format.largest();
  const bool has_infinity = format.specials == FloatFormat::Specials::kInfinitiesAndNans;
  return has_infinity ? format.exponent_mask() : format.magnitude_mask();
}

uint64_t OverflowedMagnitude(const FloatFormat& format, bool is_negative, Rounding rounding,
                             FloatOverflow overflow) {
  const bool is_nearest = rounding == Rounding::kNearestEven || rounding == Rounding::kNearestAway;
  if (is_nearest || RoundsOutward(rounding, is_negative))
    return InfiniteMagnitude(format, overflow);
  return format.largest();
}

uint64_t FiniteMagnitude(const FloatFormat& format, const ExactFloat& value, Rounding rounding,
                         FloatOverflow overflow) {
  const bool is_negative = value.is_negative && format.is_signed;
  const int leading = value.exponent + static_cast<int>(std::bit_width(value.significand)) - 1;
  if (leading > format.bias() + 1)
    return OverflowedMagnitude(format, is_negative, rounding, overflow);
  if (!format.has_zero() && leading < format.least_exponent()) return 0;

  const int binade = std::max(leading, format.least_exponent());
  const int lost_bits = binade - format.fraction_bits - value.exponent;
  const uint64_t significand =
      lost_bits <= 0 ? value.significand << -lost_bits
                     : RoundedShift(value.significand, lost_bits, is_negative, rounding);
  // The significand's leading one, and any carry out of it, count towards the exponent field.
  const auto field_below = static_cast<uint64_t>(binade + format.bias() - 1);
  const uint64_t magnitude = ((field_below << format.fraction_bits) + significand)
                             << format.padding_bits;
  if (magnitude <= format.largest()) return magnitude;
  return OverflowedMagnitude(format, is_negative, rounding, overflow);
}

}  // namespace

const FloatFormat* FloatFormatOf(const ElementType& type) {
  static constexpr std::pair<std::string_view, const FloatFormat*> kFormats[] = {
      {"f16", &kF16Format},   {"bf16", &kBf16Format},   {"f32", &kF32Format},
      {"tf32", &kTf32Format}, {"f64", &kF64Format},     {"e4m3", &kE4m3Format},
      {"e5m2", &kE5m2Format}, {"e3m2", &kE3m2Format},   {"e2m3", &kE2m3Format},
      {"e2m1", &kE2m1Format}, {"ue8m0", &kUe8m0Format}, {"ue4m3", &kUe4m3Format}};
  for (const auto& [name, format] : kFormats) {
    if (name == type.name) return format;
  }
  return nullptr;
}

double FloatToDouble(const FloatFormat& format, uint64_t bits) {
  return std::bit_cast<double>(EncodeFloat(kF64Format, DecodeFloat(format, bits)));
}

uint64_t RoundedShift(uint64_t magnitude, int shift_bits, bool is_negative, Rounding rounding) {
  if (shift_bits == 0 || magnitude == 0) return magnitude;
  constexpr uint64_t kHalf = uint64_t{1} << 63;
  const uint64_t whole = shift_bits < 64 ? magnitude >> shift_bits : 0;
  const uint64_t rest = shift_bits <= 64 ? magnitude << (64 - shift_bits) : 1;
  switch (rounding) {
    case Rounding::kNearestEven:
      return whole + (rest > kHalf || (rest == kHalf && whole % 2 == 1) ? 1 : 0);
    case Rounding::kNearestAway:
      return whole + (rest >= kHalf ? 1 : 0);
    default:
      return whole + (rest != 0 && RoundsOutward(rounding, is_negative) ? 1 : 0);
  }
}

uint64_t EncodeFloat(const FloatFormat& format, const ExactFloat& value, Rounding rounding,
                     FloatOverflow overflow) {
  if (value.is_nan()) return format.magnitude_mask();
  const uint64_t sign = value.is_negative ? format.sign_mask() : 0;
  if (value.is_infinite()) return sign | InfiniteMagnitude(format, overflow);
  if (value.is_zero()) return sign;
  return sign | FiniteMagnitude(format, value, rounding, overflow);
}

uint64_t DoubleToFloat(const FloatFormat& format, double value, Rounding rounding,
                       FloatOverflow overflow) {
  return EncodeFloat(format, DecodeFloat(kF64Format, std::bit_cast<uint64_t>(value)), rounding,
                     overflow);
}

}  // namespace atomcheck
