#include "src/number/fused_rows.h"

#include <algorithm>
#include <cmath>

#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE2))
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "src/number/fused_rows.cc"
#include <hwy/foreach_target.h>
// It must come second.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace atomcheck::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::CappedTag<float, kMostVectorLanes>;
using IntTag = hn::RebindToSigned<FloatTag>;
using BitsTag = hn::RebindToUnsigned<FloatTag>;
using Floats = hn::Vec<FloatTag>;
using Ints = hn::Vec<IntTag>;
using Bits = hn::Vec<BitsTag>;
constexpr int64_t kFloatLanes = hn::MaxLanes(FloatTag());

// While a sum's largest exponent lies between these, an f32 holds exactly every product that is not
// cut to nothing, and the power of two that turns it into units.
constexpr int32_t kLeastOrdinaryExponent = -100, kMostOrdinaryExponent = 120;

HWY_INLINE Ints AllInts(int64_t value) { return hn::Set(IntTag(), static_cast<int32_t>(value)); }
HWY_INLINE Floats AllFloats(float value) { return hn::Set(FloatTag(), value); }
HWY_INLINE Ints AsInts(Bits bits) { return hn::BitCast(IntTag(), bits); }
HWY_INLINE Bits AsBits(Ints ints) { return hn::BitCast(BitsTag(), ints); }

HWY_INLINE Floats PowersOfTwo(Ints exponents) {
  return hn::BitCast(FloatTag(), hn::ShiftLeft<kF32Format.fraction_bits>(
                                     hn::Add(exponents, AllInts(kF32Format.bias()))));
}

// A format's constants, worked out once.
struct Encoding {
  Encoding(const FloatFormat& format, int least_exponent)
      : magnitude_mask(static_cast<int64_t>(format.magnitude_mask())),
        largest(static_cast<int64_t>(format.largest())),
        infinity(format.specials == FloatFormat::Specials::kInfinitiesAndNans
                     ? static_cast<int64_t>(format.exponent_mask())
                     : -1),
        sign_shift(31 - format.magnitude_bits()),
        fraction_shift(kF32Format.fraction_bits - format.fraction_bits - format.padding_bits),
        bias(format.bias()),
        least_exponent(least_exponent) {}

  int64_t magnitude_mask, largest, infinity;
  int sign_shift, fraction_shift, bias, least_exponent;
};

// With its fields moved to an f32's, a number is wrong only by the difference of the biases.
HWY_INLINE void Decode(const Encoding& encoding, Ints bits, Floats& values, Ints& exponents) {
  const Ints magnitude = hn::And(bits, AllInts(encoding.magnitude_mask));
  const Floats finite =
      hn::Mul(hn::BitCast(FloatTag(), hn::ShiftLeftSame(magnitude, encoding.fraction_shift)),
              PowersOfTwo(AllInts(kF32Format.bias() - encoding.bias)));
  const Ints finite_bits = hn::BitCast(IntTag(), finite);
  const auto is_non_finite = hn::Gt(magnitude, AllInts(encoding.largest));
  const Ints non_finite_bits =
      hn::IfThenElse(hn::Eq(magnitude, AllInts(encoding.infinity)),
                     AllInts(kF32Format.exponent_mask()), AllInts(kF32Format.magnitude_mask()));
  const Ints sign =
      hn::And(hn::ShiftLeftSame(bits, encoding.sign_shift), AllInts(kF32Format.sign_mask()));
  values = hn::BitCast(FloatTag(),
                       hn::Or(sign, hn::IfThenElse(is_non_finite, non_finite_bits, finite_bits)));
  exponents = hn::Max(
      hn::Sub(hn::ShiftRight<kF32Format.fraction_bits>(finite_bits), AllInts(kF32Format.bias())),
      AllInts(encoding.least_exponent));
  exponents = hn::IfThenElse(hn::Eq(magnitude, AllInts(0)), AllInts(kExponentOfZero), exponents);
  exponents = hn::IfThenElse(is_non_finite, AllInts(kExponentOfNonFinite), exponents);
}

HWY_INLINE Ints UnitsOf(Floats terms, Floats units_in_one) {
  return hn::ConvertInRangeTo(IntTag(), hn::Mul(terms, units_in_one));
}

// Its magnitude fits in 32 bits, and so does the signed sum of every other term.
struct UnitSum {
  Ints even, odd;
};

struct ResultEncoding {
  int fraction_bits, kept_bits, sign_bit, bias;
  bool is_nearest;
};

// `is_ordinary` is cleared where the result is neither zero nor in a normal number's binade.
HWY_INLINE Ints Encode(const ResultEncoding& result, const UnitSum& sum, Ints unit_exponent,
                       hn::Mask<IntTag>& is_ordinary) {
  const Ints half_sum =
      hn::Add(hn::And(sum.even, sum.odd), hn::ShiftRight<1>(hn::Xor(sum.even, sum.odd)));
  const Ints negative = hn::BroadcastSignBit(half_sum);
  const Bits magnitude = AsBits(hn::Sub(hn::Xor(hn::Add(sum.even, sum.odd), negative), negative));
  const Bits one = hn::Set(BitsTag(), 1);
  const Bits zeros = hn::LeadingZeroCount(hn::Or(magnitude, one));
  const Bits normalized = hn::Shl(magnitude, zeros);
  Bits kept = hn::ShiftRightSame(normalized, 31 - result.kept_bits);
  if (result.is_nearest) {
    const int lost_bits = 30 - result.kept_bits;
    const Bits halved = hn::Or(hn::ShiftRight<1>(normalized), hn::And(normalized, one));
    const Bits nudge = hn::Add(hn::Set(BitsTag(), (1U << (lost_bits - 1)) - 1), hn::And(kept, one));
    kept = hn::ShiftRightSame(hn::Add(halved, nudge), lost_bits);
  }
  // The significand's leading one, and any carry out of it, count towards the exponent field.
  const Ints field_below =
      hn::Sub(hn::Add(unit_exponent, AllInts(31 + result.bias - 1)), AsInts(zeros));
  const Ints bits =
      hn::Add(hn::ShiftLeftSame(field_below, result.fraction_bits),
              AsInts(hn::ShiftLeftSame(kept, result.fraction_bits - result.kept_bits)));
  const auto is_zero = hn::Eq(AsInts(magnitude), AllInts(0));
  const auto is_normal = hn::And(hn::Ge(field_below, AllInts(0)),
                                 hn::Lt(field_below, AllInts(int64_t{2} * result.bias)));
  is_ordinary = hn::And(is_ordinary, hn::Or(is_zero, is_normal));
  return hn::IfThenZeroElse(is_zero, hn::Or(bits, hn::ShiftLeftSame(negative, result.sign_bit)));
}

// One row of A, and one vector's worth of B's columns, from the run's first k on.
struct Strip {
  const float *a_values, *b_values;
  const int32_t *a_exponents, *b_exponents;
  int64_t products, b_pitch;

  HWY_INLINE Ints Exponent(int64_t k) const {
    return hn::Add(AllInts(a_exponents[k]), hn::LoadU(IntTag(), b_exponents + k * b_pitch));
  }
  HWY_INLINE Floats Value(int64_t k) const {
    return hn::Mul(AllFloats(a_values[k]), hn::LoadU(FloatTag(), b_values + k * b_pitch));
  }
};

HWY_INLINE Ints LargestExponent(const Strip& strip, Ints c_exponent) {
  Ints even = c_exponent, odd = c_exponent;
  for (int64_t k = 0; k < strip.products; k += 2) {
    even = hn::Max(even, strip.Exponent(k));
    odd = hn::Max(odd, strip.Exponent(k + 1));
  }
  return hn::Max(even, odd);
}

HWY_INLINE UnitSum SumOfUnits(const Strip& strip, Floats c, Floats units_in_one) {
  UnitSum sum{UnitsOf(c, units_in_one), AllInts(0)};
  for (int64_t k = 0; k < strip.products; k += 2) {
    sum.even = hn::Add(sum.even, UnitsOf(strip.Value(k), units_in_one));
    sum.odd = hn::Add(sum.odd, UnitsOf(strip.Value(k + 1), units_in_one));
  }
  return sum;
}

}  // namespace

void DecodeFactorsHere(const FloatFormat& format, int least_exponent,
                       std::span<const uint32_t> bits, Factors& factors) {
  const Encoding encoding(format, least_exponent);
  for (size_t i = 0; i < bits.size(); i += kFloatLanes) {
    Floats values;
    Ints exponents;
    Decode(encoding, AsInts(hn::LoadU(BitsTag(), &bits[i])), values, exponents);
    hn::StoreU(values, FloatTag(), &factors.values[i]);
    hn::StoreU(exponents, IntTag(), &factors.exponents[i]);
  }
}

void AddOrdinarySumsHere(const FusedSumRule& rule, const FactorRun& run, const FloatFormat& result,
                         std::span<uint32_t> sums, std::vector<int64_t>& left) {
  const Encoding of_c(result, result.least_exponent());
  const ResultEncoding of_d{
      result.fraction_bits, std::min(result.fraction_bits, rule.result_fraction_bits),
      result.magnitude_bits(), result.bias(), RoundingOfSums(result) == Rounding::kNearestEven};
  const Ints fraction_bits = AllInts(rule.fraction_bits);
  const Ints sum_mask = AllInts(static_cast<int64_t>(result.sign_mask() | result.magnitude_mask()));
  for (int64_t column = 0; column < run.columns; column += kFloatLanes) {
    const int64_t first_b = run.first_k * run.columns + column;
    for (int64_t row = 0; row < run.rows; ++row) {
      const int64_t first_a = row * run.depth + run.first_k;
      const Strip strip{&run.a->values[first_a],    &run.b->values[first_b],
                        &run.a->exponents[first_a], &run.b->exponents[first_b],
                        run.end_k - run.first_k,    run.columns};
      const int64_t first_sum = row * run.columns + column;
      const Ints c_bits = AsInts(hn::LoadU(BitsTag(), &sums[first_sum]));
      Floats c;
      Ints c_exponent;
      Decode(of_c, c_bits, c, c_exponent);
      const Ints largest = LargestExponent(strip, c_exponent);
      const Ints clamped =
          hn::Clamp(largest, AllInts(kLeastOrdinaryExponent), AllInts(kMostOrdinaryExponent));
      const auto has_only_zeros = hn::Lt(largest, AllInts(kExponentOfZero / 2));
      auto is_ordinary = hn::Or(hn::Eq(largest, clamped), has_only_zeros);
      const Ints unit_exponent = hn::Sub(clamped, fraction_bits);
      const UnitSum sum = SumOfUnits(strip, c, PowersOfTwo(hn::Neg(unit_exponent)));
      const Ints d_bits = hn::And(Encode(of_d, sum, unit_exponent, is_ordinary), sum_mask);
      hn::StoreU(AsBits(hn::IfThenElse(is_ordinary, d_bits, c_bits)), BitsTag(), &sums[first_sum]);
      if (HWY_LIKELY(hn::AllTrue(IntTag(), is_ordinary))) continue;
      const uint64_t ordinary_lanes = hn::BitsFromMask(IntTag(), is_ordinary);
      for (int64_t lane = 0; lane < kFloatLanes; ++lane) {
        if ((ordinary_lanes >> lane & 1) == 0) left.push_back(first_sum + lane);
      }
    }
  }
}

}  // namespace atomcheck::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace atomcheck {

HWY_EXPORT(DecodeFactorsHere);
HWY_EXPORT(AddOrdinarySumsHere);

void DecodeFactors(const FloatFormat& format, int least_exponent, std::span<const uint32_t> bits,
                   Factors& factors) {
  factors.values.resize(bits.size());
  factors.exponents.resize(bits.size());
  HWY_DYNAMIC_DISPATCH(DecodeFactorsHere)(format, least_exponent, bits, factors);
}

void AddOrdinarySums(const FusedSumRule& rule, const FactorRun& run, const FloatFormat& result,
                     std::span<uint32_t> sums, std::vector<int64_t>& left) {
  HWY_DYNAMIC_DISPATCH(AddOrdinarySumsHere)(rule, run, result, sums, left);
}

}  // namespace atomcheck
#endif
