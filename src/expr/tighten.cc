#include "src/expr/tighten.h"

#include <algorithm>

#include "src/expr/node_table.h"

namespace atomcheck {
namespace {

class Tightening {
 public:
  void Learn(const Expr& condition) {
    if (!seen_.Add(condition.id())) return;
    const std::span<const Expr> operands = condition.operands();
    if (condition.op() == Op::kAnd) {
      for (const Expr& conjunct : operands) Learn(conjunct);
    } else if (condition.op() == Op::kLess) {
      AtMost(operands[0], operands[1], 1);
    } else if (condition.op() == Op::kNot && operands[0].op() == Op::kLess) {
      AtMost(operands[0].operands()[1], operands[0].operands()[0], 0);
    } else if (condition.op() == Op::kEqual) {
      AtMost(operands[0], operands[1], 0);
      AtMost(operands[1], operands[0], 0);
      if (operands[0].op() == Op::kMod && operands[1].Is(0)) {
        MultipleOf(operands[0].operands()[0], operands[0].operands()[1]);
      }
    }
  }

  Substitution Result() {
    Substitution narrowed;
    for (auto& [variable, info] : known_) {
      Bounds& bounds = info.bounds;
      bounds = {CeilDiv(bounds.low, info.step) * info.step,
                FloorDiv(bounds.high, info.step) * info.step};
      // With no value left the condition is false, which the solver will find for itself.
      if (bounds.low > bounds.high) continue;
      narrowed.emplace_back(variable,
                            bounds.low == bounds.high ? Expr(bounds.low) : Expr::Variable(info));
    }
    return narrowed;
  }

 private:
  static bool IsOpen(const Expr& expr) {
    return expr.op() == Op::kVariable && expr.bounds().low < expr.bounds().high;
  }

  VariableInfo& InfoOf(const Expr& variable) {
    const auto found = std::ranges::find(known_, variable.id(),
                                         [](const auto& entry) { return entry.first.id(); });
    return found != known_.end() ? found->second
                                 : known_.emplace_back(variable, variable.variable()).second;
  }

  // small + gap <= large.
  void AtMost(const Expr& small, const Expr& large, Int gap) {
    if (IsOpen(small) && large.constant()) {
      Int& high = InfoOf(small).bounds.high;
      high = std::min(high, large.bounds().low - gap);
    } else if (IsOpen(large) && small.constant()) {
      Int& low = InfoOf(large).bounds.low;
      low = std::max(low, small.bounds().low + gap);
    }
  }

  void MultipleOf(const Expr& value, const Expr& divisor) {
    const Int number = divisor.constant().value_or(0);
    if (!IsOpen(value) || number < 1 || number > INT32_MAX) return;
    Int& step = InfoOf(value).step;
    if (step <= INT64_MAX) step = step / Gcd(step, number) * number;
  }

  SeenNodes seen_;
  std::vector<std::pair<Expr, VariableInfo>> known_;
};

}  // namespace

Substitution Tighten(const Expr& condition) {
  Tightening tightening;
  tightening.Learn(condition);
  return tightening.Result();
}

}  // namespace atomcheck
