#include <algorithm>

#include "solver/encoder.h"
#include "src/base/text.h"

namespace atomcheck {
namespace {

class Integers : public Encoder {
 public:
  using Encoder::Encoder;

  Int ValueIn(const z3::model& model, const Expr& variable) override {
    return ValueOf(model.eval(Number(variable), true));
  }

 private:
  z3::expr Constant(Int value) override {
    if (value >= INT64_MIN && value <= INT64_MAX)
      return context().int_val(static_cast<int64_t>(value));
    return context().int_val(ToString(value).c_str());
  }

  z3::expr Variable(const std::string& name, const Bounds&) override {
    return context().int_const(name.c_str());
  }

  z3::expr Choice(const z3::expr& condition, const z3::expr& if_true,
                  const z3::expr& if_false) override {
    return z3::ite(condition, if_true, if_false);
  }

  z3::expr Binary(const Expr& expr, const z3::expr& a, const z3::expr& b) override {
    switch (expr.op()) {
      case Op::kAdd:
        return a + b;
      case Op::kMul:
        return b * a;
      case Op::kDiv:
        return a / b;
      case Op::kMod:
        return z3::mod(a, b);
      case Op::kLess:
        return a < b;
      case Op::kEqual:
        return a == b;
      default:
        return Bitwise(expr, a, b);
    }
  }

  // Only a quantified script or a closed claim meets these: in a query, digits have replaced them.
  static z3::expr Bitwise(const Expr& expr, const z3::expr& a, const z3::expr& b) {
    const unsigned bits =
        std::max(SignedBits(expr.operands()[0].bounds()), SignedBits(expr.operands()[1].bounds()));
    const z3::expr x = z3::int2bv(bits, a);
    const z3::expr y = z3::int2bv(bits, b);
    return z3::bv2int(expr.op() == Op::kXor ? x ^ y : x & y, true);
  }
};

}  // namespace

std::unique_ptr<Encoder> IntegerEncoder(z3::context& context) {
  return std::make_unique<Integers>(context);
}

}  // namespace atomcheck
