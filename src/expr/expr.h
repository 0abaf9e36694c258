// The one integer expression type: addresses, guards and conditions are all made of it.
//
// Values are mathematical integers; a condition is 1 or 0. Division rounds down and a remainder is
// never negative. Every expression knows bounds on its value: with lane in [0, 31], `lane / 4 * 16`
// is in [0, 112].
#pragma once

#include <array>
#include <concepts>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "src/base/integer.h"

namespace atomcheck {

enum class Op : uint8_t {
  kConstant,
  kVariable,
  kAdd,
  kMul,
  kDiv,
  kMod,
  kXor,
  kBitAnd,
  kLess,
  kEqual,
  kAnd,
  kOr,
  kNot,
  kSelect,
  kLookup,
};

// Inclusive. A bound of kUnbounded, or of its negative, stands for infinity.
struct Bounds {
  Int low = 0;
  Int high = 0;
};
inline constexpr Int kUnbounded = Int{1} << 124;

struct VariableInfo {
  std::string name;
  Bounds bounds;  // Multiples of `step`.
  Int step = 1;
  // If not 0, nothing said about the variable changes when this is added to it.
  Int period = 0;
};

class Expr {
 public:
  Expr() : Expr(Int{0}) {}
  Expr(Int value);  // NOLINT(google-explicit-constructor): formulas read as arithmetic.
  template <std::integral T>
  Expr(T value) : Expr(static_cast<Int>(value)) {}  // NOLINT(google-explicit-constructor)

  // Each call makes a variable distinct from every other, whatever its name.
  static Expr Variable(VariableInfo info);
  // A variable in [0, extent).
  static Expr Index(std::string name, Int extent);
  // Applies an operator other than kLookup, folding what is constant.
  static Expr Apply(Op op, const Expr& a, const Expr& b);
  static Expr Apply(Op op, std::span<const Expr> operands);
  // table[index]. An index beyond either end takes the nearest entry.
  static Expr Lookup(std::vector<int64_t> table, const Expr& index);

  Op op() const;
  const Bounds& bounds() const;
  std::span<const Expr> operands() const;
  const VariableInfo& variable() const;
  const std::vector<int64_t>& table() const;

  std::optional<Int> constant() const;
  bool Is(Int value) const { return constant() == value; }
  // The same operator on other operands.
  Expr With(std::span<const Expr> operands) const;
  // Identity, for tables of nodes already visited.
  const void* id() const { return node_.get(); }

 private:
  struct Node;
  explicit Expr(std::shared_ptr<const Node> node) : node_(std::move(node)) {}
  template <typename... Operands>
  static Expr Make(Op op, const Bounds& bounds, std::shared_ptr<const void> detail,
                   const Operands&... operands);

  std::shared_ptr<const Node> node_;
};

struct Expr::Node {
  Bounds bounds;
  Op op;
  uint8_t operand_count = 0;
  int depth = 0;
  std::shared_ptr<const void> detail;  // A variable's VariableInfo, or a table.
  std::array<Expr, 3> operands{Expr(nullptr), Expr(nullptr), Expr(nullptr)};
};

inline Op Expr::op() const { return node_->op; }
inline const Bounds& Expr::bounds() const { return node_->bounds; }
inline std::span<const Expr> Expr::operands() const {
  return {node_->operands.data(), node_->operand_count};
}
inline std::optional<Int> Expr::constant() const {
  return op() == Op::kConstant ? std::optional(bounds().low) : std::nullopt;
}

Expr operator+(const Expr& a, const Expr& b);
Expr operator-(const Expr& a, const Expr& b);
Expr operator-(const Expr& a);
Expr operator*(const Expr& a, const Expr& b);
// A divisor must be positive wherever the result matters.
Expr operator/(const Expr& a, const Expr& b);
Expr operator%(const Expr& a, const Expr& b);
Expr operator^(const Expr& a, const Expr& b);
Expr operator&(const Expr& a, const Expr& b);
Expr operator|(const Expr& a, const Expr& b);

Expr operator<(const Expr& a, const Expr& b);
Expr operator<=(const Expr& a, const Expr& b);
Expr operator>(const Expr& a, const Expr& b);
Expr operator>=(const Expr& a, const Expr& b);
Expr Equal(const Expr& a, const Expr& b);
Expr operator&&(const Expr& a, const Expr& b);
Expr operator||(const Expr& a, const Expr& b);
Expr operator!(const Expr& a);
Expr Select(const Expr& condition, const Expr& if_true, const Expr& if_false);

Expr Min(const Expr& a, const Expr& b);
Expr Max(const Expr& a, const Expr& b);
Expr IsMultiple(const Expr& value, const Expr& divisor);
// 0 <= value < extent.
Expr IsBelow(const Expr& value, const Expr& extent);
Expr AllEqual(const std::vector<Expr>& a, const std::vector<Expr>& b);
Expr AllBelow(const std::vector<Expr>& values, const std::vector<Expr>& extents);

// One past the largest value of an index.
int64_t ExtentOf(const Expr& index);

// An operator of one or two operands, on numbers. Throws on overflow.
Int ApplyToNumbers(Op op, Int a, Int b);
int64_t EntryAt(const std::vector<int64_t>& table, Int index);

// Interval arithmetic, saturating at kUnbounded.
Bounds AddBounds(const Bounds& a, const Bounds& b);
Bounds MulBounds(const Bounds& a, const Bounds& b);

}  // namespace atomcheck
