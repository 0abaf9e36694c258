#include "src/expr/expr.h"

#include <algorithm>
#include <utility>

namespace atomcheck {

struct Expr::Node {
  Op op = Op::kConstant;
  int depth = 0;
  Bounds bounds;
  std::vector<Expr> operands;
  std::shared_ptr<const VariableInfo> variable;
  std::shared_ptr<const std::vector<int64_t>> table;
};

namespace {

// Readers recurse over expressions, so depth is bounded by what a stack holds.
constexpr int kDeepestExpression = 1500;

bool IsInfinite(Int bound) { return Abs(bound) >= kUnbounded; }

Int SaturatingMul(Int a, Int b) {
  if (a == 0 || b == 0) return 0;
  Int product;
  if (__builtin_mul_overflow(a, b, &product) || IsInfinite(product)) {
    return (a < 0) == (b < 0) ? kUnbounded : -kUnbounded;
  }
  return product;
}

// An infinite end must point outwards: a low bound of plus infinity would claim too much.
Bounds Outward(Int low, Int high) {
  return {std::clamp(low, -kUnbounded, kUnbounded - 1),
          std::clamp(high, -kUnbounded + 1, kUnbounded)};
}

Bounds DivBounds(const Bounds& a, const Bounds& b) {
  const Int least = std::max<Int>(b.low, 1);
  const Int most = std::max<Int>(b.high, 1);
  return {IsInfinite(a.low) ? a.low : FloorDiv(a.low, a.low < 0 ? least : most),
          IsInfinite(a.high) ? a.high : FloorDiv(a.high, a.high < 0 ? most : least)};
}

Bounds BitwiseBounds(Op op, const Bounds& a, const Bounds& b) {
  if (op == Op::kBitAnd && (a.low >= 0 || b.low >= 0)) {
    return {0, std::min(a.low >= 0 ? a.high : kUnbounded, b.low >= 0 ? b.high : kUnbounded)};
  }
  const Int largest = std::max({Abs(a.low), Abs(a.high), Abs(b.low), Abs(b.high)});
  const Int limit = Int{1} << BitLength(largest);
  return Outward(a.low >= 0 && b.low >= 0 ? 0 : -limit, limit - 1);
}

Bounds BoundsOf(Op op, const std::vector<Expr>& operands) {
  const Bounds& a = operands.front().bounds();
  const Bounds& b = operands.back().bounds();
  switch (op) {
    case Op::kAdd:
      return AddBounds(a, b);
    case Op::kMul:
      return MulBounds(a, b);
    case Op::kDiv:
      return DivBounds(a, b);
    case Op::kMod: {
      const Int largest = IsInfinite(b.high) ? b.high : std::max<Int>(b.high, 1) - 1;
      return {0, a.low >= 0 ? std::min(a.high, largest) : largest};
    }
    case Op::kXor:
    case Op::kBitAnd:
      return BitwiseBounds(op, a, b);
    case Op::kSelect:
      return {std::min(operands[1].bounds().low, b.low),
              std::max(operands[1].bounds().high, b.high)};
    default:
      return {0, 1};
  }
}

Expr AsCondition(const Expr& value) {
  return value.bounds().low >= 0 && value.bounds().high <= 1 ? value : !Equal(value, 0);
}

// Identities with a constant operand, which commutative operators keep on the right.
// Comparisons are left alone even where bounds would decide them: that is the solver's job.
std::optional<Expr> Fold(Op op, const Expr& a, const Expr& b) {
  switch (op) {
    case Op::kAdd:
    case Op::kXor:
      if (b.Is(0)) return a;
      break;
    case Op::kMul:
      if (b.Is(0)) return b;
      [[fallthrough]];
    case Op::kDiv:
      if (b.Is(1)) return a;
      break;
    case Op::kMod:
      if (b.Is(1)) return Expr(0);
      break;
    case Op::kAnd:
      if (b.constant()) return b.Is(0) ? b : AsCondition(a);
      break;
    case Op::kOr:
      if (b.constant()) return b.Is(0) ? AsCondition(a) : Expr(1);
      break;
    case Op::kNot:
      if (a.op() == Op::kNot) return AsCondition(a.operands()[0]);
      break;
    default:
      break;
  }
  return std::nullopt;
}

bool Commutes(Op op) {
  return op == Op::kAdd || op == Op::kMul || op == Op::kXor || op == Op::kAnd || op == Op::kOr;
}

}  // namespace

Expr::Expr(Node node) {
  for (const Expr& operand : node.operands) {
    node.depth = std::max(node.depth, operand.node_->depth + 1);
  }
  if (node.depth > kDeepestExpression) throw InputError("an expression is too long");
  node_ = std::make_shared<const Node>(std::move(node));
}

Expr::Expr(Int value) : Expr(Node{.bounds = {value, value}}) {
  if (value <= -kUnbounded || value >= kUnbounded) ThrowOverflow();
}

Expr Expr::Variable(VariableInfo info) {
  const Bounds bounds = info.bounds;
  if (IsInfinite(bounds.low) || IsInfinite(bounds.high)) ThrowOverflow();
  if (bounds.low > bounds.high) throw std::logic_error("a variable with no values: " + info.name);
  return Expr(Node{.op = Op::kVariable,
                   .bounds = bounds,
                   .variable = std::make_shared<const VariableInfo>(std::move(info))});
}

Expr Expr::Index(std::string name, Int extent) {
  return Variable({.name = std::move(name), .bounds = {0, extent - 1}});
}

Expr Expr::Apply(Op op, std::vector<Expr> operands) {
  if (op == Op::kSelect) {
    if (operands[0].constant()) return operands[operands[0].Is(0) ? 2 : 1];
  } else {
    const std::optional<Int> a = operands.front().constant();
    const std::optional<Int> b = operands.back().constant();
    if (a && b) return ApplyToNumbers(op, *a, *b);
    if (a && Commutes(op)) std::swap(operands[0], operands[1]);
    if (std::optional<Expr> folded = Fold(op, operands.front(), operands.back())) return *folded;
  }
  const Bounds bounds = BoundsOf(op, operands);
  return Expr(Node{.op = op, .bounds = bounds, .operands = std::move(operands)});
}

Expr Expr::Lookup(std::vector<int64_t> table, const Expr& index) {
  if (const std::optional<Int> at = index.constant()) {
    return table[static_cast<size_t>(std::clamp<Int>(*at, 0, std::ssize(table) - 1))];
  }
  const auto [least, most] = std::ranges::minmax(table);
  return Expr(Node{.op = Op::kLookup,
                   .bounds = {least, most},
                   .operands = {index},
                   .table = std::make_shared<const std::vector<int64_t>>(std::move(table))});
}

Op Expr::op() const { return node_->op; }
const Bounds& Expr::bounds() const { return node_->bounds; }
const std::vector<Expr>& Expr::operands() const { return node_->operands; }
const VariableInfo& Expr::variable() const { return *node_->variable; }
const std::vector<int64_t>& Expr::table() const { return *node_->table; }

std::optional<Int> Expr::constant() const {
  if (op() != Op::kConstant) return std::nullopt;
  return bounds().low;
}

Expr Expr::With(std::vector<Expr> operands) const {
  return op() == Op::kLookup ? Lookup(table(), operands[0]) : Apply(op(), std::move(operands));
}

Expr operator+(const Expr& a, const Expr& b) { return Expr::Apply(Op::kAdd, {a, b}); }
Expr operator-(const Expr& a, const Expr& b) { return a + -b; }
Expr operator-(const Expr& a) { return a * -1; }
Expr operator*(const Expr& a, const Expr& b) { return Expr::Apply(Op::kMul, {a, b}); }
Expr operator/(const Expr& a, const Expr& b) { return Expr::Apply(Op::kDiv, {a, b}); }
Expr operator%(const Expr& a, const Expr& b) { return Expr::Apply(Op::kMod, {a, b}); }
Expr operator^(const Expr& a, const Expr& b) { return Expr::Apply(Op::kXor, {a, b}); }
Expr operator&(const Expr& a, const Expr& b) { return Expr::Apply(Op::kBitAnd, {a, b}); }
Expr operator|(const Expr& a, const Expr& b) { return (a ^ b) + (a & b); }
Expr operator<(const Expr& a, const Expr& b) { return Expr::Apply(Op::kLess, {a, b}); }
Expr operator<=(const Expr& a, const Expr& b) { return !(b < a); }
Expr operator>(const Expr& a, const Expr& b) { return b < a; }
Expr operator>=(const Expr& a, const Expr& b) { return !(a < b); }
Expr Equal(const Expr& a, const Expr& b) { return Expr::Apply(Op::kEqual, {a, b}); }
Expr operator&&(const Expr& a, const Expr& b) { return Expr::Apply(Op::kAnd, {a, b}); }
Expr operator||(const Expr& a, const Expr& b) { return Expr::Apply(Op::kOr, {a, b}); }
Expr operator!(const Expr& a) { return Expr::Apply(Op::kNot, {a}); }

Expr Select(const Expr& condition, const Expr& if_true, const Expr& if_false) {
  return Expr::Apply(Op::kSelect, {condition, if_true, if_false});
}

Expr Min(const Expr& a, const Expr& b) {
  return a.bounds().high <= b.bounds().low ? a : Select(a < b, a, b);
}

Expr Max(const Expr& a, const Expr& b) {
  return a.bounds().low >= b.bounds().high ? a : Select(a < b, b, a);
}

Expr IsMultiple(const Expr& value, const Expr& divisor) { return Equal(value % divisor, 0); }

Expr IsBelow(const Expr& value, const Expr& extent) {
  return value.bounds().low >= 0 ? value < extent : value >= 0 && value < extent;
}

Expr AllEqual(const std::vector<Expr>& a, const std::vector<Expr>& b) {
  Expr all = true;
  for (size_t i = 0; i < a.size(); ++i) all = all && Equal(a[i], b.at(i));
  return all;
}

Expr AllBelow(const std::vector<Expr>& values, const std::vector<Expr>& extents) {
  Expr all = true;
  for (size_t i = 0; i < values.size(); ++i) all = all && IsBelow(values[i], extents.at(i));
  return all;
}

int64_t ExtentOf(const Expr& index) { return Narrow(index.bounds().high + 1); }

Int ApplyToNumbers(Op op, Int a, Int b) {
  switch (op) {
    case Op::kAdd:
      return CheckedAdd(a, b);
    case Op::kMul:
      return CheckedMul(a, b);
    case Op::kDiv:
      return FloorDiv(a, std::max<Int>(b, 1));
    case Op::kMod:
      return FloorMod(a, std::max<Int>(b, 1));
    case Op::kXor:
      return a ^ b;
    case Op::kBitAnd:
      return a & b;
    case Op::kLess:
      return a < b;
    case Op::kEqual:
      return a == b;
    case Op::kAnd:
      return a != 0 && b != 0;
    case Op::kOr:
      return a != 0 || b != 0;
    case Op::kNot:
      return a == 0;
    default:
      throw std::logic_error("not an operator on numbers");
  }
}

Bounds AddBounds(const Bounds& a, const Bounds& b) {
  return Outward(IsInfinite(a.low) || IsInfinite(b.low) ? -kUnbounded : a.low + b.low,
                 IsInfinite(a.high) || IsInfinite(b.high) ? kUnbounded : a.high + b.high);
}

Bounds MulBounds(const Bounds& a, const Bounds& b) {
  const auto [least, most] =
      std::minmax({SaturatingMul(a.low, b.low), SaturatingMul(a.low, b.high),
                   SaturatingMul(a.high, b.low), SaturatingMul(a.high, b.high)});
  return Outward(least, most);
}

}  // namespace atomcheck
