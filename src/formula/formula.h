// Integers that depend on sizes, in a normal form: a polynomial over atoms.
//
// An Expr keeps the shape in which it was written. A Formula forgets it, so two ways of computing
// one address compare equal, and whether a value repeats after six turns of a loop is a
// subtraction. A condition is a Formula whose value is 0 or 1, and a choice is `c * a + (1 - c) *
// b`.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "src/expr/expr.h"
#include "src/expr/polynomial.h"

namespace atomcheck {

using AtomId = int;
struct FormulaAtom;
struct FormulaNode;
class Algebra;

// An operation whose result has no Formula, such as the XOR of two sizes.
struct NoFormula {};

class Formula {
 public:
  Formula() = default;
  Formula(Int value) : offset_(value) {}  // NOLINT(google-explicit-constructor): as for Expr.
  template <std::integral T>
  Formula(T value) : offset_(value) {}  // NOLINT(google-explicit-constructor)
  Formula(const FormulaNode* node, Int offset) : offset_(offset), node_(node) {}

  std::optional<Int> constant() const { return node_ ? std::nullopt : std::optional(offset_); }
  bool Is(Int value) const { return !node_ && offset_ == value; }
  // Threads mostly differ in the offset alone.
  Int offset() const { return offset_; }
  Formula varying() const { return {node_, 0}; }
  const FormulaNode* node() const { return node_; }

  // These three leave out the offset. `atoms` are those of the terms, and `all_atoms` are also
  // those within them.
  const Polynomial& terms() const;
  const std::vector<AtomId>& atoms() const;
  const std::vector<AtomId>& all_atoms() const;
  bool Mentions(AtomId atom) const { return std::ranges::binary_search(all_atoms(), atom); }
  // It must have an atom.
  Algebra& algebra() const;
  // If it is just one.
  std::optional<AtomId> atom() const;
  Bounds bounds() const;

  bool operator==(const Formula&) const = default;
  // For sorting, since `<` gives a Formula. The order is the same in every run.
  using Key = std::pair<size_t, Int>;
  Key key() const;

 private:
  Int offset_ = 0;
  const FormulaNode* node_ = nullptr;
};

struct ByKey {
  bool operator()(const Formula& a, const Formula& b) const { return a.key() < b.key(); }
};
using FormulaSet = std::set<Formula, ByKey>;

struct FormulaAtom {
  enum class Kind : uint8_t {
    kVariable,
    kFlag,      // A variable that is a condition.
    kQuotient,  // `first` over `second`, rounded down.
    kLess,      // `first`, whose coefficients have no common factor, below the number `second`.
    kNamed,     // Just `first`, whose conditions and terms it hides. Its bounds may be tighter.
    kEntry,     // What lies `first` bytes into the table whose address is `second`.
  };

  Kind kind = Kind::kVariable;
  Formula first, second;
  Bounds bounds;
  std::string name;

  bool is_condition() const { return kind == Kind::kFlag || kind == Kind::kLess; }
  bool is_variable() const { return kind == Kind::kVariable || kind == Kind::kFlag; }
};

struct FormulaNode {
  Algebra* algebra = nullptr;
  size_t number = 0;
  Polynomial terms;
  std::vector<AtomId> atoms, all_atoms;
  mutable std::optional<Bounds> bounds;
};

// It owns the atoms and the polynomials, each of which it keeps once.
class Algebra {
 public:
  Algebra() = default;
  Algebra(const Algebra&) = delete;
  Algebra& operator=(const Algebra&) = delete;

  // Each call makes one that differs from every other.
  AtomId NewVariable(std::string name, const Bounds& bounds);
  AtomId NewFlag();
  // Later atoms have greater numbers.
  AtomId next_atom() const { return static_cast<AtomId>(atoms_.size()); }
  const FormulaAtom& operator[](AtomId atom) const { return atoms_[atom]; }

  Formula Of(AtomId atom) { return Of(AtomPolynomial(atom)); }
  Formula Of(const Monomial& monomial, Int coefficient);
  Formula Of(Polynomial polynomial);
  // The caller has brought the operands to their normal form.
  Formula Of(FormulaAtom::Kind kind, const Formula& first, const Formula& second,
             const Bounds& bounds);

 private:
  std::deque<FormulaAtom> atoms_;
  std::map<std::tuple<FormulaAtom::Kind, Formula::Key, Formula::Key>, AtomId> numbers_;
  std::map<Polynomial, FormulaNode> nodes_;
};

Formula operator+(const Formula& a, const Formula& b);
Formula operator-(const Formula& a, const Formula& b);
Formula operator-(const Formula& a);
Formula operator*(const Formula& a, const Formula& b);

// The greatest common divisor of the terms' coefficients, or 0 if there are no terms.
Int ContentOf(const Formula& formula);
// The terms over `divisor`, which divides their content.
Formula TermsOver(const Formula& formula, Int divisor);

// `quotient * divisor + remainder` is the dividend. The quotient has the terms that the divisor's
// leading term divides, and if the divisor is a number, as much of the offset as it can take.
struct TermDivision {
  Formula quotient, remainder;
};
TermDivision DivideTerms(const Formula& dividend, const Formula& divisor);

// `slope * atom + rest`, where neither mentions the atom.
struct LinearIn {
  Formula slope, rest;
};
std::optional<LinearIn> AsLinearIn(const Formula& formula, AtomId atom);

}  // namespace atomcheck
