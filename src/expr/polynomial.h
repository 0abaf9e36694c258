// Polynomials over numbered atoms, in a form where equal polynomials compare equal.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "src/base/integer.h"

namespace atomcheck {

// A sorted product of atoms; the empty product is 1.
class Monomial {
 public:
  static constexpr size_t kHighestDegree = 8;

  Monomial() { atoms_.fill(kNone); }
  explicit Monomial(int atom) : Monomial() { atoms_[0] = atom; }

  const int* begin() const { return atoms_.data(); }
  const int* end() const { return begin() + size(); }
  size_t size() const { return std::ranges::find(atoms_, kNone) - atoms_.begin(); }
  bool empty() const { return atoms_[0] == kNone; }

  // Their degrees must add up to no more than the highest.
  Monomial operator*(const Monomial& other) const {
    Monomial product;
    std::ranges::merge(*this, other, product.atoms_.begin());
    return product;
  }

  auto operator<=>(const Monomial&) const = default;

 private:
  static constexpr int kNone = -1;
  std::array<int, kHighestDegree> atoms_;
};

struct Term {
  Monomial monomial;
  Int coefficient;  // Never 0.
  auto operator<=>(const Term&) const = default;
};

// In order of monomial.
using Polynomial = std::vector<Term>;

inline void AddTerm(Polynomial& sum, const Monomial& monomial, Int coefficient) {
  if (coefficient == 0) return;
  if (sum.empty()) sum.reserve(8);
  if (sum.empty() || sum.back().monomial < monomial) return sum.push_back({monomial, coefficient});
  const auto term = std::ranges::lower_bound(sum, monomial, {}, &Term::monomial);
  if (term->monomial != monomial)
    return static_cast<void>(sum.insert(term, {monomial, coefficient}));
  term->coefficient = CheckedAdd(term->coefficient, coefficient);
  if (term->coefficient == 0) sum.erase(term);
}

inline Polynomial ConstantPolynomial(Int value) {
  return value == 0 ? Polynomial{} : Polynomial{{Monomial(), value}};
}

inline Polynomial AtomPolynomial(int atom) { return {{Monomial(atom), 1}}; }

// sum + scale * other.
inline Polynomial AddScaled(Polynomial sum, const Polynomial& other, Int scale) {
  if (sum.capacity() < sum.size() + other.size()) sum.reserve(sum.size() + 2 * other.size());
  for (const auto& [monomial, coefficient] : other)
    AddTerm(sum, monomial, CheckedMul(coefficient, scale));
  return sum;
}

inline Int ConstantTerm(const Polynomial& polynomial) {
  return !polynomial.empty() && polynomial.front().monomial.empty() ? polynomial.front().coefficient
                                                                    : 0;
}

inline bool IsConstant(const Polynomial& polynomial) {
  return polynomial.empty() || polynomial.back().monomial.empty();
}

}  // namespace atomcheck
