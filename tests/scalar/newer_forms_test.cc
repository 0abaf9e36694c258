// The forms that Hopper lacks, which no GPU has run. The arithmetic is held to the recorded
// instructions by which the manual defines it, and the conversions to the CUDA toolkit's host code.
#include <cuda_fp4.h>
#include <cuda_fp6.h>
#include <cuda_fp8.h>

#include <algorithm>
#include <bit>
#include <functional>

#include "src/scalar/lanes.h"
#include "src/trial/scalar_values.h"
#include "tests/scalar/one_lane.h"
#include "tests/support/commands.h"

namespace atomcheck {
namespace {

using Operands = std::vector<uint64_t>;
using Reference = std::function<uint64_t(const Operands&)>;

Reference Simulated(const std::string& mnemonic, size_t inputs) {
  constexpr std::string_view kOperands[] = {" d, a", " d, a, b", " d, a, b, c"};
  return [instruction = DecodeStatement(Cat(mnemonic, kOperands[inputs - 1])).value()](
             const Operands& operands) { return OneLane(instruction, operands)[0]; };
}

// On the values that a GPU would be given.
void ExpectAsReference(const std::string& mnemonic, const std::vector<PtxType>& types,
                       const Reference& reference) {
  constexpr int64_t kThreads = 2048;
  const Reference instruction = Simulated(mnemonic, types.size());
  const std::vector<ThreadValues> columns = DrawScalarValues(types, kThreads, 1);
  // Of 65,536 halves in turn, an odd stride still meets every exponent and last bits.
  const size_t stride = (columns[0].size() / kThreads | 1) * (Setting("ATOMCHECK_STRIDE", 1) | 1);
  for (size_t thread = 0; thread < columns[0].size(); thread += stride) {
    Operands operands;
    for (const ThreadValues& column : columns) operands.push_back(column[thread]);
    ASSERT_EQ(instruction(operands), reference(operands))
        << mnemonic << " of " << testing::PrintToString(operands);
  }
}

constexpr std::pair<const char*, size_t> kArithmetic[] = {
    {"add", 2}, {"sub", 2}, {"mul", 2}, {"fma", 3}};

TEST(NewerForms, APairOfF32IsTwoInstructions) {
  for (const auto& [opcode, inputs] : kArithmetic) {
    for (const char* qualifiers : {".rn", ".rn.ftz", ".rz", ".rm.ftz", ".rp"}) {
      const Reference single = Simulated(Cat(opcode, qualifiers, ".f32"), inputs);
      ExpectAsReference(Cat(opcode, qualifiers, ".f32x2"), std::vector(inputs, PtxType::kF32x2),
                        [&](Operands operands) {
                          const uint64_t low = single(operands);
                          for (uint64_t& operand : operands) operand >>= 32;
                          return single(operands) << 32 | low;
                        });
    }
  }
}

TEST(NewerForms, MixedPrecisionWidensFirst) {
  for (const auto& [opcode, inputs] : kArithmetic) {
    if (opcode == std::string_view("mul")) continue;
    for (const PtxType half : {PtxType::kF16, PtxType::kBf16}) {
      const Reference widen = Simulated(Cat("cvt.f32.", half), 1);
      std::vector types(inputs, half);
      types.back() = PtxType::kF32;
      for (const char* qualifiers : {".rn", ".rz.sat", ".rm"}) {
        const Reference wide = Simulated(Cat(opcode, qualifiers, ".f32"), inputs);
        ExpectAsReference(Cat(opcode, qualifiers, ".f32.", half), types, [&](Operands operands) {
          for (size_t i = 0; i + 1 < operands.size(); ++i) operands[i] = widen({operands[i]});
          return wide(operands);
        });
      }
    }
  }
}

TEST(NewerForms, AnExtremeOfThreeIsTwoInstructions) {
  for (const char* start : {"min", "max", "min.ftz", "max.ftz", "min.NaN", "max.ftz.NaN"}) {
    const Reference of_two = Simulated(Cat(start, ".f32"), 2);
    for (const bool takes_magnitudes : {false, true}) {
      const uint64_t mask = scalar::LowBits(takes_magnitudes ? 31 : 32);
      ExpectAsReference(Cat(start, takes_magnitudes ? ".abs" : "", ".f32"),
                        std::vector(3, PtxType::kF32), [&](const Operands& x) {
                          return of_two({of_two({x[0] & mask, x[1] & mask}), x[2] & mask});
                        });
    }
  }
}

// cvt puts its first input highest, and a vector has that last.
float2 PairOfFloats(const Operands& x) {
  return {std::bit_cast<float>(static_cast<uint32_t>(x[1])),
          std::bit_cast<float>(static_cast<uint32_t>(x[0]))};
}

template <typename Pair>
Pair PairOfHalves(uint64_t bits) {
  Pair pair;
  pair.x = static_cast<uint16_t>(bits);
  pair.y = static_cast<uint16_t>(bits >> 16);
  return pair;
}

template <typename Pair>
uint64_t BitsOfHalves(const Pair& pair) {
  return uint64_t{pair.y} << 16 | pair.x;
}

struct NarrowType {
  PtxType type;
  std::function<uint64_t(float2)> narrow;
  std::function<uint64_t(uint16_t)> widen;
};

NarrowType SixBits(PtxType type, __nv_fp6_interpretation_t kind) {
  return {type, [=](float2 x) { return __nv_cvt_float2_to_fp6x2(x, kind, cudaRoundNearest); },
          [=](uint16_t x) { return BitsOfHalves(__nv_cvt_fp6x2_to_halfraw2(x, kind)); }};
}

NarrowType EightBits(PtxType type, __nv_fp8_interpretation_t kind) {
  return {type, [=](float2 x) { return __nv_cvt_float2_to_fp8x2(x, __NV_SATFINITE, kind); },
          nullptr};
}

NarrowType FourBits() {
  return {PtxType::kE2m1x2,
          [](float2 x) { return __nv_cvt_float2_to_fp4x2(x, __NV_E2M1, cudaRoundNearest); },
          [](uint16_t x) { return BitsOfHalves(__nv_cvt_fp4x2_to_halfraw2(x, __NV_E2M1)); }};
}

TEST(NewerForms, NarrowConversionsAreTheToolkits) {
  using enum PtxType;
  for (const NarrowType& narrow :
       {FourBits(), SixBits(kE2m3x2, __NV_E2M3), SixBits(kE3m2x2, __NV_E3M2),
        EightBits(kE4m3x2, __NV_E4M3), EightBits(kE5m2x2, __NV_E5M2)}) {
    const std::string start = Cat("cvt.rn.satfinite.", narrow.type);
    const auto of_floats = [&](const Operands& x) { return narrow.narrow(PairOfFloats(x)); };
    ExpectAsReference(start + ".f32", {kF32, kF32}, of_floats);
    for (const auto& [half, pair] : {std::pair{kF16, kF16x2}, std::pair{kBf16, kBf16x2}}) {
      const Reference widen = Simulated(Cat("cvt.f32.", half), 1);
      ExpectAsReference(Cat(start, '.', pair), {pair}, [&](const Operands& x) {
        return of_floats({widen({x[0] >> 16}), widen({x[0]})});
      });
    }
    if (!narrow.widen) continue;
    ExpectAsReference(Cat("cvt.rn.f16x2.", narrow.type), {narrow.type},
                      [&](const Operands& x) { return narrow.widen(x[0]); });
  }
}

TEST(NewerForms, ScaleFactorsAreTheToolkits) {
  using enum PtxType;
  for (const cudaRoundMode rounding : {cudaRoundZero, cudaRoundPosInf}) {
    for (const __nv_saturation_t overflow : {__NV_NOSAT, __NV_SATFINITE}) {
      const std::string start = Cat("cvt", rounding == cudaRoundZero ? ".rz" : ".rp",
                                    overflow == __NV_SATFINITE ? ".satfinite" : "", ".ue8m0x2");
      ExpectAsReference(start + ".f32", {kF32, kF32}, [&](const Operands& x) {
        return __nv_cvt_float2_to_e8m0x2(PairOfFloats(x), overflow, rounding);
      });
      ExpectAsReference(start + ".bf16x2", {kBf16x2}, [&](const Operands& x) {
        return __nv_cvt_bfloat162raw_to_e8m0x2(PairOfHalves<__nv_bfloat162_raw>(x[0]), overflow,
                                               rounding);
      });
    }
  }
  ExpectAsReference("cvt.rn.bf16x2.ue8m0x2", {kUe8m0x2}, [](const Operands& x) {
    return BitsOfHalves(__nv_cvt_e8m0x2_to_bf162raw(x[0]));
  });
}

TEST(NewerForms, RandomBitsCarryIntoTheLastPlace) {
  const Reference to_f16 = Simulated("cvt.rs.f16x2.f32", 3);
  const Reference to_bf16 = Simulated("cvt.rs.bf16x2.f32", 3);
  // Each input is 1 or -1, and a quarter of the result's last place.
  EXPECT_EQ(to_f16({0x3F80'0800, 0xBF80'0800, 0x17FF'1800}), 0x3C00'BC01U);
  EXPECT_EQ(to_f16({0x3F80'0800, 0xBF80'0800, 0x1800'17FF}), 0x3C01'BC00U);
  EXPECT_EQ(to_bf16({0x3F80'4000, 0xBF80'4000, 0xBFFF'C000}), 0x3F80'BF81U);
  EXPECT_EQ(to_bf16({0x3F80'0000, 0x7FC0'0000, 0xFFFF'FFFF}), 0x3F80'7FFFU);
}

TEST(NewerForms, FourElementsLieFirstHighest) {
  const auto convert = [](const char* type) {
    const std::string statement =
        Cat("cvt.rs.satfinite.", type, ".f32 d, {1.0, -2.0, 0.5, 1000.0}, 0");
    return OneLane(DecodeStatement(statement).value(), {})[0];
  };
  EXPECT_EQ(convert("e2m1x4"), 0x2C17U);
  EXPECT_EQ(convert("e2m3x4"), 0x0830'041FU);
  EXPECT_EQ(convert("e4m3x4"), 0x38C0'307EU);
}

TEST(NewerForms, Tf32Saturates) {
  const Reference convert = Simulated("cvt.rn.satfinite.tf32.f32", 1);
  EXPECT_EQ(convert({0x7F7F'FFFF}), 0x7F7F'E000U);
  EXPECT_EQ(convert({0xFF80'0000}), 0xFF7F'E000U);
  EXPECT_EQ(convert({0x3F80'3000}), 0x3F80'4000U);
}

}  // namespace
}  // namespace atomcheck
