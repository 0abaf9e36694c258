// cvt.
#include <algorithm>
#include <cmath>
#include <limits>

#include "src/number/exact_arithmetic.h"
#include "src/scalar/float_lanes.h"
#include "src/scalar/index_lanes.h"

namespace atomcheck::scalar {
namespace {

using F = const ScalarForm&;

// Of cvt's inputs and results, .ftz touches only those of f32, and not on their way to f16.
bool Flushes(F f, const FloatFormat& format) {
  return f.Has(kFtz) && format == kF32Format && f.output_type() != PtxType::kF16;
}

ExactFloat ReadSource(F f, const FloatFormat& format, uint64_t bits) {
  const ExactFloat value = DecodeFloat(format, Flushes(f, format) ? Flushed(format, bits) : bits);
  return f.Has(kToInteger) ? RoundedToInteger(value, RoundingOf(f)) : value;
}

uint64_t IntegerToFloat(F f, Int a) {
  const ExactFloat value{.is_negative = a < 0, .significand = static_cast<uint64_t>(Abs(a))};
  return FinishFloat(f, PackingOf(f.output_type()).format, value, false);
}

Int FloatToInteger(F f, uint64_t bits) {
  const ExactFloat a = ReadSource(f, PackingOf(f.input_type(0)).format, bits);
  const int output_bits = BitsOf(f.output_type());
  if (a.is_nan()) return f.bits() == 64 || output_bits == 64 ? Int{1} << (output_bits - 1) : 0;
  const Int magnitude =
      a.is_infinite() ? Int{1} << 64 : Int{a.significand} << std::min(a.exponent, 64);
  return f.Saturated(a.is_negative ? -magnitude : magnitude);
}

// It keeps the sign and as much of the payload as fits, and is quiet.
uint64_t CarriedNan(const FloatFormat& to, const FloatFormat& from, uint64_t bits) {
  const uint64_t payload = bits << (64 - from.fraction_bits) | uint64_t{1} << 63;
  const uint64_t sign = (bits & from.sign_mask()) != 0 ? to.sign_mask() : 0;
  return sign | to.exponent_mask() | payload >> (64 - to.fraction_bits);
}

uint64_t FloatToFloat(F f, const FloatFormat& to, const FloatFormat& from, uint64_t bits) {
  const ExactFloat value = ReadSource(f, from, bits);
  const bool involves_f64 = to == kF64Format || from == kF64Format;
  if (value.is_nan() && involves_f64 && !f.Has(kSat))
    return CarriedNan(to, from, Flushes(f, from) ? from.magnitude_mask() : bits);
  return FinishFloat(f, to, value, Flushes(f, to));
}

// The elements come from one packed input, or from one input each, of which the first is highest.
void ConvertFloats(const ScalarInstruction& instruction, const LaneValues* in, LaneValues* out) {
  const ScalarForm form(instruction);
  const FloatPacking to = PackingOfResult(form);
  const FloatPacking from = PackingOf(form.input_type(0));
  const bool is_packed = from.elements == to.elements;
  LaneValues results{};
  for (int element = 0; element < to.elements; ++element) {
    const LaneValues& source = in[is_packed ? 0 : to.elements - 1 - element];
    for (size_t lane = 0; lane < kWarpLanes; ++lane) {
      const uint64_t bits = from.Element(source[lane], is_packed ? element : 0);
      results[lane] |= FloatToFloat(form, to.format, from.format, bits)
                       << (element * to.pitch_bits);
    }
  }
  out[0] = results;
}

// The random bits are added to the highest of those that are cut off.
uint64_t RoundedAtRandom(F f, uint64_t bits, uint64_t random) {
  const FloatFormat& to = PackingOf(f.output_type()).format;
  ExactFloat a = DecodeFloat(kF32Format, bits);
  if (a.kind == ExactFloat::Kind::kFinite) {
    const int random_bits = kF32Format.fraction_bits - to.fraction_bits;
    const int last_place =
        std::max(a.exponent + random_bits, to.least_exponent() - to.fraction_bits);
    const uint64_t kept = RoundedShift(a.significand, last_place - random_bits - a.exponent, false,
                                       Rounding::kTowardZero);
    a.significand = (kept + (random & LowBits(random_bits))) >> random_bits;
    a.exponent = last_place;
  }
  return FinishFloat(f, to, a, false);
}

// Hopper does this with integers. So a NaN is only cut, and .satfinite takes a last place from it.
uint64_t NearestTf32(F f, uint64_t f32) {
  const auto is_finite = [](uint64_t bits) { return std::isfinite(AsFloat(bits)); };
  constexpr uint64_t kLastPlace = uint64_t{1} << kTf32Format.padding_bits;
  const uint64_t rounded = (is_finite(f32) ? f32 + kLastPlace / 2 : f32) & -kLastPlace;
  return f.Has(kSatfinite) && !is_finite(rounded) ? rounded - kLastPlace : rounded;
}

// The host's conversion needs a number that the type holds.
template <typename Integer>
int64_t Truncated(float a) {
  constexpr double kLeast = std::numeric_limits<Integer>::min();
  constexpr double kMost = std::numeric_limits<Integer>::max();
  return std::isnan(a) ? 0 : static_cast<int64_t>(std::clamp<double>(a, kLeast, kMost));
}

uint64_t WithinZeroAndOne(uint64_t f32) {
  return AsFloat(f32) > 0 ? Least(f32, kF32Format.one()) : 0;
}

template <const FloatFormat& kTo>
constexpr auto kToOneHalf = Modular([](F, auto a) { return NearestNarrow<kTo>(a); });
template <const FloatFormat& kTo>
constexpr auto kToTwoHalves =
    Modular([](F, auto a, auto b) { return NearestNarrow<kTo>(a) << 16 | NearestNarrow<kTo>(b); });
template <const FloatFormat& kTo>
constexpr auto kToSaturatedPair = Modular([](F, auto a, auto b) {
  return NearestNarrow<kTo>(a, kTo.largest()) << kTo.bits() | NearestNarrow<kTo>(b, kTo.largest());
});
template <const FloatFormat& kFrom>
constexpr auto kPairToF16 = Modular([](F, auto a) {
  return NearestNarrow<kF16Format>(WidenedToF32<kFrom>(a >> kFrom.bits())) << 16 |
         NearestNarrow<kF16Format>(WidenedToF32<kFrom>(a));
});

// `a` and `b` are clamped to fields of `bits`, and pushed in below `rest`.
template <int kBits, bool kIsSigned>
constexpr auto kPackFields = [](F, Int a, Int b, Int rest) {
  constexpr IntegerCoding kField = IntegerCoding::Of(kBits, kIsSigned);
  return (rest << kBits | (kField.Clamp(a) & kField.mask)) << kBits |
         (kField.Clamp(b) & kField.mask);
};

template <bool kIsSigned>
constexpr auto kPackHalves =
    [](F f, Int a, Int b) { return kPackFields<16, kIsSigned>(f, a, b, 0); };

bool CanOverflow(PtxType to, PtxType from) {
  if (IsSigned(to) == IsSigned(from)) return BitsOf(to) < BitsOf(from);
  return IsSigned(from) || BitsOf(to) <= BitsOf(from);
}

bool AreSame(PtxType to, PtxType from) { return to == from; }

constexpr auto kFromInteger = Whole([](F f, auto a) { return IntegerToFloat(f, a); });
constexpr auto kFromFloat = Modular([](F f, auto a) { return FloatToInteger(f, a); });
constexpr ScalarTraits kBlackwellConverts = kConverts.OnBlackwell();
constexpr ScalarTraits kWithinOneType{.allows = AreSame};
constexpr ScalarTraits kLatestConverts{.kind = ScalarKind::kConvert,
                                       .target = ScalarTarget::kBeyondPtx90};
// The manual does not say how two of four elements share their random bits. So they are rounded to
// nearest, which gives one of the two neighbours that a GPU chooses between.
constexpr ScalarTraits kAtRandom = kApproximate.OnBlackwell();

// clang-format off
constexpr ScalarDefinition kConversionDefinitions[] = {
  {"cvt.anyint.anyint",                        "T = U",   OfLowBits([](F, auto a) { return a; }), kConverts},
  {"cvt.sat.anyint.anyint",                    "T = U",   Whole([](F f, auto a) { return f.Saturated(a); }), {.kind = ScalarKind::kConvert, .allows = CanOverflow}},
  {"cvt.rn.f32.u8|s8|u16|s16|int32",           "T = U",   Modular([](F, auto a) { return CanonicalBits(static_cast<float>(static_cast<int64_t>(a))); }), kConverts},
  {"cvt.rzi{.ftz}.s32.f32",                    "T = U",   Modular([](F, auto a) { return Truncated<int32_t>(AsFloat(a)); }), kConverts},
  {"cvt.rzi{.ftz}.u32.f32",                    "T = U",   Modular([](F, auto a) { return Truncated<uint32_t>(AsFloat(a)); }), kConverts},
  {"cvt.rnd{.ftz}{.sat}.f32.anyint",           "T = U",   kFromInteger, kConverts},
  {"cvt.rnd{.sat}.f16|f64.anyint",             "T = U",   kFromInteger, kConverts},
  {"cvt.rnd.bf16.anyint",                      "T = U",   kFromInteger, kConverts},
  {"cvt.irnd{.ftz}{.sat}.anyint.f32",          "T = U",   kFromFloat, kConverts},
  {"cvt.irnd{.sat}.anyint.f16|f64",            "T = U",   kFromFloat, kConverts},
  {"cvt.irnd.anyint.bf16",                     "T = U",   kFromFloat, kConverts},

  {"cvt.rn.f16.f32",                           "T = U",   kToOneHalf<kF16Format>, kConverts},
  {"cvt.rn.bf16.f32",                          "T = U",   kToOneHalf<kBf16Format>, kConverts},
  {"cvt.rn.f16x2.f32",                         "T = U U", kToTwoHalves<kF16Format>, kConverts},
  {"cvt.rn.bf16x2.f32",                        "T = U U", kToTwoHalves<kBf16Format>, kConverts},
  {"cvt.rn.satfinite.e4m3x2.f32",              "T = U U", kToSaturatedPair<kE4m3Format>, kConverts},
  {"cvt.rn.satfinite.e5m2x2.f32",              "T = U U", kToSaturatedPair<kE5m2Format>, kConverts},
  {"cvt.rn.f16x2.e4m3x2",                      "T = U",   kPairToF16<kE4m3Format>, kConverts},
  {"cvt.rn.f16x2.e5m2x2",                      "T = U",   kPairToF16<kE5m2Format>, kConverts},
  {"cvt.sat.f32.f32",                          "T = U",   Modular([](F, auto a) { return WithinZeroAndOne(a); }), kConverts},
  {"cvt.f32.f16",                              "T = U",   Modular([](F, auto a) { return WidenedToF32<kF16Format>(a); }), kConverts},
  {"cvt{.rnd}.f32.bf16",                       "T = U",   Modular([](F, auto a) { return a << 16; }), kConverts},
  {"cvt.f32|f64.f32|f64",                      "T = U",   Modular([](F, auto a) { return a; }), {.kind = ScalarKind::kMove, .allows = AreSame}},

  {"cvt{.ftz}{.sat}.f32.f16|f32",              "T = U",   ConvertFloats, kConverts},
  {"cvt{.ftz}{.sat}.f64.f32",                  "T = U",   ConvertFloats, kConverts},
  {"cvt{.sat}.f16|f64.f16",                    "T = U",   ConvertFloats, kConverts},
  {"cvt{.sat}.f64.f64",                        "T = U",   ConvertFloats, kConverts},
  {"cvt{.rnd}.ftz.f32.bf16",                   "T = U",   ConvertFloats, kConverts},
  {"cvt{.rnd}.f64.bf16",                       "T = U",   ConvertFloats, kConverts},
  {"cvt.bf16.bf16",                            "T = U",   ConvertFloats, kConverts},
  {"cvt{.rnd}.f16.bf16",                       "T = U",   ConvertFloats, kConverts},
  {"cvt{.rnd}.bf16.f16",                       "T = U",   ConvertFloats, kConverts},
  {"cvt.rnd{.ftz}{.sat}.f16.f32",              "T = U",   ConvertFloats, kConverts},
  {"cvt.rnd{.ftz}{.sat}.f32.f64",              "T = U",   ConvertFloats, kConverts},
  {"cvt.rnd{.sat}.f16.f64",                    "T = U",   ConvertFloats, kConverts},
  {"cvt.rnd{.ftz}.bf16.f32",                   "T = U",   ConvertFloats, kConverts},
  {"cvt.rnd.bf16.f64",                         "T = U",   ConvertFloats, kConverts},
  {"cvt.irnd{.ftz}{.sat}.f32.f32",             "T = U",   ConvertFloats},
  {"cvt.irnd{.sat}.f16|f64.f16|f64",           "T = U",   ConvertFloats, kWithinOneType},
  {"cvt.irnd.bf16.bf16",                       "T = U",   ConvertFloats},

  {"cvt.rn|rz{.relu}{.satfinite}.f16|bf16.f32",     "T = U",   ConvertFloats, kConverts},
  {"cvt.rn|rz{.relu}{.satfinite}.f16x2|bf16x2.f32", "T = U U", ConvertFloats, kConverts},
  {"cvt.rna{.satfinite}.tf32.f32",             "T = U",   Modular([](F f, auto a) { return NearestTf32(f, a); }), kConverts},
  {"cvt.rn|rz{.relu}.tf32.f32",                "T = U",   ConvertFloats, kConverts},
  {"cvt.rn|rz.satfinite{.relu}.tf32.f32",      "T = U",   ConvertFloats, kBlackwellConverts},
  {"cvt.rn.satfinite{.relu}.f8x2.f32",         "T = U U", ConvertFloats, kConverts},
  {"cvt.rn.satfinite{.relu}.f8x2.f16x2",       "T = U",   ConvertFloats, kConverts},
  {"cvt.rn{.relu}.f16x2.f8x2",                 "T = U",   ConvertFloats, kConverts},
  {"cvt.rn.satfinite{.relu}.f6f4x2.f32",       "T = U U", ConvertFloats, kBlackwellConverts},
  {"cvt.rn.satfinite{.relu}.f6f4x2.f16x2",     "T = U",   ConvertFloats, kLatestConverts},
  {"cvt.rn.satfinite{.relu}.f8x2|f6f4x2.bf16x2", "T = U", ConvertFloats, kLatestConverts},
  {"cvt.rn{.relu}.f16x2.f6f4x2",               "T = U",   ConvertFloats, kBlackwellConverts},
  {"cvt.rz|rp{.satfinite}.ue8m0x2.f32",        "T = U U", ConvertFloats, kBlackwellConverts},
  {"cvt.rz|rp{.satfinite}.ue8m0x2.bf16x2",     "T = U",   ConvertFloats, kBlackwellConverts},
  {"cvt.rn.bf16x2.ue8m0x2",                    "T = U",   ConvertFloats, kBlackwellConverts},

  {"cvt.rs{.relu}{.satfinite}.f16x2|bf16x2.f32", "T = U U b32", Modular([](F f, auto a, auto b, auto random) { return RoundedAtRandom(f, a, random >> 16) << 16 | RoundedAtRandom(f, b, random); }), kBlackwell},
  {"cvt.rs{.relu}.satfinite.e4m3x4|e5m2x4|e2m3x4|e3m2x4.f32", "b32 = {T,T,T,T} b32", ConvertFloats, kAtRandom},
  {"cvt.rs{.relu}.satfinite.e2m1x4.f32",       "b16 = {T,T,T,T} b32", ConvertFloats, kAtRandom},

  {"cvt.pack.sat.u16.s32",                     "u32 = s32 s32",     Whole(kPackHalves<false>)},
  {"cvt.pack.sat.s16.s32",                     "u32 = s32 s32",     Whole(kPackHalves<true>)},
  {"cvt.pack.sat.u8.s32.b32",                  "u32 = s32 s32 b32", Whole(kPackFields<8, false>)},
  {"cvt.pack.sat.s8.s32.b32",                  "u32 = s32 s32 b32", Whole(kPackFields<8, true>)},
  {"cvt.pack.sat.u4.s32.b32",                  "u32 = s32 s32 b32", Whole(kPackFields<4, false>)},
  {"cvt.pack.sat.s4.s32.b32",                  "u32 = s32 s32 b32", Whole(kPackFields<4, true>)},
  {"cvt.pack.sat.u2.s32.b32",                  "u32 = s32 s32 b32", Whole(kPackFields<2, false>)},
  {"cvt.pack.sat.s2.s32.b32",                  "u32 = s32 s32 b32", Whole(kPackFields<2, true>)},
};
// clang-format on

}  // namespace

std::span<const ScalarDefinition> ConversionDefinitions() { return kConversionDefinitions; }

}  // namespace atomcheck::scalar
