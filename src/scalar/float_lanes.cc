#include "src/scalar/float_lanes.h"

#include <algorithm>
#include <stdexcept>

namespace atomcheck::scalar {
namespace {

// Whether it is less than the least normal number, when rounded as if exponents had no end. So
// .ftz flushes some values that would otherwise be rounded up to that number.
bool IsTiny(const FloatFormat& format, ExactFloat value, Rounding rounding) {
  ++value.exponent;
  const uint64_t twice = EncodeFloat(format, value, rounding) & format.magnitude_mask();
  return twice < uint64_t{2} << format.fraction_bits;
}

}  // namespace

FloatPacking PackingOf(PtxType type) {
  switch (type) {
      // clang-format off
    case PtxType::kF16:     return {kF16Format};
    case PtxType::kF16x2:   return {kF16Format, 2};
    case PtxType::kBf16:    return {kBf16Format};
    case PtxType::kBf16x2:  return {kBf16Format, 2};
    case PtxType::kTf32:    return {kTf32Format};
    case PtxType::kF32:     return {kF32Format};
    case PtxType::kF32x2:   return {kF32Format, 2};
    case PtxType::kF64:     return {kF64Format};
    case PtxType::kE4m3x2:  return {kE4m3Format, 2};
    case PtxType::kE5m2x2:  return {kE5m2Format, 2};
    case PtxType::kE2m3x2:  return {kE2m3Format, 2, 8};
    case PtxType::kE3m2x2:  return {kE3m2Format, 2, 8};
    case PtxType::kE2m1x2:  return {kE2m1Format, 2};
    case PtxType::kUe8m0x2: return {kUe8m0Format, 2};
    // clang-format on
    default:
      throw std::logic_error("an integer type has no floating-point format");
  }
}

FloatPacking PackingOfResult(const ScalarForm& form) {
  if (form.Has(kE4m3x4)) return {kE4m3Format, 4};
  if (form.Has(kE5m2x4)) return {kE5m2Format, 4};
  if (form.Has(kE2m3x4)) return {kE2m3Format, 4, 8};
  if (form.Has(kE3m2x4)) return {kE3m2Format, 4, 8};
  if (form.Has(kE2m1x4)) return {kE2m1Format, 4};
  return PackingOf(form.output_type());
}

Rounding RoundingOf(const ScalarForm& form) {
  if (form.Has(kRz)) return Rounding::kTowardZero;
  if (form.Has(kRm)) return Rounding::kDown;
  if (form.Has(kRp)) return Rounding::kUp;
  return form.Has(kRna) ? Rounding::kNearestAway : Rounding::kNearestEven;
}

uint64_t FinishFloat(const ScalarForm& form, const FloatFormat& format, const ExactFloat& value,
                     bool flushes) {
  if (value.is_nan()) return form.Has(kSat) ? 0 : format.magnitude_mask();
  if (value.is_negative && (form.Has(kSat) || form.Has(kRelu))) return 0;
  const auto overflow = form.Has(kSatfinite) ? FloatOverflow::kSaturate : FloatOverflow::kStandard;
  uint64_t bits = EncodeFloat(format, value, RoundingOf(form), overflow);
  if (flushes && IsTiny(format, value, RoundingOf(form))) bits &= format.sign_mask();
  return form.Has(kSat) ? std::min(bits, format.one()) : bits;
}

}  // namespace atomcheck::scalar
