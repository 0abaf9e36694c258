// Expressions as Z3 terms over the unbounded integers, so that nothing can wrap.
#pragma once

#include <z3++.h>

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "src/expr/expr.h"

namespace atomcheck {

class Encoder {
 public:
  explicit Encoder(z3::context& context) : context_(context) {}

  z3::expr Integer(const Expr& expr);
  z3::expr Boolean(const Expr& expr);
  z3::expr Number(Int value);
  // That each variable keeps to its bounds and its step.
  z3::expr InBounds(const std::vector<Expr>& variables);

 private:
  z3::expr Encode(const Expr& expr);
  z3::expr Translate(const Expr& expr);
  z3::expr Lookup(const std::vector<int64_t>& table, size_t first, size_t end,
                  const z3::expr& index);
  z3::expr Bitwise(const Expr& expr);

  z3::context& context_;
  std::unordered_map<const void*, std::pair<Expr, z3::expr>> terms_;
  std::unordered_set<std::string> names_;
};

Int ValueOf(const z3::expr& numeral);

}  // namespace atomcheck
