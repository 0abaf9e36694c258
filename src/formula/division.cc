#include "src/formula/division.h"

#include "src/formula/conditions.h"

namespace atomcheck {
namespace {

// A dividend that is itself a multiple hides its factor among a reciprocal's.
constexpr Int kLargestHiddenFactor = 1024;
constexpr Int kLeastReciprocal = 1 << 7;
// Of a mask's runs of ones. An index has a few fields, and a hash has many.
constexpr int kMostEdges = 6;

Formula QuotientByNumber(const Formula& dividend, Int divisor);

// Compilers divide by 3 as `x * 0xAAAAAAAB >> 33`. That is exact while the reciprocal's error,
// times x, stays below the divisor.
std::optional<Formula> AsReciprocal(const Formula& product, Int divisor) {
  const Int content = Gcd(ContentOf(product), product.offset());
  for (Int hidden = 1; hidden <= kLargestHiddenFactor && content / hidden >= kLeastReciprocal;
       ++hidden) {
    const Int reciprocal = content / hidden;
    if (content % hidden != 0 || reciprocal >= divisor || divisor % reciprocal == 0) continue;
    const Int meant = CeilDiv(divisor, reciprocal), error = meant * reciprocal - divisor;
    const Formula x = TermsOver(product, reciprocal) + product.offset() / reciprocal;
    if (x.bounds().low >= 0 && x.bounds().high < CeilDiv(divisor, error))
      return QuotientByNumber(x, meant);
  }
  return std::nullopt;
}

// Of `a / d + rest`, which is `(a + d * rest) / d`.
std::optional<Formula> AsOneQuotient(const Formula& dividend, Int divisor) {
  for (const AtomId id : dividend.atoms()) {
    const FormulaAtom& inner = dividend.algebra()[id];
    const Formula rest = dividend - dividend.algebra().Of(id);
    if (inner.kind != FormulaAtom::Kind::kQuotient || !inner.second.constant() || rest.Mentions(id))
      continue;
    const Formula whole = inner.first + inner.second * rest;
    const Int both = CheckedMul(inner.second.offset(), divisor);
    if (rest.constant()) return QuotientByNumber(whole, both);
    if (const std::optional<Formula> meant = AsReciprocal(whole, both)) return meant;
  }
  return std::nullopt;
}

// Whole multiples of the divisor come out of the atom, so that what is left in it repeats.
Formula QuotientByNumber(const Formula& dividend, Int divisor) {
  const Bounds bounds = dividend.bounds();
  if (bounds.low <= -kUnbounded || bounds.high >= kUnbounded) throw NoFormula{};
  if (FloorDiv(bounds.low, divisor) == FloorDiv(bounds.high, divisor))
    return FloorDiv(bounds.low, divisor);
  if (const std::optional<Formula> meant = AsReciprocal(dividend, divisor)) return *meant;
  if (const std::optional<Formula> joined = AsOneQuotient(dividend, divisor)) return *joined;
  Algebra& algebra = dividend.algebra();
  Formula whole = FloorDiv(dividend.offset(), divisor);
  for (const auto& [monomial, coefficient] : dividend.terms())
    whole = whole + algebra.Of(monomial, coefficient / divisor);
  if (!whole.Is(0)) return whole + QuotientByNumber(dividend - whole * divisor, divisor);
  if (const Int common = Gcd(ContentOf(dividend), divisor); common > 1)
    return QuotientByNumber(TermsOver(dividend, common) + dividend.offset() / common,
                            divisor / common);
  return algebra.Of(FormulaAtom::Kind::kQuotient, dividend, divisor,
                    {FloorDiv(bounds.low, divisor), FloorDiv(bounds.high, divisor)});
}

Formula QuotientByFormula(const Formula& dividend, const Formula& divisor) {
  const auto [whole, left] = DivideTerms(dividend, divisor);
  const Bounds above = left.bounds(), below = divisor.bounds();
  if (above.low >= 0 && (left - divisor).bounds().high < 0) return whole;
  return whole +
         divisor.algebra().Of(FormulaAtom::Kind::kQuotient, left, divisor,
                              {FloorDiv(above.low, above.low < 0 ? below.low : below.high),
                               FloorDiv(above.high, above.high < 0 ? below.high : below.low)});
}

// Each run of ones in the mask keeps one field.
Formula MaskedBy(const Formula& value, Int mask) {
  // Below the terms' lowest bit there is only the offset.
  const Int content = ContentOf(value), known_bits = (content & -content) - 1;
  Formula kept = value.offset() & mask & known_bits;
  mask &= ~known_bits;
  bool was_set = false;
  int edges = 0;
  for (int bit = 0; (mask >> bit) != (was_set ? -1 : 0); ++bit) {
    const bool is_set = (mask >> bit & 1) != 0;
    if (is_set == std::exchange(was_set, is_set)) continue;
    const Formula above = value >> bit << bit;
    if (!above.constant() && ++edges > kMostEdges) throw NoFormula{};
    kept = kept + (is_set ? 1 : -1) * above;
  }
  return kept;
}

bool LiesBelowBitsOf(const Formula& low, const Formula& high) {
  const Int factor = Gcd(ContentOf(high), high.offset());
  return low.bounds().low >= 0 && low.bounds().high < (factor & -factor);
}

}  // namespace

Formula FloorQuotient(const Formula& dividend, const Formula& divisor) {
  return CaseByCase(dividend, divisor, [](const Formula& a, const Formula& b) {
    if (b.bounds().low < 1) throw NoFormula{};
    return b.constant() ? QuotientByNumber(a, b.offset()) : QuotientByFormula(a, b);
  });
}

Formula FloorRemainder(const Formula& dividend, const Formula& divisor) {
  return dividend - FloorQuotient(dividend, divisor) * divisor;
}

Formula AsDivisor(const Formula& formula) {
  const Formula positive = Most(formula, 1);
  if (!FirstCondition(positive) && positive.bounds().low >= 1) return positive;
  return positive.algebra().Of(FormulaAtom::Kind::kNamed, positive, 0,
                               {1, std::max<Int>(formula.bounds().high, 1)});
}

Formula TruncatedQuotient(const Formula& dividend, const Formula& divisor) {
  const Formula is_negative = dividend < 0;
  return FloorQuotient(dividend + is_negative * (divisor - 1), divisor);
}

Formula operator&(const Formula& a, const Formula& b) {
  return CaseByCase(a, b, [](const Formula& x, const Formula& y) -> Formula {
    if (x.constant() && y.constant()) return x.offset() & y.offset();
    if (x.constant() || y.constant())
      return x.constant() ? MaskedBy(y, x.offset()) : MaskedBy(x, y.offset());
    if (x == y) return x;
    if (LiesBelowBitsOf(x, y) || LiesBelowBitsOf(y, x)) return 0;
    throw NoFormula{};
  });
}

Formula operator|(const Formula& a, const Formula& b) { return a + b - (a & b); }
Formula operator^(const Formula& a, const Formula& b) { return a + b - 2 * (a & b); }
Formula operator~(const Formula& a) { return -a - 1; }
Formula operator<<(const Formula& a, int count) { return a * (Int{1} << count); }

Formula operator>>(const Formula& a, int count) {
  // A sign bit is better known as a comparison.
  const Int size = Int{1} << count;
  const Bounds bounds = a.bounds();
  if (bounds.low >= -size && bounds.high < size) return -(a < 0);
  return FloorQuotient(a, size);
}

Formula LowField(const Formula& value, int bits, bool is_signed) {
  if (bits == 0) return 0;
  return value - ((value + (is_signed ? Int{1} << (bits - 1) : 0)) >> bits << bits);
}

}  // namespace atomcheck
