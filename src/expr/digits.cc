#include "src/expr/digits.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <tuple>
#include <unordered_map>

#include "src/base/text.h"
#include "src/expr/node_table.h"
#include "src/expr/polynomial.h"

namespace atomcheck {
namespace {

// A product with a digit of at most this extent is written bit by bit, which keeps it linear.
constexpr Int kSmallExtent = 4096;
constexpr size_t kMostProductTerms = 1024;

// A digit, or a subexpression that does not come apart.
struct Atom {
  Expr expr;
  bool is_digit = false;
  // Its variable's own bounds limit the top digit, so any radix may split it.
  bool is_top = false;
  Polynomial parts;         // Of a digit that has been split.
  std::vector<int> parity;  // Of an atom that is the XOR of one-bit atoms.
};

struct Division {
  Polynomial quotient;
  Polynomial remainder;
};

bool IsBit(const Bounds& bounds) { return bounds.low >= 0 && bounds.high <= 1; }

bool IsLinear(const Polynomial& polynomial) {
  return std::ranges::all_of(polynomial,
                             [](const auto& term) { return term.monomial.size() <= 1; });
}

class Refinement {
 public:
  // Repeats `pass` until it splits nothing, so that all its results use the final digits.
  template <typename Pass>
  auto Settle(Pass pass) {
    while (true) {
      split_ = false;
      polynomials_.Clear();
      conditions_.Clear();
      opaque_.clear();
      parities_.clear();
      auto result = pass();
      if (!split_) return result;
    }
  }

  Expr Rewrite(const Expr& expr) { return IsCondition(expr) ? Condition(expr) : Build(Of(expr)); }

  Polynomial Of(const Expr& expr) {
    if (const std::optional<Int> value = expr.constant()) return ConstantPolynomial(*value);
    if (const Polynomial* known = polynomials_.Find(expr.id())) return Expand(*known);
    return polynomials_.Set(expr.id(), Expand(Translate(expr)));
  }

  const Atom& atom(int number) const { return atoms_[number]; }

 private:
  static bool IsCondition(const Expr& expr) {
    return expr.op() >= Op::kLess && expr.op() <= Op::kNot;
  }

  int NewAtom(Atom atom) {
    atoms_.push_back(std::move(atom));
    return static_cast<int>(atoms_.size()) - 1;
  }

  Polynomial NewDigit(Int extent, bool is_top) {
    if (extent == 1) return {};
    return AtomPolynomial(NewAtom({Expr::Index(Cat('d', atoms_.size()), extent), true, is_top}));
  }

  Polynomial OfVariable(const Expr& variable) {
    const auto [root, is_new] = roots_.try_emplace(variable.id());
    if (is_new) {
      const VariableInfo& info = variable.variable();
      // Counting from 0 where possible keeps remainders free of an offset.
      const Int origin = std::min<Int>(info.bounds.low, 0);
      root->second =
          AddScaled(ConstantPolynomial(origin),
                    NewDigit((info.bounds.high - origin) / info.step + 1, true), info.step);
    }
    return root->second;
  }

  bool TrySplit(int digit, Int radix) {
    const Atom& atom = atoms_[digit];
    const Int extent = atom.expr.bounds().high + 1;
    const bool is_top = atom.is_top;
    if (!atom.is_digit || !atom.parts.empty() || extent <= radix) return false;
    // An uneven split loosens the bounds, which only a wide variable can afford.
    if (!is_top || extent <= kSmallExtent) radix = Gcd(extent, radix);
    if (radix == 1) return false;
    const Polynomial low = NewDigit(radix, false);
    const Polynomial parts = AddScaled(low, NewDigit(CeilDiv(extent, radix), is_top), radix);
    atoms_[digit].parts = parts;
    return split_ = true;
  }

  // Replaces digits that have been split by their parts.
  Polynomial Expand(Polynomial polynomial) {
    const auto is_split = [&](int a) { return !atoms_[a].parts.empty(); };
    const auto is_stale = [&](const auto& term) {
      return std::ranges::any_of(term.monomial, is_split);
    };
    if (std::ranges::none_of(polynomial, is_stale)) return polynomial;
    Polynomial sum;
    for (const auto& [monomial, coefficient] : polynomial) {
      if (std::ranges::none_of(monomial, is_split)) {
        AddTerm(sum, monomial, coefficient);
        continue;
      }
      Polynomial product = ConstantPolynomial(1);
      for (const int a : monomial) {
        product = Multiply(product, is_split(a) ? Expand(atoms_[a].parts) : AtomPolynomial(a));
      }
      sum = AddScaled(std::move(sum), product, coefficient);
    }
    return sum;
  }

  Polynomial Multiply(const Polynomial& a, const Polynomial& b) {
    const auto degree = [](const Polynomial& p) {
      size_t most = 0;
      for (const auto& [monomial, coefficient] : p) most = std::max(most, monomial.size());
      return most;
    };

    if (a.size() * b.size() > kMostProductTerms ||
        degree(a) + degree(b) > Monomial::kHighestDegree) {
      return Opaque(Op::kMul, {Build(a), Build(b)});
    }
    Polynomial product;
    for (const auto& [left, left_coefficient] : a) {
      for (const auto& [right, right_coefficient] : b) {
        AddTerm(product, left * right, CheckedMul(left_coefficient, right_coefficient));
      }
    }
    return product;
  }

  Bounds BoundsOf(const Polynomial& polynomial) const {
    Bounds sum;
    for (const auto& [monomial, coefficient] : polynomial) {
      Bounds product{1, 1};
      for (const int a : monomial) product = MulBounds(product, atoms_[a].expr.bounds());
      sum = AddBounds(sum, MulBounds(product, {coefficient, coefficient}));
    }
    return sum;
  }

  void SplitSmallFactor(const Monomial& monomial) {
    if (monomial.size() < 2) return;
    std::vector<int> wide;
    std::ranges::copy_if(monomial, std::back_inserter(wide),
                         [&](int a) { return !IsBit(atoms_[a].expr.bounds()); });
    if (wide.size() < 2) return;
    const int smallest =
        std::ranges::min(wide, {}, [&](int a) { return atoms_[a].expr.bounds().high; });
    if (atoms_[smallest].expr.bounds().high < kSmallExtent) TrySplit(smallest, 2);
  }

  // Equal polynomials give the same node, which lets opaque atoms be matched by identity.
  Expr Build(const Polynomial& polynomial) {
    if (const auto found = built_.find(polynomial); found != built_.end()) return found->second;
    Expr sum = 0;
    for (const auto& [monomial, coefficient] : polynomial) {
      SplitSmallFactor(monomial);
      Expr term = coefficient;
      for (const int a : monomial) {
        if (!IsBit(atoms_[a].expr.bounds())) term = term * atoms_[a].expr;
      }
      for (const int a : monomial) {
        const Expr& factor = atoms_[a].expr;
        if (!IsBit(factor.bounds())) continue;
        term = term.constant() ? term * factor : Select(factor, term, 0);
      }
      sum = sum + term;
    }
    return built_.emplace(polynomial, sum).first->second;
  }

  Expr Shared(Op op, const std::vector<Expr>& operands) {
    std::array<const void*, 3> ids{};
    std::ranges::transform(operands, ids.begin(), &Expr::id);
    const auto [entry, is_new] = shared_.try_emplace({op, ids});
    // The operands are kept so that their addresses are not used again.
    if (is_new) entry->second = {Expr::Apply(op, operands), operands};
    return entry->second.first;
  }

  Polynomial Opaque(const Expr& expr) {
    if (expr.bounds().low == expr.bounds().high) return ConstantPolynomial(expr.bounds().low);
    const auto [entry, is_new] = opaque_.try_emplace(expr.id());
    if (is_new) entry->second = NewAtom({expr});
    return AtomPolynomial(entry->second);
  }

  Polynomial Opaque(Op op, const std::vector<Expr>& operands) {
    return Opaque(Shared(op, operands));
  }

  // polynomial = divisor * quotient + remainder, with each term's multiples of the divisor moved to
  // the quotient. The remainder may still be out of range.
  static Division Separate(const Polynomial& polynomial, Int divisor) {
    Division parts;
    for (const auto& [monomial, coefficient] : polynomial) {
      const Int whole = monomial.empty() ? FloorDiv(coefficient, divisor) : coefficient / divisor;
      AddTerm(parts.quotient, monomial, whole);
      AddTerm(parts.remainder, monomial, coefficient - whole * divisor);
    }
    return parts;
  }

  Polynomial RefineFor(Polynomial polynomial, Int divisor) {
    for (bool again = true; again;) {
      polynomial = Expand(std::move(polynomial));
      again = false;
      for (const auto& [monomial, coefficient] : polynomial) {
        const Int radix = divisor / Gcd(coefficient, divisor);
        for (const int a : monomial) again |= TrySplit(a, radix);
      }
    }
    return polynomial;
  }

  std::optional<Division> DivideExactly(const Polynomial& polynomial, Int divisor) const {
    Division parts = Separate(polynomial, divisor);
    const Bounds rest = BoundsOf(parts.remainder);
    const Int carry = FloorDiv(rest.low, divisor);
    if (carry != FloorDiv(rest.high, divisor)) return std::nullopt;
    AddTerm(parts.quotient, {}, carry);
    AddTerm(parts.remainder, {}, -carry * divisor);
    return parts;
  }

  Division Divide(const Polynomial& unrefined, Int divisor) {
    const Polynomial polynomial = RefineFor(unrefined, divisor);
    if (std::optional<Division> exact = DivideExactly(polynomial, divisor)) return *exact;
    const Division parts = Separate(polynomial, divisor);
    // Low digits that cannot carry stay outside the opaque part.
    Int unit = 1;
    Division by_unit{parts.remainder, {}};
    for (const auto& [monomial, coefficient] : parts.remainder) {
      const Int candidate = Gcd(coefficient, divisor);
      if (candidate <= unit) continue;
      if (std::optional<Division> exact = DivideExactly(parts.remainder, candidate)) {
        unit = candidate;
        by_unit = *exact;
      }
    }
    const std::vector<Expr> operands = {Build(by_unit.quotient),
                                        Build(ConstantPolynomial(divisor / unit))};
    return {AddScaled(parts.quotient, Opaque(Op::kDiv, operands), 1),
            AddScaled(by_unit.remainder, Opaque(Op::kMod, operands), unit)};
  }

  // A one-bit polynomial as a set of atoms to XOR, and whether to flip the result.
  std::pair<std::vector<int>, bool> AsParity(const Polynomial& bit) {
    const bool flip = ConstantTerm(bit) == 1;
    if (IsConstant(bit)) return {{}, flip};
    const Polynomial plain = flip ? AddScaled(ConstantPolynomial(1), bit, -1) : bit;
    const int first = *plain.front().monomial.begin();
    if (plain != AtomPolynomial(first)) {
      const Polynomial wrapped = Opaque(Op::kEqual, {Build(bit), Build(ConstantPolynomial(1))});
      return {{wrapped.front().monomial.begin(), wrapped.front().monomial.end()}, false};
    }
    const std::vector<int>& parity = atoms_[first].parity;
    return {parity.empty() ? std::vector{first} : parity, flip};
  }

  Polynomial XorBits(const Polynomial& a, const Polynomial& b) {
    const auto [left, flip_left] = AsParity(a);
    const auto [right, flip_right] = AsParity(b);
    std::vector<int> parity;
    std::ranges::set_symmetric_difference(left, right, std::back_inserter(parity));
    Polynomial result;
    if (parity.size() == 1) result = AtomPolynomial(parity[0]);
    if (parity.size() > 1) {
      const auto [entry, is_new] = parities_.try_emplace(parity);
      if (is_new) {
        Expr odd = atoms_[parity[0]].expr;
        for (size_t i = 1; i < parity.size(); ++i) odd = !Equal(odd, atoms_[parity[i]].expr);
        entry->second = NewAtom({.expr = odd, .parity = parity});
      }
      result = AtomPolynomial(entry->second);
    }
    return flip_left == flip_right ? result : AddScaled(ConstantPolynomial(1), result, -1);
  }

  Polynomial BitOf(const Polynomial& polynomial, int position) {
    return Divide(Divide(polynomial, Int{1} << position).quotient, 2).remainder;
  }

  // Only the bits that the narrower operand can set are taken apart.
  Polynomial Bitwise(Op op, Polynomial wide, Polynomial narrow) {
    const auto width = [&](const Polynomial& p) {
      const Bounds bounds = BoundsOf(p);
      return BitLength(std::max(Abs(bounds.low), Abs(bounds.high)));
    };
    if (width(wide) < width(narrow)) std::swap(wide, narrow);
    const int bits = width(narrow);
    if (bits >= BitLength(kUnbounded) - 1)
      ThrowOverflow("an operand of a bitwise operator", BitLength(kUnbounded) - 2);
    Polynomial result = op == Op::kXor ? wide : Polynomial{};
    for (int position = 0; position < bits; ++position) {
      const Polynomial b = BitOf(narrow, position);
      if (b.empty()) continue;
      const Polynomial a = BitOf(wide, position);
      const Polynomial change = op == Op::kXor ? AddScaled(XorBits(a, b), a, -1) : Multiply(a, b);
      result = AddScaled(std::move(result), change, Int{1} << position);
    }
    if (BoundsOf(narrow).low >= 0) return result;
    // Above those bits, a negative operand is all ones and `sign` is -1.
    const Int weight = Int{1} << bits;
    const Polynomial sign = Divide(narrow, weight).quotient;
    const Polynomial high = Divide(wide, weight).quotient;
    return op == Op::kXor
               ? AddScaled(result, Multiply(sign, AddScaled(ConstantPolynomial(1), high, 2)),
                           weight)
               : AddScaled(result, Multiply(sign, high), -weight);
  }

  Polynomial Translate(const Expr& expr) {
    if (expr.op() == Op::kVariable) return OfVariable(expr);
    if (IsCondition(expr)) return Opaque(Condition(expr));
    const std::span<const Expr> operands = expr.operands();
    if (expr.op() == Op::kLookup) return Opaque(expr.With(std::array{Rewrite(operands[0])}));
    if (expr.op() == Op::kSelect) {
      const Expr condition = Condition(operands[0]);
      if (const std::optional<bool> known = Decided(condition)) return Of(operands[*known ? 1 : 2]);
      return Opaque(Op::kSelect, {condition, Rewrite(operands[1]), Rewrite(operands[2])});
    }
    const Polynomial a = Of(operands[0]);
    const Polynomial b = Of(operands[1]);
    if (expr.op() == Op::kAdd) return AddScaled(a, b, 1);
    if (expr.op() == Op::kMul) return Multiply(a, b);
    if (expr.op() == Op::kXor || expr.op() == Op::kBitAnd) return Bitwise(expr.op(), a, b);
    if (!IsConstant(b)) return Opaque(expr.op(), {Build(a), Build(b)});
    const Division parts = Divide(a, std::max<Int>(ConstantTerm(b), 1));
    return expr.op() == Op::kDiv ? parts.quotient : parts.remainder;
  }

  static std::optional<bool> Decided(const Expr& condition) {
    if (condition.constant()) return !condition.Is(0);
    if (condition.op() != Op::kLess) return std::nullopt;
    const Bounds& a = condition.operands()[0].bounds();
    const Bounds& b = condition.operands()[1].bounds();
    if (a.high < b.low) return true;
    if (a.low >= b.high) return false;
    return std::nullopt;
  }

  // A remainder under test is left for the solver to work out, unless it holds a product.
  Expr Compared(const Expr& expr) {
    if (expr.op() != Op::kMod || expr.operands()[1].constant().value_or(0) < 1) {
      return Rewrite(expr);
    }
    const Int divisor = expr.operands()[1].bounds().low;
    Polynomial dividend = RefineFor(Of(expr.operands()[0]), divisor);
    if (!IsLinear(dividend)) dividend = Separate(dividend, divisor).remainder;
    return Shared(Op::kMod, {Build(dividend), Build(ConstantPolynomial(divisor))});
  }

  // Two addresses in one tensor share a wide base, which bit-vectors would have to add twice.
  std::vector<Expr> WithoutCommonTerms(const Expr& left, const Expr& right) {
    const Polynomial a = Of(left);
    const Polynomial b = Of(right);
    const auto without = [&](const Polynomial& kept, const Polynomial& other) {
      Polynomial rest;
      std::ranges::set_difference(kept, other, std::back_inserter(rest));
      return a == b ? kept : rest;
    };
    return {Build(without(a, b)), Build(without(b, a))};
  }

  Expr Condition(const Expr& expr) {
    if (!IsCondition(expr)) return Rewrite(expr);
    if (const Expr* known = conditions_.Find(expr.id())) return *known;
    const bool tests_remainder = expr.op() == Op::kEqual && expr.operands()[1].constant();
    std::vector<Expr> operands;
    if (!tests_remainder && (expr.op() == Op::kEqual || expr.op() == Op::kLess)) {
      operands = WithoutCommonTerms(expr.operands()[0], expr.operands()[1]);
    } else {
      for (const Expr& operand : expr.operands()) {
        operands.push_back(tests_remainder ? Compared(operand) : Rewrite(operand));
      }
    }
    return conditions_.Set(expr.id(), Shared(expr.op(), operands));
  }

  std::vector<Atom> atoms_;
  std::unordered_map<const void*, Polynomial> roots_;
  std::map<Polynomial, Expr> built_;
  std::map<std::pair<Op, std::array<const void*, 3>>, std::pair<Expr, std::vector<Expr>>> shared_;
  // These last one pass.
  bool split_ = false;
  NodeTable<Polynomial> polynomials_;
  NodeTable<Expr> conditions_;
  std::unordered_map<const void*, int> opaque_;
  std::map<std::vector<int>, int> parities_;
};

}  // namespace

DigitForm ToDigits(const std::vector<Expr>& exprs) {
  const std::vector<Expr> variables = VariablesIn(exprs);
  Refinement refinement;
  return refinement.Settle([&] {
    DigitForm form{.domain = true};
    for (const Expr& expr : exprs) form.exprs.push_back(refinement.Rewrite(expr));
    for (const Expr& variable : variables) {
      const Expr value = refinement.Rewrite(variable);
      const Bounds& bounds = variable.bounds();
      if (value.bounds().low < bounds.low) form.domain = form.domain && value >= bounds.low;
      if (value.bounds().high > bounds.high) form.domain = form.domain && value <= bounds.high;
      form.variables.emplace_back(variable, value);
    }
    return form;
  });
}

std::vector<Expr> GuessInverse(const std::vector<Expr>& variables, const std::vector<Expr>& images,
                               const std::vector<Expr>& targets) {
  Refinement refinement;
  const std::vector<Expr> all = Concat(variables, images);
  const std::vector<Polynomial> polynomials = refinement.Settle([&] {
    std::vector<Polynomial> results;
    results.reserve(all.size());
    for (const Expr& expr : all) results.push_back(refinement.Of(expr));
    return results;
  });
  std::map<Monomial, Expr> digits;
  for (size_t i = 0; i < variables.size(); ++i) {
    for (const auto& [monomial, weight] : polynomials[i]) {
      if (!monomial.empty()) digits.emplace(monomial, 0);
    }
  }
  Substitution origin;
  for (const Expr& variable : variables) origin.emplace_back(variable, 0);
  for (size_t i = 0; i < images.size(); ++i) {
    std::vector<std::pair<Int, Monomial>> weights;
    for (const auto& [monomial, weight] : polynomials[variables.size() + i]) {
      if (weight > 0 && digits.contains(monomial)) weights.emplace_back(weight, monomial);
    }
    std::ranges::sort(weights, std::greater{});
    Expr rest = targets[i] - Substitute(images[i], origin);
    for (const auto& [weight, digit] : weights) {
      digits.at(digit) = rest / weight;
      rest = rest % weight;
    }
  }
  std::vector<Expr> inverse(variables.size());
  for (size_t i = 0; i < variables.size(); ++i) {
    for (const auto& [monomial, weight] : polynomials[i]) {
      inverse[i] = inverse[i] + (monomial.empty() ? Expr(1) : digits.at(monomial)) * weight;
    }
  }
  return inverse;
}

}  // namespace atomcheck
