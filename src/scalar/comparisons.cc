// setp, set and slct.
#include "src/scalar/float_lanes.h"
#include "src/scalar/index_lanes.h"

namespace atomcheck::scalar {
namespace {

using F = const ScalarForm&;

// A number that orders floats of one format as their values do.
int64_t RankOf(const FloatFormat& format, uint64_t bits) {
  const auto magnitude = static_cast<int64_t>(bits & format.magnitude_mask());
  return (bits & format.sign_mask()) != 0 ? -magnitude : magnitude;
}

Flag FloatRelation(const FloatFormat& format, bool flushes, uint64_t a, uint64_t b) {
  const uint64_t larger = Most(a & format.magnitude_mask(), b & format.magnitude_mask());
  if (larger > format.exponent_mask()) return kUnordered;
  if (flushes)
    return RelationOf(RankOf(format, Flushed(format, a)), RankOf(format, Flushed(format, b)));
  return RelationOf(RankOf(format, a), RankOf(format, b));
}

// These give a bit for each lane.
uint32_t LanesThatHold(const ScalarInstruction& instruction, const LaneValues* in, int element) {
  const ScalarForm form(instruction);
  uint32_t lanes = 0;
  if (IsFloat(form.input_type(0))) {
    const FloatPacking packing = PackingOf(form.input_type(0));
    for (size_t lane = 0; lane < kWarpLanes; ++lane) {
      const Flag relation =
          FloatRelation(packing.format, form.Has(kFtz), packing.Element(in[0][lane], element),
                        packing.Element(in[1][lane], element));
      lanes |= uint32_t{form.Has(relation)} << lane;
    }
  } else {
    const IntegerCoding coding = IntegerCoding::Of(form.input_type(0));
    for (size_t lane = 0; lane < kWarpLanes; ++lane) {
      const Flag relation = RelationOf(coding.Read(in[0][lane]), coding.Read(in[1][lane]));
      lanes |= uint32_t{form.Has(relation)} << lane;
    }
  }
  return lanes;
}

uint32_t Combined(const ScalarInstruction& instruction, const LaneValues* in, uint32_t lanes) {
  if (instruction.inputs.size() == 2) return lanes;
  const IntegerCoding coding = IntegerCoding::Of(instruction.inputs[2]);
  uint32_t c = 0;
  for (size_t lane = 0; lane < kWarpLanes; ++lane) c |= coding.Read<uint32_t>(in[2][lane]) << lane;
  const ScalarForm form(instruction);
  return form.Has(kAnd) ? lanes & c : form.Has(kOr) ? lanes | c : lanes ^ c;
}

bool ComparesPairs(const ScalarInstruction& instruction) {
  const PtxType type = instruction.inputs[0].type;
  return IsFloat(type) && PackingOf(type).elements == 2;
}

// The second result is of the upper halves if there are any, and else of the opposite comparison.
void SetPredicates(const ScalarInstruction& instruction, const LaneValues* in, LaneValues* out) {
  const uint32_t first = LanesThatHold(instruction, in, 0);
  const uint32_t second = ComparesPairs(instruction) ? LanesThatHold(instruction, in, 1) : ~first;
  const std::array results = {Combined(instruction, in, first), Combined(instruction, in, second)};
  for (size_t i = 0; i < instruction.outputs.size(); ++i) {
    for (size_t lane = 0; lane < kWarpLanes; ++lane) out[i][lane] = results[i] >> lane & 1;
  }
}

// True is 1.0 in a float, and all ones in an integer.
void SetNumbers(const ScalarInstruction& instruction, const LaneValues* in, LaneValues* out) {
  const PtxType type = instruction.outputs[0].type;
  const int elements = ComparesPairs(instruction) ? 2 : 1;
  const int bits = BitsOf(type) / elements;
  const uint64_t truth = IsFloat(type) ? PackingOf(type).format.one() : LowBits(bits);
  LaneValues results{};
  for (int element = 0; element < elements; ++element) {
    const uint32_t lanes = Combined(instruction, in, LanesThatHold(instruction, in, element));
    for (size_t lane = 0; lane < kWarpLanes; ++lane)
      results[lane] |= (lanes >> lane & 1) * truth << (element * bits);
  }
  const IntegerCoding coding = IntegerCoding::Of(type);
  for (size_t lane = 0; lane < kWarpLanes; ++lane) out[0][lane] = coding.Wrap(results[lane]);
}

bool IsAtLeastZero(F f, uint64_t c) {
  return AsFloat(f.Has(kFtz) ? Flushed(kF32Format, c) : c) >= 0;
}

constexpr auto kRelates = [](F f, auto a, auto b) {
  const auto where = [&](Flag relation, auto holds) { return f.Has(relation) ? holds() : 0; };
  return where(kLess, [&] { return a < b; }) + where(kEqual, [&] { return Equal(a, b); }) +
         where(kGreater, [&] { return b < a; });
};
constexpr ScalarMeaning kCompareIntegers = OfNumbers(kRelates);
constexpr ScalarMeaning kCompareAndCombine = OfNumbers([](F f, auto a, auto b, auto c) {
  const auto holds = kRelates(f, a, b);
  return f.Has(kAnd) ? holds & c : f.Has(kOr) ? holds | c : holds ^ c;
});

// clang-format off
constexpr ScalarDefinition kComparisonDefinitions[] = {
  {"setp.eq|ne.bits",                       "pred = T T",           kCompareIntegers},
  {"setp.cmp.signed",                       "pred = T T",           kCompareIntegers},
  {"setp.ucmp.unsigned",                    "pred = T T",           kCompareIntegers},
  {"setp.fcmp{.ftz}.f32|half",              "pred = T T",           SetPredicates},
  {"setp.fcmp.f64|bhalf",                   "pred = T T",           SetPredicates},
  {"setp.eq|ne.bool.bits",                  "pred = T T pred",      kCompareAndCombine},
  {"setp.cmp.bool.signed",                  "pred = T T pred",      kCompareAndCombine},
  {"setp.ucmp.bool.unsigned",               "pred = T T pred",      kCompareAndCombine},
  {"setp.fcmp.bool{.ftz}.f32|half",         "pred = T T pred",      SetPredicates},
  {"setp.fcmp.bool.f64|bhalf",              "pred = T T pred",      SetPredicates},
  {"setp.eq|ne.bits",                       "pred|pred = T T",      SetPredicates},
  {"setp.cmp.signed",                       "pred|pred = T T",      SetPredicates},
  {"setp.ucmp.unsigned",                    "pred|pred = T T",      SetPredicates},
  {"setp.fcmp{.ftz}.f32|f16x2",             "pred|pred = T T",      SetPredicates},
  {"setp.fcmp.f64|bf16x2",                  "pred|pred = T T",      SetPredicates},
  {"setp.eq|ne.bool.bits",                  "pred|pred = T T pred", SetPredicates},
  {"setp.cmp.bool.signed",                  "pred|pred = T T pred", SetPredicates},
  {"setp.ucmp.bool.unsigned",               "pred|pred = T T pred", SetPredicates},
  {"setp.fcmp.bool{.ftz}.f32|f16x2",        "pred|pred = T T pred", SetPredicates},
  {"setp.fcmp.bool.f64|bf16x2",             "pred|pred = T T pred", SetPredicates},

  {"set.eq|ne.int32|f32|f16|bf16.bits",               "T = U U",      SetNumbers},
  {"set.cmp.int32|f32|f16|bf16.signed",               "T = U U",      SetNumbers},
  {"set.ucmp.int32|f32|f16|bf16.unsigned",            "T = U U",      SetNumbers},
  {"set.fcmp{.ftz}.int32|f32|f16.f32",                "T = U U",      SetNumbers},
  {"set.fcmp.int32|f32|f16.f64",                      "T = U U",      SetNumbers},
  {"set.fcmp.bf16.f16|f32|f64",                       "T = U U",      SetNumbers},
  {"set.fcmp{.ftz}.u16|s16|int32|f16.f16",            "T = U U",      SetNumbers},
  {"set.fcmp.u16|s16|int32|bf16.bf16",                "T = U U",      SetNumbers},
  {"set.fcmp{.ftz}.int32|f16x2.f16x2",                "T = U U",      SetNumbers},
  {"set.fcmp.int32|bf16x2.bf16x2",                    "T = U U",      SetNumbers},
  {"set.eq|ne.bool.int32|f32|f16|bf16.bits",          "T = U U pred", SetNumbers},
  {"set.cmp.bool.int32|f32|f16|bf16.signed",          "T = U U pred", SetNumbers},
  {"set.ucmp.bool.int32|f32|f16|bf16.unsigned",       "T = U U pred", SetNumbers},
  {"set.fcmp.bool{.ftz}.int32|f32|f16.f32",           "T = U U pred", SetNumbers},
  {"set.fcmp.bool.int32|f32|f16.f64",                 "T = U U pred", SetNumbers},
  {"set.fcmp.bool.bf16.f16|f32|f64",                  "T = U U pred", SetNumbers},
  {"set.fcmp.bool{.ftz}.u16|s16|int32|f16.f16",       "T = U U pred", SetNumbers},
  {"set.fcmp.bool.u16|s16|int32|bf16.bf16",           "T = U U pred", SetNumbers},
  {"set.fcmp.bool{.ftz}.int32|f16x2.f16x2",           "T = U U pred", SetNumbers},
  {"set.fcmp.bool.int32|bf16x2.bf16x2",               "T = U U pred", SetNumbers},

  {"slct.any.s32",       "T = T T U", Whole([](F, auto a, auto b, auto c) { return c >= 0 ? a : b; })},
  {"slct{.ftz}.any.f32", "T = T T U", Modular([](F f, auto a, auto b, auto c) { return IsAtLeastZero(f, c) ? a : b; })},
};
// clang-format on

}  // namespace

std::span<const ScalarDefinition> ComparisonDefinitions() { return kComparisonDefinitions; }

}  // namespace atomcheck::scalar
