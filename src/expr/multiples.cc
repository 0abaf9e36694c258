#include "src/expr/multiples.h"

namespace atomcheck {
namespace {

// A divisor of `limit` that divides the value for all values of its variables.
Int CommonDivisor(const Expr& value, Int limit) {
  if (value.op() == Op::kVariable) return Gcd(value.variable().step, limit);
  if (value.op() != Op::kAdd && value.op() != Op::kMul)
    return Gcd(value.constant().value_or(1), limit);
  const Int first = CommonDivisor(value.operands()[0], limit);
  return value.op() == Op::kAdd ? CommonDivisor(value.operands()[1], first)
                                : first * CommonDivisor(value.operands()[1], limit / first);
}

}  // namespace

bool IsSurelyMultiple(const Expr& value, int64_t divisor) {
  return CommonDivisor(value, divisor) == divisor;
}

}  // namespace atomcheck
