#include "solver/encode.h"

#include <algorithm>

#include "src/base/text.h"

namespace atomcheck {
namespace {

// Users name symbols and tensors, and those names must stay names in a script.
std::string SafeName(std::string name) {
  std::ranges::replace_if(name, [](unsigned char c) { return !std::isalnum(c); }, '_');
  return "v_" + name;
}

}  // namespace

z3::expr Encoder::Number(Int value) {
  if (value >= INT64_MIN && value <= INT64_MAX)
    return context_.int_val(static_cast<int64_t>(value));
  return context_.int_val(ToString(value).c_str());
}

z3::expr Encoder::Integer(const Expr& expr) {
  const z3::expr term = Encode(expr);
  return term.is_bool() ? z3::ite(term, Number(1), Number(0)) : term;
}

z3::expr Encoder::Boolean(const Expr& expr) {
  if (expr.constant()) return context_.bool_val(!expr.Is(0));
  const z3::expr term = Encode(expr);
  return term.is_bool() ? term : !(term == Number(0));
}

z3::expr Encoder::InBounds(const std::vector<Expr>& variables) {
  z3::expr_vector all(context_);
  all.push_back(context_.bool_val(true));
  for (const Expr& variable : variables) {
    const z3::expr term = Integer(variable);
    const VariableInfo& info = variable.variable();
    all.push_back(Number(info.bounds.low) <= term);
    all.push_back(term <= Number(info.bounds.high));
    if (info.step != 1) all.push_back(z3::mod(term, Number(info.step)) == Number(0));
  }
  return z3::mk_and(all);
}

z3::expr Encoder::Encode(const Expr& expr) {
  if (const std::optional<Int> value = expr.constant()) return Number(*value);
  if (const auto found = terms_.find(expr.id()); found != terms_.end()) return found->second.second;
  const z3::expr term = Translate(expr);
  terms_.emplace(expr.id(), std::pair(expr, term));
  return term;
}

z3::expr Encoder::Lookup(const std::vector<int64_t>& table, size_t first, size_t end,
                         const z3::expr& index) {
  if (end - first == 1) return Number(table[first]);
  const size_t middle = (first + end) / 2;
  return z3::ite(index < Number(middle), Lookup(table, first, middle, index),
                 Lookup(table, middle, end, index));
}

// Only a quantified script meets these: in a query, digits have replaced them.
z3::expr Encoder::Bitwise(const Expr& expr) {
  unsigned bits = 1;
  for (const Expr& operand : expr.operands()) {
    const Bounds& bounds = operand.bounds();
    bits = std::max<unsigned>(bits, BitLength(std::max(Abs(bounds.low), Abs(bounds.high))) + 1);
  }
  const z3::expr a = z3::int2bv(bits, Integer(expr.operands()[0]));
  const z3::expr b = z3::int2bv(bits, Integer(expr.operands()[1]));
  return z3::bv2int(expr.op() == Op::kXor ? a ^ b : a & b, true);
}

z3::expr Encoder::Translate(const Expr& expr) {
  const std::vector<Expr>& operands = expr.operands();
  switch (expr.op()) {
    case Op::kVariable: {
      std::string name = SafeName(expr.variable().name);
      while (!names_.insert(name).second) name += '_';
      return context_.int_const(name.c_str());
    }
    case Op::kNot:
      return !Boolean(operands[0]);
    case Op::kAnd:
    case Op::kOr: {
      const z3::expr a = Boolean(operands[0]);
      return expr.op() == Op::kAnd ? a && Boolean(operands[1]) : a || Boolean(operands[1]);
    }
    case Op::kSelect: {
      const z3::expr condition = Boolean(operands[0]);
      const z3::expr if_true = Integer(operands[1]);
      return z3::ite(condition, if_true, Integer(operands[2]));
    }
    case Op::kLookup:
      return Lookup(expr.table(), 0, expr.table().size(), Integer(operands[0]));
    case Op::kXor:
    case Op::kBitAnd:
      return Bitwise(expr);
    default:
      break;
  }
  const z3::expr a = Integer(operands[0]);
  const z3::expr b = Integer(operands[1]);
  const auto divisor = [&] { return operands[1].bounds().low >= 1 ? b : z3::max(b, Number(1)); };
  switch (expr.op()) {
    case Op::kAdd:
      return a + b;
    case Op::kMul:
      return b * a;
    case Op::kDiv:
      return a / divisor();
    case Op::kMod:
      return z3::mod(a, divisor());
    case Op::kLess:
      return a < b;
    default:
      return a == b;
  }
}

Int ValueOf(const z3::expr& numeral) {
  std::string text;
  if (!numeral.is_numeral(text)) throw std::logic_error("Z3's model has a value that is no number");
  Int magnitude = 0;
  for (const char digit : text) {
    if (digit != '-') magnitude = CheckedAdd<Int>(CheckedMul<Int>(magnitude, 10), digit - '0');
  }
  return text.starts_with('-') ? -magnitude : magnitude;
}

}  // namespace atomcheck
