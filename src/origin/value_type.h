// The types in which an element can be followed through arithmetic.
#pragma once

#include <array>
#include <cstdint>

#include "src/ir/hardware.h"
#include "src/number/float_format.h"
#include "src/ptx/types.h"

namespace atomcheck {

enum class ValueType : uint8_t {
  kOther,  // Only copies keep it.
  kU1,
  kU4,
  kU8,
  kU16,
  kU32,
  kU64,
  kS4,
  kS8,
  kS16,
  kS32,
  kS64,
  kE2m1,
  kE2m3,
  kE3m2,
  kE4m3,
  kE5m2,
  kF16,
  kBf16,
  kTf32,
  kF32,
  kF64,
};
constexpr auto Spellings(ValueType) {
  return std::array{"bits", "u1",  "u4",   "u8",   "u16",  "u32",  "u64",  "s4",
                    "s8",   "s16", "s32",  "s64",  "e2m1", "e2m3", "e3m2", "e4m3",
                    "e5m2", "f16", "bf16", "tf32", "f32",  "f64"};
}

constexpr int BitsOf(ValueType type) {
  constexpr std::array kBits = {0,  1, 4, 8, 16, 32, 64, 4,  8,  16, 32,
                                64, 4, 6, 6, 8,  8,  16, 16, 32, 32, 64};
  return kBits[static_cast<size_t>(type)];
}
constexpr bool IsFloat(ValueType type) { return type >= ValueType::kE2m1; }
constexpr bool IsInteger(ValueType type) { return type != ValueType::kOther && !IsFloat(type); }
constexpr bool IsSignedInteger(ValueType type) { return type >= ValueType::kS4 && !IsFloat(type); }

ValueType ValueTypeOf(const ElementType& type);
// Of one part, where the type is packed. Untyped bits count as unsigned.
ValueType ValueTypeOf(PtxType type);
int PartsOf(PtxType type);

ValueType IntegerType(int bits, bool is_signed);
const FloatFormat& FloatFormatOf(ValueType type);
// Whether `to` holds every value of `from`.
bool Widens(ValueType from, ValueType to);

}  // namespace atomcheck
