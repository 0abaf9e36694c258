// Floating-point arithmetic. Every form can be worked out exactly and then rounded; the common
// forms are left to the host, whose results are the same.
#include <cmath>

#include "src/number/exact_arithmetic.h"
#include "src/scalar/float_lanes.h"
#include "src/scalar/host_floats.h"

namespace atomcheck::scalar {
namespace {

using F = const ScalarForm&;
using X = const ExactFloat&;

using ExactInputs = std::array<ExactFloat, kMostFloatInputs>;

constexpr ExactFloat kExactOne{.significand = 1};
constexpr uint64_t kQuietBitOfF64 = uint64_t{1} << 51;
constexpr uint64_t kInvalidF64 = 0xFFF8'0000'0000'0000;
// What TMA fills with, in f16 and bf16 alike. Its sign is ignored.
constexpr uint64_t kOutOfBoundsNan = 0x7FF7;

// Only f64 keeps the payload of a NaN. Of several it keeps the first in this order.
using NanOrder = std::array<size_t, kMostFloatInputs>;
constexpr NanOrder kUsualNanOrder = {1, 2, 0}, kNanOrderOfDivision = {0, 1, 2};

uint64_t NanOfF64(const ScalarInstruction& instruction, const LaneValues* in, size_t lane,
                  const NanOrder& order) {
  for (const size_t input : order) {
    if (input < instruction.inputs.size() && std::isnan(AsDouble(in[input][lane])))
      return in[input][lane] | kQuietBitOfF64;
  }
  return kInvalidF64;
}

void RunExactly(const ScalarInstruction& instruction, const LaneValues* in, LaneValues* out,
                const NanOrder& nan_order, ExactFloat (*meaning)(F, const ExactInputs&)) {
  const ScalarForm form(instruction);
  const FloatPacking output = PackingOf(form.output_type());
  LaneValues results{};
  for (int element = 0; element < output.elements; ++element) {
    std::array<ExactInputs, kWarpLanes> inputs;
    uint32_t out_of_bounds_lanes = 0;
    for (size_t i = 0; i < instruction.inputs.size(); ++i) {
      const FloatPacking input = PackingOf(form.input_type(i));
      for (size_t lane = 0; lane < kWarpLanes; ++lane) {
        const uint64_t bits = input.Element(in[i][lane], element);
        inputs[lane][i] =
            DecodeFloat(input.format, form.Has(kFtz) ? Flushed(input.format, bits) : bits);
        if (form.Has(kOob) && i < 2 && (bits & 0x7FFF) == kOutOfBoundsNan)
          out_of_bounds_lanes |= 1U << lane;
      }
    }
    for (size_t lane = 0; lane < kWarpLanes; ++lane) {
      if ((out_of_bounds_lanes >> lane & 1) != 0) continue;
      const ExactFloat result = meaning(form, inputs[lane]);
      const uint64_t bits = result.is_nan() && form.output_type() == PtxType::kF64
                                ? NanOfF64(instruction, in, lane, nan_order)
                                : FinishFloat(form, output.format, result, form.Has(kFtz));
      results[lane] |= bits << (element * output.pitch_bits);
    }
  }
  out[0] = results;
}

// `Meaning` takes and gives ExactFloats.
template <const NanOrder& kNanOrder = kUsualNanOrder, typename Meaning>
constexpr ScalarInstruction::Function Exactly(Meaning) {
  return [](const ScalarInstruction& instruction, const LaneValues* in, LaneValues* out) {
    RunExactly(instruction, in, out, kNanOrder, [](F f, const ExactInputs& inputs) {
      return [&]<size_t... kInputs>(std::index_sequence<kInputs...>) {
        return Meaning{}(f, inputs[kInputs]...);
      }(std::make_index_sequence<ArityOf<Meaning, ExactFloat>()>());
    });
  };
}

double ToDouble(X a) { return AsDouble(EncodeFloat(kF64Format, a)); }
ExactFloat FromDouble(double a) { return DecodeFloat(kF64Format, std::bit_cast<uint64_t>(a)); }

ExactFloat WithSign(ExactFloat a, bool is_negative) {
  a.is_negative = is_negative;
  return a;
}

enum class Extreme : uint8_t { kLeast, kGreatest };

// A number is preferred to a NaN, and -0 is less than +0.
template <typename Float>
Float ExtremeOf(Extreme extreme, Float a, Float b) {
  const bool a_is_less = a < b || (a == b && std::signbit(a));
  return std::isnan(b) || (!std::isnan(a) && a_is_less == (extreme == Extreme::kLeast)) ? a : b;
}

ExactFloat ExtremeOf(F f, Extreme extreme, X a, X b) {
  if (f.Has(kKeepsNan) && (a.is_nan() || b.is_nan())) return {ExactFloat::Kind::kNan};
  const auto compared = [&](X x) { return f.Has(kAbs) ? std::fabs(ToDouble(x)) : ToDouble(x); };
  const ExactFloat d = FromDouble(ExtremeOf(extreme, compared(a), compared(b)));
  return f.Has(kXorsign) ? WithSign(d, a.is_negative != b.is_negative) : d;
}

// It multiplies by a reciprocal, and that is zero where it would be subnormal.
float ApproximateQuotient(float a, float b) {
  return std::fabs(b) > 0x1p126F ? a * std::copysign(0.0F, b) : a / b;
}

// These approximations read and write only the upper word of an f64.
uint64_t OnUpperWord(uint64_t bits, double (*function)(double)) {
  constexpr FloatFormat kUpperWord{.exponent_bits = 11, .fraction_bits = 20, .padding_bits = 32};
  const double a = FloatToDouble(kUpperWord, Flushed(kUpperWord, bits));
  return Flushed(kUpperWord, DoubleToFloat(kUpperWord, function(a)));
}

double Reciprocal(double a) { return 1 / a; }
double ReciprocalRoot(double a) { return 1 / std::sqrt(a); }

bool IsOfClass(F f, uint64_t bits) {
  const FloatFormat& format = PackingOf(f.input_type(0)).format;
  const ExactFloat a = DecodeFloat(format, bits);
  if (a.is_nan()) return f.Has(kNotANumber);
  if (a.is_infinite()) return f.Has(kInfinite);
  return f.Has(Flushed(format, bits) == bits ? kNormal : kSubnormal);
}

uint64_t CopySign(F f, uint64_t from, uint64_t onto) {
  const uint64_t magnitude = LowBits(f.bits() - 1);
  return (from & ~magnitude) | (onto & magnitude);
}

constexpr auto kFloatSum = Exactly([](F f, X a, X b) { return ExactSum(a, b, RoundingOf(f)); });
constexpr auto kFloatDifference =
    Exactly([](F f, X a, X b) { return ExactSum(a, WithSign(b, !b.is_negative), RoundingOf(f)); });
constexpr auto kFloatProduct = Exactly([](F, X a, X b) { return ExactProduct(a, b); });
constexpr auto kFused =
    Exactly([](F f, X a, X b, X c) { return ExactMultiplyAdd(a, b, c, RoundingOf(f)); });
constexpr auto kFloatQuotient =
    Exactly<kNanOrderOfDivision>([](F, X a, X b) { return ExactQuotient(a, b); });
constexpr auto kFloatReciprocal = Exactly([](F, X a) { return ExactQuotient(kExactOne, a); });
constexpr auto kFloatRoot = Exactly([](F, X a) { return ExactSquareRoot(a); });
constexpr auto kFloatNegation = Exactly([](F, X a) { return WithSign(a, !a.is_negative); });
constexpr auto kFloatMagnitude = Exactly([](F, X a) { return WithSign(a, false); });
constexpr auto kPowerOfTwo = Exactly([](F, X a) { return FromDouble(std::exp2(ToDouble(a))); });

constexpr auto kPlus = [](F, auto a, auto b) { return a + b; };
constexpr auto kMinus = [](F, auto a, auto b) { return a - b; };
constexpr auto kTimes = [](F, auto a, auto b) { return a * b; };
constexpr auto kOver = [](F, auto a, auto b) { return a / b; };
constexpr auto kTimesPlus = [](F, auto a, auto b, auto c) { return std::fma(a, b, c); };

constexpr auto kHostSum = OnHost(kPlus);
constexpr auto kHostDifference = OnHost(kMinus);
constexpr auto kHostProduct = OnHost(kTimes);
constexpr auto kHostQuotient = OnHost(kOver);
constexpr auto kHostFused = OnHost(kTimesPlus);
constexpr auto kHostFusedToOdd =
    OnHost([](F, float a, float b, float c) { return FusedWithRest(a, b, c).RoundedToOdd(); });
// CUDA's expf starts with it.
constexpr auto kHostFusedDown =
    OnHost([](F, float a, float b, float c) { return -FusedWithRest(-a, b, -c).RoundedUp(); });
constexpr auto kHostReciprocal = OnHost([](F, float a) { return 1 / a; });
constexpr auto kHostRoot = OnHost([](F, float a) { return std::sqrt(a); });
constexpr auto kHostNegation = OnHost([](F, float a) { return -a; });
constexpr auto kHostMagnitude = OnHost([](F, float a) { return std::fabs(a); });
constexpr auto kHostTanh = OnHost([](F, float a) { return std::tanh(a); });

template <Extreme kExtreme>
constexpr auto kHostOfTwo = OnHost([](F, float a, float b) { return ExtremeOf(kExtreme, a, b); });
template <Extreme kExtreme>
constexpr auto kHostOfTwoOrNan = OnHost(
    [](F, float a, float b) { return std::isunordered(a, b) ? a + b : ExtremeOf(kExtreme, a, b); });
template <Extreme kExtreme>
constexpr auto kHostOfThree = OnHost(
    [](F, float a, float b, float c) { return ExtremeOf(kExtreme, ExtremeOf(kExtreme, a, b), c); });
template <Extreme kExtreme>
constexpr auto kOfTwo = Exactly([](F f, X a, X b) { return ExtremeOf(f, kExtreme, a, b); });
template <Extreme kExtreme>
constexpr auto kOfThree = Exactly(
    [](F f, X a, X b, X c) { return ExtremeOf(f, kExtreme, ExtremeOf(f, kExtreme, a, b), c); });

// clang-format off
constexpr ScalarDefinition kFloatDefinitions[] = {
  {"add{.rn}{.ftz}.f32",                "T = T T",   kHostSum, kAdds},
  {"add{.rn}.half|bhalf",               "T = T T",   ThroughF32<kHostSum>, kAdds},
  {"add{.rn}{.ftz}.f32x2",              "T = T T",   ThroughF32<kHostSum>, kAdds.OnBlackwell()},
  {"add{.rn}.f64",                      "T = T T",   DoublesOnHost<kFloatSum>(kPlus), kAdds},
  {"add{.rnd}{.ftz}{.sat}.f32",         "T = T T",   kFloatSum, kAdds},
  {"add{.rnd}.f64",                     "T = T T",   kFloatSum, kAdds},
  {"add{.rn}{.ftz}{.sat}.half",         "T = T T",   kFloatSum, kAdds},
  {"add{.rnd}{.ftz}.f32x2",             "T = T T",   kFloatSum, kAdds.OnBlackwell()},
  {"add{.rnd}{.sat}.f32.f16|bf16",      "T = U T",   kFloatSum, {.kind = ScalarKind::kAdd, .target = ScalarTarget::kBlackwell}},

  {"sub{.rn}{.ftz}.f32",                "T = T T",   kHostDifference, kSubtracts},
  {"sub{.rn}.half|bhalf",               "T = T T",   ThroughF32<kHostDifference>, kSubtracts},
  {"sub{.rn}{.ftz}.f32x2",              "T = T T",   ThroughF32<kHostDifference>, kSubtracts.OnBlackwell()},
  {"sub{.rn}.f64",                      "T = T T",   DoublesOnHost<kFloatDifference>(kMinus), kSubtracts},
  {"sub{.rnd}{.ftz}{.sat}.f32",         "T = T T",   kFloatDifference, kSubtracts},
  {"sub{.rnd}.f64",                     "T = T T",   kFloatDifference, kSubtracts},
  {"sub{.rn}{.ftz}{.sat}.half",         "T = T T",   kFloatDifference, kSubtracts},
  {"sub{.rnd}{.ftz}.f32x2",             "T = T T",   kFloatDifference, kSubtracts.OnBlackwell()},
  {"sub{.rnd}{.sat}.f32.f16|bf16",      "T = U T",   kFloatDifference, kSubtracts.OnBlackwell()},

  {"mul{.rn}{.ftz}.f32",                "T = T T",   MostlyOnHost<kHostProduct, kFloatProduct>, kMultiplies},
  {"mul{.rn}.half|bhalf",               "T = T T",   ThroughF32<kHostProduct>, kMultiplies},
  {"mul{.rn}.f32x2",                    "T = T T",   ThroughF32<kHostProduct>, kMultiplies.OnBlackwell()},
  {"mul{.rn}.f64",                      "T = T T",   DoublesOnHost<kFloatProduct>(kTimes), kMultiplies},
  {"mul{.rnd}{.ftz}{.sat}.f32",         "T = T T",   kFloatProduct, kMultiplies},
  {"mul{.rnd}.f64",                     "T = T T",   kFloatProduct, kMultiplies},
  {"mul{.rn}{.ftz}{.sat}.half",         "T = T T",   kFloatProduct, kMultiplies},
  {"mul{.rnd}{.ftz}.f32x2",             "T = T T",   kFloatProduct, kMultiplies.OnBlackwell()},

  {"fma|mad.rn{.ftz}.f32",              "T = T T T", MostlyOnHost<kHostFused, kFused>, kMultipliesAndAdds},
  {"fma.rm{.ftz}.f32",                  "T = T T T", MostlyOnHost<kHostFusedDown, kFused>, kMultipliesAndAdds},
  {"fma.rn.half|bhalf",                 "T = T T T", ThroughF32<kHostFusedToOdd>, kMultipliesAndAdds},
  {"fma.rn.f32x2",                      "T = T T T", ThroughF32<kHostFused>, kMultipliesAndAdds.OnBlackwell()},
  {"fma.rn.f64",                        "T = T T T", DoublesOnHost<kFused>(kTimesPlus), kMultipliesAndAdds},
  {"fma|mad.rnd{.ftz}{.sat}.f32",       "T = T T T", kFused, kMultipliesAndAdds},
  {"fma|mad.rnd.f64",                   "T = T T T", kFused, kMultipliesAndAdds},
  {"fma.rn{.ftz}{.sat|relu}.half",      "T = T T T", kFused, kMultipliesAndAdds},
  {"fma.rn{.relu}.bhalf",               "T = T T T", kFused, kMultipliesAndAdds},
  {"fma.rn.oob{.sat|relu}.half",        "T = T T T", kFused, kMultipliesAndAdds},
  {"fma.rn.oob{.relu}.bhalf",           "T = T T T", kFused, kMultipliesAndAdds},
  {"fma.rnd{.ftz}.f32x2",               "T = T T T", kFused, kMultipliesAndAdds.OnBlackwell()},
  {"fma.rnd{.sat}.f32.f16|bf16",        "T = U U T", kFused, kMultipliesAndAdds.OnBlackwell()},

  {"div.rn{.ftz}.f32",                  "T = T T",   MostlyOnHost<kHostQuotient, kFloatQuotient>},
  {"div.rn.f64",                        "T = T T",   DoublesOnHost<kFloatQuotient>(kOver)},
  {"div.rnd{.ftz}.f32",                 "T = T T",   kFloatQuotient},
  {"div.rnd.f64",                       "T = T T",   kFloatQuotient},
  {"rcp.rn{.ftz}.f32",                  "T = T",     kHostReciprocal},
  {"rcp.rnd{.ftz}.f32",                 "T = T",     kFloatReciprocal},
  {"rcp.rnd.f64",                       "T = T",     kFloatReciprocal},
  {"sqrt.rn{.ftz}.f32",                 "T = T",     kHostRoot},
  {"sqrt.rnd{.ftz}.f32",                "T = T",     kFloatRoot},
  {"sqrt.rnd.f64",                      "T = T",     kFloatRoot},

  {"neg{.ftz}.f32",                     "T = T",     kHostNegation, kNegates},
  {"neg.half|bhalf",                    "T = T",     ThroughF32<kHostNegation>, kNegates},
  {"neg.ftz.half",                      "T = T",     kFloatNegation, kNegates},
  {"neg.f64",                           "T = T",     kFloatNegation, kNegates},
  {"abs{.ftz}.f32",                     "T = T",     kHostMagnitude},
  {"abs.half|bhalf",                    "T = T",     ThroughF32<kHostMagnitude>},
  {"abs.ftz.half",                      "T = T",     kFloatMagnitude},
  {"abs.f64",                           "T = T",     kFloatMagnitude},
  {"copysign.f32|f64",                  "T = T T",   Modular([](F f, auto a, auto b) { return CopySign(f, a, b); })},
  {"testp.finite|infinite|number|notanumber|normal|subnormal.f32|f64", "pred = T", Modular([](F f, auto a) { return IsOfClass(f, a); })},

  {"min{.ftz}.f32",                           "T = T T",   kHostOfTwo<Extreme::kLeast>, kCommutative},
  {"min{.ftz}.NaN.f32",                       "T = T T",   kHostOfTwoOrNan<Extreme::kLeast>, kCommutative},
  {"min.half|bhalf",                          "T = T T",   ThroughF32<kHostOfTwo<Extreme::kLeast>>, kCommutative},
  {"min.NaN.half|bhalf",                      "T = T T",   ThroughF32<kHostOfTwoOrNan<Extreme::kLeast>>, kCommutative},
  {"min{.ftz}.f32",                           "T = T T T", kHostOfThree<Extreme::kLeast>, kCommutative.OnBlackwell()},
  {"min.f64",                                 "T = T T",   kOfTwo<Extreme::kLeast>, kCommutative},
  {"min.ftz{.NaN}.half",                      "T = T T",   kOfTwo<Extreme::kLeast>, kCommutative},
  {"min{.ftz}{.NaN}.xorsign.abs.f32|half",    "T = T T",   kOfTwo<Extreme::kLeast>, kCommutative},
  {"min{.NaN}.xorsign.abs.bhalf",             "T = T T",   kOfTwo<Extreme::kLeast>, kCommutative},
  {"min{.ftz}{.NaN}{.abs}.f32",               "T = T T T", kOfThree<Extreme::kLeast>, kCommutative.OnBlackwell()},
  {"max{.ftz}.f32",                           "T = T T",   kHostOfTwo<Extreme::kGreatest>, kCommutative},
  {"max{.ftz}.NaN.f32",                       "T = T T",   kHostOfTwoOrNan<Extreme::kGreatest>, kCommutative},
  {"max.half|bhalf",                          "T = T T",   ThroughF32<kHostOfTwo<Extreme::kGreatest>>, kCommutative},
  {"max.NaN.half|bhalf",                      "T = T T",   ThroughF32<kHostOfTwoOrNan<Extreme::kGreatest>>, kCommutative},
  {"max{.ftz}.f32",                           "T = T T T", kHostOfThree<Extreme::kGreatest>, kCommutative.OnBlackwell()},
  {"max.f64",                                 "T = T T",   kOfTwo<Extreme::kGreatest>, kCommutative},
  {"max.ftz{.NaN}.half",                      "T = T T",   kOfTwo<Extreme::kGreatest>, kCommutative},
  {"max{.ftz}{.NaN}.xorsign.abs.f32|half",    "T = T T",   kOfTwo<Extreme::kGreatest>, kCommutative},
  {"max{.NaN}.xorsign.abs.bhalf",             "T = T T",   kOfTwo<Extreme::kGreatest>, kCommutative},
  {"max{.ftz}{.NaN}{.abs}.f32",               "T = T T T", kOfThree<Extreme::kGreatest>, kCommutative.OnBlackwell()},

  {"div.full{.ftz}.f32",                "T = T T",   kHostQuotient, kApproximate},
  {"div.approx{.ftz}.f32",             "T = T T",   OnHost([](F, float a, float b) { return ApproximateQuotient(a, b); }), kApproximate},
  {"rcp.approx{.ftz}.f32",              "T = T",     kHostReciprocal, kApproximate},
  {"rcp.approx.ftz.f64",               "T = T",     Modular([](F, auto a) { return OnUpperWord(a, Reciprocal); }), kApproximate},
  {"sqrt.approx{.ftz}.f32",             "T = T",     kHostRoot, kApproximate},
  {"rsqrt.approx{.ftz}.f32",           "T = T",     OnHost([](F, float a) { return static_cast<float>(ReciprocalRoot(a)); }), kApproximate},
  {"rsqrt.approx.f64",                 "T = T",     Exactly([](F, X a) { return FromDouble(ReciprocalRoot(ToDouble(a))); }), kApproximate},
  {"rsqrt.approx.ftz.f64",             "T = T",     Modular([](F, auto a) { return OnUpperWord(a, ReciprocalRoot); }), kApproximate},
  {"sin.approx{.ftz}.f32",             "T = T",     OnHost([](F, float a) { return std::sin(a); }), kApproximate},
  {"cos.approx{.ftz}.f32",             "T = T",     OnHost([](F, float a) { return std::cos(a); }), kApproximate},
  {"lg2.approx{.ftz}.f32",             "T = T",     OnHost([](F, float a) { return std::log2(a); }), kApproximate},
  {"ex2.approx{.ftz}.f32",             "T = T",     OnHost([](F, float a) { return std::exp2(a); }), kApproximate},
  {"ex2.approx.half",                  "T = T",     kPowerOfTwo, kApproximate},
  {"ex2.approx.ftz.bhalf",             "T = T",     kPowerOfTwo, kApproximate},
  {"tanh.approx.f32|half|bhalf",        "T = T",     ThroughF32<kHostTanh>, kApproximate},
};
// clang-format on

}  // namespace

std::span<const ScalarDefinition> FloatDefinitions() { return kFloatDefinitions; }

}  // namespace atomcheck::scalar
