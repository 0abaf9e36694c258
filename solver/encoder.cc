#include "solver/encoder.h"

#include <algorithm>

namespace atomcheck {
namespace {

// Users name symbols and tensors, and those names must stay names in a script.
std::string SafeName(std::string name) {
  std::ranges::replace_if(name, [](unsigned char c) { return !std::isalnum(c); }, '_');
  return "v_" + name;
}

}  // namespace

z3::expr Encoder::Number(const Expr& expr) {
  const z3::expr term = Encode(expr);
  return term.is_bool() ? Choice(term, Constant(1), Constant(0)) : term;
}

z3::expr Encoder::Boolean(const Expr& expr) {
  if (expr.constant()) return context_.bool_val(!expr.Is(0));
  const z3::expr term = Encode(expr);
  return term.is_bool() ? term : !Encode(Equal(expr, 0));
}

z3::expr Encoder::BooleanAt(const Expr& condition, const Assignment& values) {
  for (const auto& [variable, value] : values.values())
    terms_.emplace(variable.id(), std::pair(variable, Constant(value.bounds().low)));
  return Boolean(condition);
}

z3::expr Encoder::InBounds(const std::vector<Expr>& variables) {
  z3::expr_vector all(context_);
  all.push_back(context_.bool_val(true));
  for (const Expr& variable : variables) {
    const VariableInfo& info = variable.variable();
    all.push_back(Boolean(variable >= info.bounds.low));
    all.push_back(Boolean(variable <= info.bounds.high));
    if (info.step != 1) all.push_back(Boolean(IsMultiple(variable, info.step)));
  }
  return z3::mk_and(all);
}

z3::expr Encoder::Encode(const Expr& expr) {
  if (const std::optional<Int> value = expr.constant()) return Constant(*value);
  if (const auto found = terms_.find(expr.id()); found != terms_.end()) return found->second.second;
  const z3::expr term = Translate(expr);
  terms_.emplace(expr.id(), std::pair(expr, term));
  return term;
}

z3::expr Encoder::Lookup(const Expr& lookup, size_t first, size_t end) {
  if (end - first == 1) return Constant(lookup.table()[first]);
  const size_t middle = (first + end) / 2;
  const z3::expr is_early = Boolean(lookup.operands()[0] < middle);
  const z3::expr early = Lookup(lookup, first, middle);
  return Choice(is_early, early, Lookup(lookup, middle, end));
}

z3::expr Encoder::Translate(const Expr& expr) {
  const std::span<const Expr> operands = expr.operands();
  switch (expr.op()) {
    case Op::kVariable: {
      std::string name = SafeName(expr.variable().name);
      while (!names_.insert(name).second) name += '_';
      return Variable(name, expr.bounds());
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
      const z3::expr if_true = Number(operands[1]);
      return Choice(condition, if_true, Number(operands[2]));
    }
    case Op::kLookup:
      return Lookup(expr, 0, expr.table().size());
    default: {
      const z3::expr a = Number(operands[0]);
      const bool divides = expr.op() == Op::kDiv || expr.op() == Op::kMod;
      return Binary(expr, a, Number(divides ? Max(operands[1], 1) : operands[1]));
    }
  }
}

Int Encoder::ValueOf(const z3::expr& numeral) {
  std::string text;
  if (!numeral.is_numeral(text)) throw std::logic_error("Z3's model has a value that is no number");
  Int magnitude = 0;
  for (const char digit : text) {
    if (digit != '-') magnitude = CheckedAdd<Int>(CheckedMul<Int>(magnitude, 10), digit - '0');
  }
  return text.starts_with('-') ? -magnitude : magnitude;
}

}  // namespace atomcheck
