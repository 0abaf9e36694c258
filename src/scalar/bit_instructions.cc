// Moves, logic, shifts and bit fields.
#include <bit>

#include "src/scalar/index_lanes.h"

namespace atomcheck::scalar {
namespace {

using F = const ScalarForm&;

// The inputs' bits, low first, cut into the outputs.
void Repack(const ScalarInstruction& instruction, const LaneValues* in, LaneValues* out) {
  LaneValues whole{};
  int position = 0;
  for (size_t i = 0; i < instruction.inputs.size(); ++i) {
    const int bits = BitsOf(instruction.inputs[i].type);
    for (size_t lane = 0; lane < kWarpLanes; ++lane)
      whole[lane] |= (in[i][lane] & LowBits(bits)) << position;
    position += bits;
  }
  position = 0;
  for (size_t i = 0; i < instruction.outputs.size(); ++i) {
    const int bits = BitsOf(instruction.outputs[i].type);
    for (size_t lane = 0; lane < kWarpLanes; ++lane)
      out[i][lane] = whole[lane] >> position & LowBits(bits);
    position += bits;
  }
}

void MoveEach(const ScalarInstruction& instruction, const LaneValues* in, LaneValues* out) {
  for (size_t i = 0; i < instruction.outputs.size(); ++i) {
    const IntegerCoding coding = IntegerCoding::Of(instruction.outputs[i]);
    for (size_t lane = 0; lane < kWarpLanes; ++lane) out[i][lane] = coding.Wrap(in[i][lane]);
  }
}

uint64_t LookUp(uint64_t table, uint64_t a, uint64_t b, uint64_t c) {
  const auto choose = [](uint64_t by, uint64_t set, uint64_t clear) {
    return (by & set) | (~by & clear);
  };
  const auto by_c = [&](int row) {
    return choose(c, -(table >> (row + 1) & 1), -(table >> row & 1));
  };
  return choose(a, choose(b, by_c(6), by_c(4)), choose(b, by_c(2), by_c(0))) & LowBits(32);
}

WithFlag LookUpAndTest(F f, uint64_t a, uint64_t b, uint64_t c, uint64_t table, uint64_t q) {
  const uint64_t d = LookUp(table, a, b, c);
  return {d, f.Has(kAnd) ? d != 0 && q != 0 : d != 0 || q != 0};
}

// A count of bits within a word, by .clamp or .wrap.
int WordCount(F f, Int count) {
  return static_cast<int>(f.Has(kClamp) ? Least<Int>(count, 32) : count % 32);
}

// A field's start or length. Only its low byte counts in a register of 32 bits, and all of it in
// one of 64, where the manual allows no more than a byte.
int FieldCount(F f, Int count) {
  return static_cast<int>(Least<Int>(f.bits() == 32 ? count & 0xFF : count, 64));
}

template <typename Number>
Number ExtractField(F f, const Number& a, Int start, Int length) {
  return LowField(a >> FieldCount(f, start), FieldCount(f, length), IsSigned(f.input_type(0)));
}

template <typename Number>
Number InsertField(F f, const Number& a, const Number& b, Int start, Int length) {
  const int position = FieldCount(f, start);
  if (position == 64) return b;
  const Number field = LowBits(FieldCount(f, length)) << position;
  return (b & ~field) | (a << position & field);
}

constexpr auto kShiftedLeft = [](F, auto a, auto count) {
  return Known(count) < 64 ? a << static_cast<int>(Known(count)) : 0;
};
// In two steps, since no one shift of a word gives all of it up.
constexpr auto kShiftedRight = [](F, auto a, auto count) {
  return Known(count) < 64 ? a >> static_cast<int>(Known(count)) : a >> 63 >> 1;
};

int SignificantBits(Int a) { return 64 - std::countl_zero(static_cast<uint64_t>(a < 0 ? ~a : a)); }

Int FindLeadingBit(F f, Int a) {
  const int position = SignificantBits(a) - 1;
  return f.Has(kShiftamt) && position >= 0 ? f.bits() - 1 - position : position;
}

Int FindNthSetBit(Int mask, Int base, Int offset) {
  if (offset == 0) return base < 32 && (mask >> base & 1) != 0 ? base : -1;
  if (offset == INT32_MIN) return 0;  // The manual would find no bit, but a GPU gives this.
  Int left = Abs(offset);
  for (Int position = base; position >= 0 && position < 32; position += offset > 0 ? 1 : -1) {
    if ((mask >> position & 1) != 0 && --left == 0) return position;
  }
  return -1;
}

uint64_t Reversed(F f, uint64_t a) {
  uint64_t reversed = 0;
  for (int i = 0; i < f.bits(); ++i) reversed = reversed << 1 | (a >> i & 1);
  return reversed;
}

// Each hexadecimal digit of the selector picks a byte, or with 8 added that byte's sign.
uint64_t PickBytes(uint64_t a, uint64_t b, uint64_t selector) {
  uint64_t picked = 0;
  for (int i = 0; i < 4; ++i) {
    const uint64_t digit = selector >> (4 * i);
    const uint64_t byte = (b << 32 | a) >> (8 * (digit & 7)) & 0xFF;
    picked |= ((digit & 8) != 0 ? (byte >> 7) * 0xFF : byte) << (8 * i);
  }
  return picked;
}

uint64_t SelectorOfMode(F f, uint64_t c) {
  constexpr std::pair<Flag, std::array<uint16_t, 4>> kSelectors[] = {
      {kF4e, {0x3210, 0x4321, 0x5432, 0x6543}}, {kB4e, {0x5670, 0x6701, 0x7012, 0x0123}},
      {kRc8, {0x0000, 0x1111, 0x2222, 0x3333}}, {kEcl, {0x3210, 0x3211, 0x3222, 0x3333}},
      {kEcr, {0x0000, 0x1110, 0x2210, 0x3210}}, {kRc16, {0x1010, 0x3232, 0x1010, 0x3232}}};
  for (const auto& [mode, selectors] : kSelectors) {
    if (f.Has(mode)) return selectors[c % 4];
  }
  return c;
}

// clang-format off
constexpr ScalarDefinition kBitDefinitions[] = {
  {"mov.pred|any",   "T = T",                   OfLowBits([](F, auto a) { return a; }), kMoves},
  {"mov.b16",        "T = {b8,b8}",             Repack, kMoves},
  {"mov.b32",        "T = {b16,b16}",           Repack, kMoves},
  {"mov.b32",        "T = {b8,b8,b8,b8}",       Repack, kMoves},
  {"mov.b64",        "T = {b32,b32}",           Repack, kMoves},
  {"mov.b64",        "T = {b16,b16,b16,b16}",   Repack, kMoves},
  {"mov.b16",        "{b8,b8} = T",             Repack, kMoves},
  {"mov.b32",        "{b16,b16} = T",           Repack, kMoves},
  {"mov.b32",        "{b8,b8,b8,b8} = T",       Repack, kMoves},
  {"mov.b64",        "{b32,b32} = T",           Repack, kMoves},
  {"mov.b64",        "{b16,b16,b16,b16} = T",   Repack, kMoves},
  {"mov.v2.any",     "{T,T} = {T,T}",           MoveEach, kMoves},
  {"mov.v4.b16|u16|s16|b32|int32|f32", "{T,T,T,T} = {T,T,T,T}", MoveEach, kMoves},
  {"selp.any",       "T = T T pred",            OfLowBits([](F, auto a, auto b, auto c) { return Choose(c, a, b); }), {ScalarKind::kSelect}},
  {"prmt.b32",       "T = T T T",               Modular([](F, auto a, auto b, auto c) { return PickBytes(a, b, c); }), {ScalarKind::kPermute}},
  {"prmt.b32.f4e|b4e|rc8|ecl|ecr|rc16", "T = T T T", Modular([](F f, auto a, auto b, auto c) { return PickBytes(a, b, SelectorOfMode(f, c)); }), {ScalarKind::kPermute}},

  {"and.pred|bits",  "T = T T",                 OfLowBits([](F, auto a, auto b) { return a & b; }), {ScalarKind::kAnd, true}},
  {"or.pred|bits",   "T = T T",                 OfLowBits([](F, auto a, auto b) { return a | b; }), {ScalarKind::kOr, true}},
  {"xor.pred|bits",  "T = T T",                 OfLowBits([](F, auto a, auto b) { return a ^ b; }), {ScalarKind::kXor, true}},
  {"not.pred|bits",  "T = T",                   OfLowBits([](F, auto a) { return ~a; })},
  {"cnot.bits",      "T = T",                   Modular([](F, auto a) { return a == 0; })},
  {"lop3.b32",       "T = T T T literal",       Modular([](F, auto a, auto b, auto c, auto table) { return LookUp(table, a, b, c); }), {ScalarKind::kLogic3}},
  {"lop3.and|or.b32", "T|pred = T T T literal pred", Modular([](F f, auto a, auto b, auto c, auto table, auto q) { return LookUpAndTest(f, a, b, c, table, q); })},

  {"shl.bits",       "T = T u32",               OfLowBits(kShiftedLeft), {ScalarKind::kShiftLeft}},
  {"shr.bits|unsigned", "T = T u32",            OfNumbers<uint64_t>(kShiftedRight), {ScalarKind::kShiftRight}},
  {"shr.signed",     "T = T u32",               OfNumbers(kShiftedRight), {ScalarKind::kShiftRight}},
  {"shf.l.clamp|wrap.b32", "T = T T u32",       Modular([](F f, auto a, auto b, auto n) { return (b << 32 | a) << WordCount(f, n) >> 32; }), {ScalarKind::kFunnelShift}},
  {"shf.r.clamp|wrap.b32", "T = T T u32",       Modular([](F f, auto a, auto b, auto n) { return (b << 32 | a) >> WordCount(f, n); }), {ScalarKind::kFunnelShift}},

  {"bfe.long",       "T = T u32 u32",           OfNumbers([](F f, auto a, auto start, auto length) { return ExtractField(f, a, Known(start), Known(length)); }), {ScalarKind::kExtractBits}},
  {"bfi.b32|b64",    "T = T T u32 u32",         OfLowBits([](F f, auto a, auto b, auto start, auto length) { return InsertField(f, a, b, Known(start), Known(length)); }), {ScalarKind::kInsertBits}},
  {"szext.clamp|wrap.int32", "T = T u32",       Whole([](F f, auto a, auto n) { return LowField(a, WordCount(f, n), IsSigned(f.input_type(0))); })},
  {"bmsk.clamp|wrap.b32", "T = u32 u32",        Modular([](F f, auto start, auto length) { return LowBits(WordCount(f, length)) << WordCount(f, start); })},
  {"popc.b32|b64",   "u32 = T",                 Modular([](F, auto a) { return std::popcount(a); })},
  {"clz.b32|b64",    "u32 = T",                 Whole([](F f, auto a) { return f.bits() - SignificantBits(a); })},
  {"bfind{.shiftamt}.long", "u32 = T",          Whole([](F f, auto a) { return FindLeadingBit(f, a); })},
  {"fns.b32",        "T = T u32 s32",           Whole([](F, auto mask, auto base, auto offset) { return FindNthSetBit(mask, base, offset); })},
  {"brev.b32|b64",   "T = T",                   Modular([](F f, auto a) { return Reversed(f, a); })},
};
// clang-format on

}  // namespace

std::span<const ScalarDefinition> BitDefinitions() { return kBitDefinitions; }

}  // namespace atomcheck::scalar
