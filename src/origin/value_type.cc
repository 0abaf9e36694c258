#include "src/origin/value_type.h"

#include <string_view>

namespace atomcheck {
namespace {

ValueType ValueTypeNamed(std::string_view name) {
  constexpr auto kNames = Spellings(ValueType{});
  for (size_t i = kNames.size(); i-- > 1;) {
    if (name == kNames[i]) return static_cast<ValueType>(i);
  }
  return ValueType::kOther;
}

std::string_view NameOfPtxType(PtxType type) { return Spellings(type)[static_cast<size_t>(type)]; }

int MagnitudeBitsOf(ValueType integer) {
  return BitsOf(integer) - (IsSignedInteger(integer) ? 1 : 0);
}

}  // namespace

ValueType ValueTypeOf(const ElementType& type) { return ValueTypeNamed(type.name); }

int PartsOf(PtxType type) { return NameOfPtxType(type).ends_with("x2") ? 2 : 1; }

ValueType ValueTypeOf(PtxType type) {
  if (type >= PtxType::kB8 && type <= PtxType::kB64) return IntegerType(BitsOf(type), false);
  std::string_view name = NameOfPtxType(type);
  if (PartsOf(type) == 2) name.remove_suffix(2);
  return ValueTypeNamed(name);
}

ValueType IntegerType(int bits, bool is_signed) {
  for (auto type = ValueType::kU1; IsInteger(type);
       type = static_cast<ValueType>(static_cast<int>(type) + 1)) {
    if (BitsOf(type) == bits && IsSignedInteger(type) == is_signed) return type;
  }
  return ValueType::kOther;
}

const FloatFormat& FloatFormatOf(ValueType type) {
  static constexpr std::array kFormats = {kE2m1Format, kE2m3Format, kE3m2Format, kE4m3Format,
                                          kE5m2Format, kF16Format,  kBf16Format, kTf32Format,
                                          kF32Format,  kF64Format};
  return kFormats.at(static_cast<size_t>(type) - static_cast<size_t>(ValueType::kE2m1));
}

bool Widens(ValueType from, ValueType to) {
  if (IsInteger(to)) {
    return IsInteger(from) && MagnitudeBitsOf(from) <= MagnitudeBitsOf(to) &&
           (IsSignedInteger(to) || !IsSignedInteger(from));
  }
  const FloatFormat& wide = FloatFormatOf(to);
  if (IsInteger(from)) return MagnitudeBitsOf(from) <= wide.fraction_bits + 1;
  const FloatFormat& narrow = FloatFormatOf(from);
  return narrow.exponent_bits <= wide.exponent_bits && narrow.fraction_bits <= wide.fraction_bits;
}

}  // namespace atomcheck
