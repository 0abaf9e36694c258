// Tells which blocks of a grid do the same thing, but for where their tiles start.
//
// `128 * block + row` is `128 * block` plus something that all blocks share. `128 * block + row <
// 1000` differs between blocks only through the key clamp(128 * block, 872, 1001), which takes two
// values.
#pragma once

#include <unordered_map>
#include <vector>

#include "src/expr/expr.h"

namespace atomcheck {

class Separation {
 public:
  explicit Separation(std::vector<Expr> outer_variables)
      : outer_variables_(std::move(outer_variables)) {}

  // An expression of the outer variables alone. What is left of `expr` without it depends on them
  // only through the keys.
  Expr OuterPart(const Expr& expr) { return Split(expr).outer; }

  // Makes all of `expr` depend on the outer variables only through the keys.
  void Determine(const Expr& expr) { AddKey(OuterPart(expr)); }

  const std::vector<Expr>& keys() const { return keys_; }

 private:
  struct Parts {
    Expr outer;
    Bounds inner;
    bool has_outer = false, has_inner = false;  // Variables.
  };

  Parts Split(const Expr& expr);
  Parts SplitMixed(const Expr& expr, const Parts& a, const Parts& b);
  void AddKey(const Expr& key);

  std::vector<Expr> outer_variables_;
  std::vector<Expr> keys_;
  std::unordered_map<const void*, std::pair<Expr, Parts>> known_;
};

}  // namespace atomcheck
