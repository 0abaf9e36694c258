#include "src/formula/formula.h"

#include <algorithm>

#include "src/formula/conditions.h"

namespace atomcheck {
namespace {

// Sizes and addresses have a handful. Whatever has more is a hash, or the like.
constexpr size_t kMostTerms = 256, kMostAtoms = 48;
// These take about a gigabyte.
constexpr size_t kMostPolynomials = 1 << 21;

const FormulaNode& NodeOrNone(const FormulaNode* node) {
  static const FormulaNode kNone;
  return node ? *node : kNone;
}

void SortOnce(std::vector<AtomId>& atoms) {
  std::ranges::sort(atoms);
  atoms.erase(std::ranges::unique(atoms).begin(), atoms.end());
}

Formula Scaled(const Formula& formula, Int factor) {
  if (factor == 1) return formula;
  const Int offset = CheckedMul(formula.offset(), factor);
  if (formula.constant() || factor == 0) return offset;
  return formula.algebra().Of(AddScaled({}, formula.terms(), factor)) + offset;
}

// A condition times itself is itself, and of `p < 5` and `p < 7` the first is enough.
Monomial ProductOf(const Algebra& algebra, const Monomial& a, const Monomial& b) {
  const auto settles = [&](const Monomial& other, AtomId atom, bool wins_ties) {
    return algebra[atom].is_condition() && std::ranges::any_of(other, [&](AtomId by) {
             return by == atom ? wins_ties : IsStricter(algebra[by], algebra[atom]);
           });
  };
  Monomial product;
  const auto take = [&](AtomId atom) {
    if (product.size() == Monomial::kHighestDegree) throw NoFormula{};
    product = product * Monomial(atom);
  };
  for (const AtomId atom : a) {
    if (!settles(b, atom, false)) take(atom);
  }
  for (const AtomId atom : b) {
    if (!settles(a, atom, true)) take(atom);
  }
  return product;
}

std::optional<Monomial> MonomialOver(const Monomial& dividend, const Monomial& divisor) {
  if (!std::ranges::includes(dividend, divisor)) return std::nullopt;
  std::vector<AtomId> left;
  std::ranges::set_difference(dividend, divisor, std::back_inserter(left));
  Monomial quotient;
  for (const AtomId atom : left) quotient = quotient * Monomial(atom);
  return quotient;
}

Bounds Intersection(const Bounds& a, const Bounds& b) {
  const Bounds both{std::max(a.low, b.low), std::min(a.high, b.high)};
  // They can be apart only in a case that never arises.
  return both.low <= both.high ? both : a;
}

Bounds BoundsTermByTerm(const Formula& formula) {
  Bounds sum;
  for (const auto& [monomial, coefficient] : formula.terms()) {
    Bounds product{coefficient, coefficient};
    for (const AtomId atom : monomial) product = MulBounds(product, formula.algebra()[atom].bounds);
    sum = AddBounds(sum, product);
  }
  return sum;
}

// In `a - 3 * (a / 3)` the two terms cancel but for a remainder.
std::optional<Bounds> BoundsByRemainder(const Formula& formula, AtomId quotient) {
  const FormulaAtom& atom = formula.algebra()[quotient];
  const std::optional<LinearIn> linear = AsLinearIn(formula, quotient);
  if (!linear) return std::nullopt;
  const auto [times, left] = DivideTerms(linear->slope, atom.second);
  if (!left.Is(0) || (!times.constant() && atom.second.constant())) return std::nullopt;
  return AddBounds((linear->rest + times * atom.first).bounds(),
                   MulBounds((-times).bounds(), {0, atom.second.bounds().high - 1}));
}

// Of a formula that is used only where the comparison has this outcome, as each side of a minimum
// is.
Bounds BoundsWhere(const Formula& formula, const FormulaAtom& comparison, bool holds) {
  if (comparison.kind != FormulaAtom::Kind::kLess || formula.constant()) return formula.bounds();
  const auto [times, left] = DivideTerms(formula, comparison.first);
  if (!times.constant() || !left.constant()) return formula.bounds();
  const Int limit = comparison.second.offset();
  const Bounds compared = comparison.first.bounds();
  const Bounds side = holds ? Bounds{compared.low, limit - 1} : Bounds{limit, compared.high};
  return AddBounds(MulBounds(times.bounds(), side), left.bounds());
}

Bounds BoundsOfTerms(const Formula& formula) {
  Bounds bounds = BoundsTermByTerm(formula);
  const Algebra& algebra = formula.algebra();
  if (const std::optional<AtomId> choice = FirstCondition(formula)) {
    const Bounds yes = BoundsWhere(Cofactor(formula, *choice, true), algebra[*choice], true);
    const Bounds no = BoundsWhere(Cofactor(formula, *choice, false), algebra[*choice], false);
    return Intersection(bounds, {std::min(yes.low, no.low), std::max(yes.high, no.high)});
  }
  for (const AtomId atom : formula.atoms()) {
    if (algebra[atom].kind != FormulaAtom::Kind::kQuotient || formula.terms().size() == 1) continue;
    bounds = Intersection(bounds, BoundsByRemainder(formula, atom).value_or(bounds));
  }
  return bounds;
}

}  // namespace

const Polynomial& Formula::terms() const { return NodeOrNone(node_).terms; }
const std::vector<AtomId>& Formula::atoms() const { return NodeOrNone(node_).atoms; }
const std::vector<AtomId>& Formula::all_atoms() const { return NodeOrNone(node_).all_atoms; }
Algebra& Formula::algebra() const { return *node_->algebra; }

std::optional<AtomId> Formula::atom() const {
  const bool is_alone = offset_ == 0 && terms().size() == 1 && terms()[0].coefficient == 1 &&
                        terms()[0].monomial.size() == 1;
  return is_alone ? std::optional(atoms()[0]) : std::nullopt;
}

Bounds Formula::bounds() const {
  if (!node_) return {offset_, offset_};
  if (!node_->bounds) node_->bounds = BoundsOfTerms(varying());
  return AddBounds(*node_->bounds, {offset_, offset_});
}

Formula::Key Formula::key() const { return {NodeOrNone(node_).number, offset_}; }

AtomId Algebra::NewVariable(std::string name, const Bounds& bounds) {
  atoms_.push_back({.bounds = bounds, .name = std::move(name)});
  return next_atom() - 1;
}

AtomId Algebra::NewFlag() {
  atoms_.push_back({.kind = FormulaAtom::Kind::kFlag, .bounds = {0, 1}, .name = "flag"});
  return next_atom() - 1;
}

Formula Algebra::Of(const Monomial& monomial, Int coefficient) {
  return coefficient == 0 ? Formula() : Of(Polynomial{{monomial, coefficient}});
}

Formula Algebra::Of(Polynomial polynomial) {
  const Int offset = ConstantTerm(polynomial);
  if (IsConstant(polynomial)) return offset;
  if (offset != 0) polynomial.erase(polynomial.begin());
  if (polynomial.size() > kMostTerms) throw NoFormula{};
  const auto place = nodes_.lower_bound(polynomial);
  if (place != nodes_.end() && place->first == polynomial) return {&place->second, offset};
  FormulaNode node{.algebra = this, .number = nodes_.size() + 1, .terms = polynomial};
  for (const Term& term : node.terms) node.atoms.append_range(term.monomial);
  SortOnce(node.atoms);
  node.all_atoms = node.atoms;
  for (const AtomId atom : node.atoms) {
    node.all_atoms.append_range(atoms_[atom].first.all_atoms());
    node.all_atoms.append_range(atoms_[atom].second.all_atoms());
  }
  SortOnce(node.all_atoms);
  if (node.all_atoms.size() > kMostAtoms || nodes_.size() > kMostPolynomials) throw NoFormula{};
  return {&nodes_.emplace_hint(place, std::move(polynomial), std::move(node))->second, offset};
}

Formula Algebra::Of(FormulaAtom::Kind kind, const Formula& first, const Formula& second,
                    const Bounds& bounds) {
  const auto [found, is_new] = numbers_.try_emplace({kind, first.key(), second.key()}, next_atom());
  if (is_new) atoms_.push_back({kind, first, second, bounds});
  return Of(found->second);
}

Formula operator+(const Formula& a, const Formula& b) {
  const Int offset = CheckedAdd(a.offset(), b.offset());
  if (a.constant() || b.constant()) return {a.constant() ? b.node() : a.node(), offset};
  return {a.algebra().Of(AddScaled(a.terms(), b.terms(), 1)).node(), offset};
}

Formula operator-(const Formula& a, const Formula& b) { return a + -b; }
Formula operator-(const Formula& a) { return Scaled(a, -1); }

Formula operator*(const Formula& a, const Formula& b) {
  if (b.constant()) return Scaled(a, b.offset());
  if (a.constant()) return Scaled(b, a.offset());
  Polynomial product = AddScaled(AddScaled({}, a.terms(), b.offset()), b.terms(), a.offset());
  for (const Term& left : a.terms()) {
    for (const Term& right : b.terms())
      AddTerm(product, ProductOf(a.algebra(), left.monomial, right.monomial),
              CheckedMul(left.coefficient, right.coefficient));
  }
  return a.algebra().Of(std::move(product)) + CheckedMul(a.offset(), b.offset());
}

Int ContentOf(const Formula& formula) {
  Int content = 0;
  for (const Term& term : formula.terms()) content = Gcd(content, term.coefficient);
  return content;
}

Formula TermsOver(const Formula& formula, Int divisor) {
  if (divisor == 1 || formula.constant()) return formula.varying();
  Polynomial terms = formula.terms();
  for (Term& term : terms) term.coefficient /= divisor;
  return formula.algebra().Of(std::move(terms));
}

TermDivision DivideTerms(const Formula& dividend, const Formula& divisor) {
  const auto degree = [](const Term& term) { return term.monomial.size(); };
  const Term leading = divisor.constant() ? Term{Monomial(), divisor.offset()}
                                          : *std::ranges::max_element(divisor.terms(), {}, degree);
  Formula quotient = divisor.constant() ? FloorDiv(dividend.offset(), divisor.offset()) : 0;
  for (const auto& [monomial, coefficient] : dividend.terms()) {
    const std::optional<Monomial> left = MonomialOver(monomial, leading.monomial);
    if (left && coefficient % leading.coefficient == 0)
      quotient = quotient + dividend.algebra().Of(*left, coefficient / leading.coefficient);
  }
  return {quotient, dividend - quotient * divisor};
}

std::optional<LinearIn> AsLinearIn(const Formula& formula, AtomId atom) {
  if (!formula.Mentions(atom)) return LinearIn{0, formula};
  const auto [slope, rest] = DivideTerms(formula, formula.algebra().Of(atom));
  if (slope.Mentions(atom) || rest.Mentions(atom)) return std::nullopt;
  return LinearIn{slope, rest};
}

}  // namespace atomcheck
