// Expressions as Z3 terms. Neither encoding can wrap.
#pragma once

#include <z3++.h>

#include <algorithm>
#include <memory>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "src/expr/evaluate.h"
#include "src/expr/expr.h"

namespace atomcheck {

// Conditions, tables and variables, which are the same whatever the sort of a number.
class Encoder {
 public:
  explicit Encoder(z3::context& context) : context_(context) {}
  Encoder(const Encoder&) = delete;
  Encoder& operator=(const Encoder&) = delete;
  virtual ~Encoder() = default;

  z3::expr Boolean(const Expr& expr);
  z3::expr Number(const Expr& expr);
  // The condition with numerals for these variables, and every operator left for Z3 to apply.
  z3::expr BooleanAt(const Expr& condition, const Assignment& values);

  // That each variable keeps to its bounds and its step.
  z3::expr InBounds(const std::vector<Expr>& variables);
  virtual Int ValueIn(const z3::model& model, const Expr& variable) = 0;

 protected:
  z3::context& context() const { return context_; }
  static Int ValueOf(const z3::expr& numeral);

 private:
  virtual z3::expr Constant(Int value) = 0;
  virtual z3::expr Variable(const std::string& name, const Bounds& bounds) = 0;
  // An arithmetic operator or a comparison. A divisor is at least 1.
  virtual z3::expr Binary(const Expr& expr, const z3::expr& a, const z3::expr& b) = 0;
  virtual z3::expr Choice(const z3::expr& condition, const z3::expr& if_true,
                          const z3::expr& if_false) = 0;

  z3::expr Encode(const Expr& expr);
  z3::expr Translate(const Expr& expr);
  z3::expr Lookup(const Expr& lookup, size_t first, size_t end);

  z3::context& context_;
  std::unordered_map<const void*, std::pair<Expr, z3::expr>> terms_;
  std::unordered_set<std::string> names_;
};

// The width of a two's complement number that holds every value within the bounds.
inline unsigned SignedBits(const Bounds& bounds) {
  return BitLength(std::max({-bounds.low - 1, bounds.high, Int{0}})) + 1;
}

// Over the unbounded integers: best for sums of digits, and the only choice for products of
// symbols.
std::unique_ptr<Encoder> IntegerEncoder(z3::context& context);

// Each term is as wide as its bounds need. Best where division or a table is left after digits.
std::unique_ptr<Encoder> BitVectorEncoder(z3::context& context);
bool SuitsBitVectors(const Expr& condition);

}  // namespace atomcheck
