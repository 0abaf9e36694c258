// Polynomials over numbered atoms, in a form where equal polynomials compare equal.
#pragma once

#include <map>
#include <vector>

#include "src/base/integer.h"

namespace atomcheck {

// A sorted product of atoms; the empty product is 1.
using Monomial = std::vector<int>;

// Monomial -> coefficient, never 0.
using Polynomial = std::map<Monomial, Int>;

inline void AddTerm(Polynomial& sum, const Monomial& monomial, Int coefficient) {
  if (coefficient == 0) return;
  const auto term = sum.try_emplace(monomial, 0).first;
  term->second = CheckedAdd(term->second, coefficient);
  if (term->second == 0) sum.erase(term);
}

inline Polynomial ConstantPolynomial(Int value) {
  return value == 0 ? Polynomial{} : Polynomial{{Monomial{}, value}};
}

inline Polynomial AtomPolynomial(int atom) { return {{Monomial{atom}, 1}}; }

// sum + scale * other.
inline Polynomial AddScaled(Polynomial sum, const Polynomial& other, Int scale) {
  for (const auto& [monomial, coefficient] : other) {
    AddTerm(sum, monomial, CheckedMul(coefficient, scale));
  }
  return sum;
}

inline Int ConstantTerm(const Polynomial& polynomial) {
  const auto term = polynomial.find({});
  return term == polynomial.end() ? 0 : term->second;
}

inline bool IsConstant(const Polynomial& polynomial) {
  return polynomial.empty() || polynomial.rbegin()->first.empty();
}

}  // namespace atomcheck
