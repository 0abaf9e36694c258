#include <algorithm>

#include "solver/encoder.h"
#include "src/expr/node_table.h"

namespace atomcheck {
namespace {

constexpr unsigned kWidestBits = 63;
// A multiplier or a divider between two unknowns is affordable only when one of them is narrow.
constexpr unsigned kNarrowBits = 12;

unsigned WidthOf(const z3::expr& term) { return term.get_sort().bv_size(); }

z3::expr Resized(const z3::expr& term, unsigned bits) {
  if (bits == WidthOf(term)) return term;
  return bits > WidthOf(term) ? z3::sext(term, bits - WidthOf(term)) : term.extract(bits - 1, 0);
}

// Numbers are in two's complement. A result fits its own bounds, so working at that width is exact.
class BitVectors : public Encoder {
 public:
  using Encoder::Encoder;

  Int ValueIn(const z3::model& model, const Expr& variable) override {
    const z3::expr term = Number(variable);
    const Int value = ValueOf(model.eval(term, true));
    return value >> (WidthOf(term) - 1) == 0 ? value : value - (Int{1} << WidthOf(term));
  }

 private:
  z3::expr Constant(Int value) override {
    return context().bv_val(Narrow(value), SignedBits({value, value}));
  }

  z3::expr Variable(const std::string& name, const Bounds& bounds) override {
    if (bounds.low < 0 || bounds.high == 0)
      return context().bv_const(name.c_str(), SignedBits(bounds));
    return z3::zext(context().bv_const(name.c_str(), SignedBits(bounds) - 1), 1);
  }

  z3::expr Choice(const z3::expr& condition, const z3::expr& if_true,
                  const z3::expr& if_false) override {
    const unsigned bits = std::max(WidthOf(if_true), WidthOf(if_false));
    return z3::ite(condition, Resized(if_true, bits), Resized(if_false, bits));
  }

  z3::expr Binary(const Expr& expr, const z3::expr& left, const z3::expr& right) override {
    const unsigned result_bits = SignedBits(expr.bounds());
    const unsigned bits = std::max({WidthOf(left), WidthOf(right), result_bits});
    const z3::expr a = Resized(left, bits);
    const z3::expr b = Resized(right, bits);
    switch (expr.op()) {
      case Op::kAdd:
        return Resized(a + b, result_bits);
      case Op::kMul:
        return Resized(a * b, result_bits);
      case Op::kXor:
        return Resized(a ^ b, result_bits);
      case Op::kBitAnd:
        return Resized(a & b, result_bits);
      case Op::kLess:
        return z3::slt(a, b);
      case Op::kEqual:
        return a == b;
      default:
        return Resized(Divide(expr, a, b), result_bits);
    }
  }

  z3::expr Divide(const Expr& expr, const z3::expr& a, const z3::expr& b) const {
    const bool wants_quotient = expr.op() == Op::kDiv;
    const Int divisor = expr.operands()[1].constant().value_or(0);
    if (IsPowerOfTwo(divisor))
      return wants_quotient ? z3::ashr(a, BitLength(divisor) - 1) : a & (b - 1);
    if (expr.operands()[0].bounds().low >= 0)
      return wants_quotient ? z3::udiv(a, b) : z3::urem(a, b);
    // Rounding down: for a negative a, a / b is ~(~a / b).
    const z3::expr is_negative = z3::slt(a, context().bv_val(0, WidthOf(a)));
    return wants_quotient ? z3::ite(is_negative, ~z3::udiv(~a, b), z3::udiv(a, b)) : z3::smod(a, b);
  }
};

struct Survey {
  SeenNodes seen;
  bool fits = true;
  bool defeats_integers = false;

  void Visit(const Expr& expr, bool is_compared) {
    // A lone test of divisibility is easy over the integers.
    defeats_integers |= expr.op() == Op::kDiv || expr.op() == Op::kLookup ||
                        (expr.op() == Op::kMod && !is_compared);
    if (!seen.Add(expr.id())) return;
    fits &= SignedBits(expr.bounds()) <= kWidestBits;
    const bool multiplies = expr.op() == Op::kMul || expr.op() == Op::kDiv || expr.op() == Op::kMod;
    if (multiplies && !expr.operands()[1].constant()) {
      fits &= std::min(SignedBits(expr.operands()[0].bounds()),
                       SignedBits(expr.operands()[1].bounds())) <= kNarrowBits;
    }
    for (const Expr& operand : expr.operands()) Visit(operand, expr.op() == Op::kEqual);
  }
};

}  // namespace

std::unique_ptr<Encoder> BitVectorEncoder(z3::context& context) {
  return std::make_unique<BitVectors>(context);
}

bool SuitsBitVectors(const Expr& condition) {
  Survey survey;
  survey.Visit(condition, false);
  return survey.fits && survey.defeats_integers;
}

}  // namespace atomcheck
