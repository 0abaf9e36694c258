// The plain meaning of an expression: substitution and evaluation at one point.
#pragma once

#include <utility>
#include <vector>

#include "src/expr/expr.h"

namespace atomcheck {

// Variables and what each stands for.
using Substitution = std::vector<std::pair<Expr, Expr>>;

Expr Substitute(const Expr& expr, const Substitution& substitution);
std::vector<Expr> Substitute(const std::vector<Expr>& exprs, const Substitution& substitution);
Substitution Pair(const std::vector<Expr>& variables, const std::vector<Expr>& values);

// Values for variables. A variable that was not set has its least value.
class Assignment {
 public:
  void Set(const Expr& variable, Int value);
  Int operator()(const Expr& expr) const;
  std::vector<Int> operator()(const std::vector<Expr>& exprs) const;
  const Substitution& values() const { return values_; }

 private:
  Substitution values_;
};

// In order of first appearance.
std::vector<Expr> VariablesIn(const std::vector<Expr>& exprs);

bool Contains(const std::vector<Expr>& variables, const Expr& variable);

// Those of `variables` that `exprs` mention, in their own order.
std::vector<Expr> Mentioned(const std::vector<Expr>& variables, const std::vector<Expr>& exprs);

// New variables with the same ranges, for claims about two points.
std::vector<Expr> Twins(const std::vector<Expr>& variables);

// How many points the variables span, one period each; at most kUnbounded.
Int CountPoints(const std::vector<Expr>& variables);

std::vector<Expr> Concat(std::vector<Expr> first, const std::vector<Expr>& second);

}  // namespace atomcheck
