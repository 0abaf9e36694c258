// Integer arithmetic, with and without carries.
#include "src/scalar/index_lanes.h"

namespace atomcheck::scalar {
namespace {

using F = const ScalarForm&;

// The product of two u64 fits only an unsigned number, but its bits are the same.
Int LongProduct(Int a, Int b) {
  return static_cast<Int>(static_cast<unsigned __int128>(a) * static_cast<unsigned __int128>(b));
}

Formula LongProduct(const Formula& a, const Formula& b) { return a * b; }

template <typename Number>
Number HighHalf(F f, const Number& a, const Number& b) {
  return LongProduct(a, b) >> f.bits();
}
Int HalfOfProduct(F f, Int a, Int b) { return f.Has(kHi) ? HighHalf(f, a, b) : LongProduct(a, b); }

Int Product24(F f, Int a, Int b) {
  const bool is_signed = IsSigned(f.input_type(0));
  const Int product = PackedElement(a, 0, 24, is_signed) * PackedElement(b, 0, 24, is_signed);
  return f.Has(kHi) ? product >> 16 : product;
}

WithFlag AddCarrying(F f, Int a, Int b, Int carry) {
  const Int sum = f.Unsigned(a) + f.Unsigned(b) + carry;
  return {sum, sum >> f.bits() != 0};
}

// The manual leaves division by zero open. A GPU gives all ones, for the remainder too.
Int TruncatedQuotient(Int a, Int b) { return b == 0 ? -1 : a / b; }
constexpr auto kQuotientOf = [](F, auto a, auto b) { return TruncatedQuotient(a, b); };
constexpr auto kRemainderOf = [](F, auto a, auto b) {
  return b == 0 ? -1 : a - TruncatedQuotient(a, b) * b;
};

// Of as many elements as fill `a`, with the bytes of `b` from `first_byte` on.
Int DotProduct(F f, Int a, Int b, int elements, int first_byte) {
  Int sum = 0;
  for (int i = 0; i < elements; ++i) {
    sum += PackedElement(a, i, 32 / elements, IsSigned(f.input_type(0))) *
           PackedElement(b, first_byte + i, 8, IsSigned(f.input_type(1)));
  }
  return sum;
}

template <typename Meaning>
constexpr ScalarInstruction::Function EachHalf(Meaning) {
  return Whole([](F f, Int a, Int b) {
    const auto half = [&](int i) {
      const bool is_signed = f.input_type(0) == PtxType::kS16x2;
      return Meaning{}(f, PackedElement(a, i, 16, is_signed), PackedElement(b, i, 16, is_signed));
    };
    return half(1) * 0x10000 + (half(0) & 0xFFFF);
  });
}

constexpr auto kSum = [](F, auto a, auto b) { return a + b; };
constexpr auto kMultiple = [](F, auto a, auto b) { return a * b; };
constexpr auto kMultipleAndSum = [](F, auto a, auto b, auto c) { return a * b + c; };
constexpr auto kMinimum = [](F, auto a, auto b) { return Least(a, b); };
constexpr auto kMaximum = [](F, auto a, auto b) { return Most(a, b); };
constexpr auto kMinimumRelu = [](F, auto a, auto b) { return Most<Int>(Least(a, b), 0); };
constexpr auto kMaximumRelu = [](F, auto a, auto b) { return Most<Int>(Most(a, b), 0); };

constexpr auto kAddWithCarry =
    Whole([](F f, Int a, Int b, Int carry) { return AddCarrying(f, a, b, carry); });
// The flag is the adder's: after a subtraction it is set if nothing was borrowed.
constexpr auto kSubtractWithCarry =
    Whole([](F f, Int a, Int b, Int carry) { return AddCarrying(f, a, ~b, carry); });
constexpr auto kMultiplyWithCarry = Whole([](F f, Int a, Int b, Int c, Int carry) {
  return AddCarrying(f, HalfOfProduct(f, a, b), c, carry);
});

// clang-format off
constexpr ScalarDefinition kIntegerDefinitions[] = {
  {"add.int",               "T = T T",   OfLowBits(kSum), kAdds},
  {"add.u16x2|s16x2",       "T = T T",   EachHalf(kSum), kCommutative},
  {"add.sat.s32",           "T = T T",   Whole([](F f, auto a, auto b) { return f.Saturated(a + b); }), kAdds},
  {"sub.int",               "T = T T",   OfLowBits([](F, auto a, auto b) { return a - b; }), kSubtracts},
  {"sub.sat.s32",           "T = T T",   Whole([](F f, auto a, auto b) { return f.Saturated(a - b); }), kSubtracts},
  {"neg.signed",            "T = T",     OfLowBits([](F, auto a) { return -a; }), kNegates},
  {"abs.signed",            "T = T",     OfNumbers([](F, auto a) { return Most(a, -a); })},
  {"sad.int",               "T = T T T", Whole([](F, auto a, auto b, auto c) { return Abs(a - b) + c; }), kCommutative},

  {"mul.lo.int",            "T = T T",   OfLowBits(kMultiple), kMultiplies},
  {"mul.wide.u16|s16|int32", "W = T T",  OfLowBits(kMultiple), kMultiplies},
  {"mul.hi.int",            "T = T T",   OfNumbers([](F f, auto a, auto b) { return HighHalf(f, a, b); }), kMultiplies},
  {"mad.lo.int",            "T = T T T", OfLowBits(kMultipleAndSum), kMultipliesAndAdds},
  {"mad.wide.u16|s16|int32", "W = T T W", OfLowBits(kMultipleAndSum), kMultipliesAndAdds},
  {"mad.hi.int",            "T = T T T", OfNumbers([](F f, auto a, auto b, auto c) { return HighHalf(f, a, b) + c; }), kMultipliesAndAdds},
  {"mad.hi.sat.s32",        "T = T T T", Whole([](F f, auto a, auto b, auto c) { return f.Saturated(HighHalf(f, a, b) + c); }), kMultipliesAndAdds},
  {"mul24.lo|hi.int32",     "T = T T",   Whole([](F f, auto a, auto b) { return Product24(f, a, b); }), kCommutative},
  {"mad24.lo|hi.int32",     "T = T T T", Whole([](F f, auto a, auto b, auto c) { return Product24(f, a, b) + c; }), kCommutative},
  {"mad24.hi.sat.s32",      "T = T T T", Whole([](F f, auto a, auto b, auto c) { return f.Saturated(Product24(f, a, b) + c); }), kCommutative},
  {"div.int",               "T = T T",   OfDivision(kQuotientOf)},
  {"rem.int",               "T = T T",   OfDivision(kRemainderOf)},

  {"min.int",               "T = T T",   OfNumbers(kMinimum), kCommutative},
  {"min.u16x2|s16x2",       "T = T T",   EachHalf(kMinimum), kCommutative},
  {"min.relu.s32",          "T = T T",   Whole(kMinimumRelu), kCommutative},
  {"min.relu.s16x2",        "T = T T",   EachHalf(kMinimumRelu), kCommutative},
  {"max.int",               "T = T T",   OfNumbers(kMaximum), kCommutative},
  {"max.u16x2|s16x2",       "T = T T",   EachHalf(kMaximum), kCommutative},
  {"max.relu.s32",          "T = T T",   Whole(kMaximumRelu), kCommutative},
  {"max.relu.s16x2",        "T = T T",   EachHalf(kMaximumRelu), kCommutative},

  {"dp4a.int32.int32",       "s32 = T U s32", Whole([](F f, auto a, auto b, auto c) { return DotProduct(f, a, b, 4, 0) + c; })},
  {"dp2a.lo|hi.int32.int32", "s32 = T U s32", Whole([](F f, auto a, auto b, auto c) { return DotProduct(f, a, b, 2, f.Has(kHi) ? 2 : 0) + c; })},

  {"add.cc.long",           "T carry = T T",         Whole([](F f, auto a, auto b) { return AddCarrying(f, a, b, 0); }), kCommutative},
  {"addc.long",             "T = T T carry",         kAddWithCarry, kCommutative},
  {"addc.cc.long",          "T carry = T T carry",   kAddWithCarry, kCommutative},
  {"sub.cc.long",           "T carry = T T",         Whole([](F f, auto a, auto b) { return AddCarrying(f, a, ~b, 1); })},
  {"subc.long",             "T = T T carry",         kSubtractWithCarry},
  {"subc.cc.long",          "T carry = T T carry",   kSubtractWithCarry},
  {"mad.lo|hi.cc.long",     "T carry = T T T",       Whole([](F f, auto a, auto b, auto c) { return AddCarrying(f, HalfOfProduct(f, a, b), c, 0); }), kCommutative},
  {"madc.lo|hi.long",       "T = T T T carry",       kMultiplyWithCarry, kCommutative},
  {"madc.lo|hi.cc.long",    "T carry = T T T carry", kMultiplyWithCarry, kCommutative},
};
// clang-format on

}  // namespace

std::span<const ScalarDefinition> IntegerDefinitions() { return kIntegerDefinitions; }

}  // namespace atomcheck::scalar
