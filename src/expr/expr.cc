#include "src/expr/expr.h"

#include <algorithm>
#include <utility>

#include "src/base/text.h"
#include "src/base/work_limit.h"

namespace atomcheck {

namespace {

// Readers recurse over expressions, so depth is bounded by what a stack holds.
constexpr int kDeepestExpression = 1500;
// All reading and lowering makes nodes, so this is where it finds that its time is up.
constexpr uint32_t kNodesBetweenLooks = 4096;
constexpr int kKeptConstants = 1026;

bool IsInfinite(Int bound) { return bound >= kUnbounded || bound <= -kUnbounded; }

Int SaturatingMul(Int a, Int b) {
  if (a == 0 || b == 0) return 0;
  if (a == static_cast<int32_t>(a) && b == static_cast<int64_t>(b)) return a * b;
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

Bounds BoundsOf(Op op, const Bounds& a, const Bounds& b) {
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
    default:
      return {0, 1};
  }
}

// A minimum is at most either of its operands, and a maximum at least.
Bounds SelectBounds(const Expr& condition, const Expr& if_true, const Expr& if_false) {
  const Bounds& a = if_true.bounds();
  const Bounds& b = if_false.bounds();
  const auto compares = [&](const Expr& left, const Expr& right) {
    return condition.op() == Op::kLess && condition.operands()[0].id() == left.id() &&
           condition.operands()[1].id() == right.id();
  };
  return {compares(if_false, if_true) ? std::max(a.low, b.low) : std::min(a.low, b.low),
          compares(if_true, if_false) ? std::min(a.high, b.high) : std::max(a.high, b.high)};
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

    default:
      break;
  }
  return std::nullopt;
}

bool Commutes(Op op) {
  return op == Op::kAdd || op == Op::kMul || op == Op::kXor || op == Op::kAnd || op == Op::kOr;
}

}  // namespace

template <typename... Operands>
Expr Expr::Make(Op op, const Bounds& bounds, std::shared_ptr<const void> detail,
                const Operands&... operands) {
  const int depth = std::max({0, operands.node_->depth + 1 ...});
  if (depth > kDeepestExpression)
    throw InputError(
        Cat("an expression is too long: it may be ", kDeepestExpression, " operators deep"));
  thread_local uint32_t made = 0;
  if (op != Op::kConstant && ++made % kNodesBetweenLooks == 0) CheckWorkLimit();
  std::shared_ptr<Node> node =
      std::make_shared<Node>(bounds, op, sizeof...(operands), depth, std::move(detail));
  [[maybe_unused]] Expr* next = node->operands.data();
  ((*next++ = operands), ...);
  return Expr(std::move(node));
}

Expr::Expr(Int value) {
  if (value <= -kUnbounded || value >= kUnbounded) ThrowOverflow(value, BitLength(kUnbounded) - 1);
  // Most constants are small. Each thread has its own, so that none contends for their counts.
  thread_local std::array<std::shared_ptr<const Node>, kKeptConstants> kept;
  std::shared_ptr<const Node>& home =
      value >= -1 && value < kKeptConstants - 1 ? kept[static_cast<size_t>(value + 1)] : node_;
  if (!home) home = Make(Op::kConstant, {value, value}, nullptr).node_;
  node_ = home;
}

Expr Expr::Variable(VariableInfo info) {
  const Bounds bounds = info.bounds;
  if (IsInfinite(bounds.low) || IsInfinite(bounds.high))
    ThrowOverflow("the range of an expression", BitLength(kUnbounded) - 1);
  if (bounds.low > bounds.high) throw std::logic_error("a variable with no values: " + info.name);
  return Make(Op::kVariable, bounds, std::make_shared<const VariableInfo>(std::move(info)));
}

Expr Expr::Index(std::string name, Int extent) {
  return Variable({.name = std::move(name), .bounds = {0, extent - 1}});
}

Expr Expr::Apply(Op op, const Expr& a, const Expr& b) {
  if (a.constant() && b.constant()) return ApplyToNumbers(op, a.bounds().low, b.bounds().low);
  if (a.constant() && Commutes(op)) return Apply(op, b, a);
  if (std::optional<Expr> folded = Fold(op, a, b)) return *folded;
  return Make(op, BoundsOf(op, a.bounds(), b.bounds()), nullptr, a, b);
}

Expr Expr::Apply(Op op, std::span<const Expr> operands) {
  const Expr& first = operands[0];
  if (op == Op::kNot) {
    if (first.constant()) return first.Is(0);
    return first.op() == Op::kNot ? AsCondition(first.operands()[0])
                                  : Make(op, {0, 1}, nullptr, first);
  }
  if (op != Op::kSelect) return Apply(op, first, operands[1]);
  if (first.constant()) return operands[first.Is(0) ? 2 : 1];
  return Make(op, SelectBounds(first, operands[1], operands[2]), nullptr, first, operands[1],
              operands[2]);
}

Expr Expr::Lookup(std::vector<int64_t> table, const Expr& index) {
  if (const std::optional<Int> at = index.constant()) return EntryAt(table, *at);
  const auto [least, most] = std::ranges::minmax(table);
  return Make(Op::kLookup, {least, most},
              std::make_shared<const std::vector<int64_t>>(std::move(table)), index);
}

const VariableInfo& Expr::variable() const {
  return *static_cast<const VariableInfo*>(node_->detail.get());
}
const std::vector<int64_t>& Expr::table() const {
  return *static_cast<const std::vector<int64_t>*>(node_->detail.get());
}

Expr Expr::With(std::span<const Expr> operands) const {
  if (op() != Op::kLookup) return Apply(op(), operands);
  if (const std::optional<Int> at = operands[0].constant()) return EntryAt(table(), *at);
  return Make(Op::kLookup, bounds(), node_->detail, operands[0]);
}

Expr operator+(const Expr& a, const Expr& b) { return Expr::Apply(Op::kAdd, a, b); }
Expr operator-(const Expr& a, const Expr& b) { return a + -b; }
Expr operator-(const Expr& a) { return a * -1; }
Expr operator*(const Expr& a, const Expr& b) { return Expr::Apply(Op::kMul, a, b); }
Expr operator/(const Expr& a, const Expr& b) { return Expr::Apply(Op::kDiv, a, b); }
Expr operator%(const Expr& a, const Expr& b) { return Expr::Apply(Op::kMod, a, b); }
Expr operator^(const Expr& a, const Expr& b) { return Expr::Apply(Op::kXor, a, b); }
Expr operator&(const Expr& a, const Expr& b) { return Expr::Apply(Op::kBitAnd, a, b); }
Expr operator|(const Expr& a, const Expr& b) { return (a ^ b) + (a & b); }
Expr operator<(const Expr& a, const Expr& b) { return Expr::Apply(Op::kLess, a, b); }
Expr operator<=(const Expr& a, const Expr& b) { return !(b < a); }
Expr operator>(const Expr& a, const Expr& b) { return b < a; }
Expr operator>=(const Expr& a, const Expr& b) { return !(a < b); }
Expr Equal(const Expr& a, const Expr& b) { return Expr::Apply(Op::kEqual, a, b); }
Expr operator&&(const Expr& a, const Expr& b) { return Expr::Apply(Op::kAnd, a, b); }
Expr operator||(const Expr& a, const Expr& b) { return Expr::Apply(Op::kOr, a, b); }
Expr operator!(const Expr& a) { return Expr::Apply(Op::kNot, std::span(&a, 1)); }

Expr Select(const Expr& condition, const Expr& if_true, const Expr& if_false) {
  return Expr::Apply(Op::kSelect, std::array{condition, if_true, if_false});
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

int64_t EntryAt(const std::vector<int64_t>& table, Int index) {
  return table[static_cast<size_t>(std::clamp<Int>(index, 0, std::ssize(table) - 1))];
}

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
