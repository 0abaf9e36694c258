#include "src/visits/size_claim.h"

#include "src/formula/conditions.h"

namespace atomcheck {
namespace {

constexpr size_t kCasesOfOneQuery = 128;

// For each product among the compared polynomials, each of its factors with the rest of it.
std::set<std::pair<AtomId, Monomial>> FactorsIn(const Formulas& conditions) {
  std::set<std::pair<AtomId, Monomial>> factors;
  for (const Formula& condition : conditions) {
    for (const AtomId comparison : ConditionsIn(condition)) {
      for (const Term& term : condition.algebra()[comparison].first.terms()) {
        for (const AtomId& factor : term.monomial) {
          Monomial rest;
          for (const AtomId& other : term.monomial)
            rest = &other == &factor ? rest : rest * Monomial(other);
          if (!rest.empty()) factors.emplace(factor, rest);
        }
      }
    }
  }
  return factors;
}

// `pitch * (tile % across)` has the term `pitch * across * quotient`. These are then at least 0.
Formulas MultiplesOfRemainder(AtomId factor, const Formula& rest) {
  const FormulaAtom& atom = rest.algebra()[factor];
  if (atom.kind != FormulaAtom::Kind::kQuotient || atom.second.constant()) return {};
  const Formula times = DivideTerms(rest, TermsOver(atom.second, ContentOf(atom.second))).quotient;
  if (times.constant() || times.bounds().low < 0) return {};
  const Formula remainder = atom.first - rest.algebra().Of(factor) * atom.second;
  return {remainder * times, (atom.second - 1 - remainder) * times};
}

bool IsPlainlyTrue(const SizeClaim::Case& one) {
  return std::ranges::all_of(one.holds, [&](Formula holds) {
    for (const Formula& given : one.given) holds = Given(given, holds);
    return holds.Is(1);
  });
}

}  // namespace

Formulas TurnsReached(const Passage* passage, size_t thread) {
  Formulas reached;
  for (const Induction* induction : InductionsAround(passage))
    reached.push_back(induction->reached[thread]);
  return reached;
}

void ClaimBuilder::Add(SizeClaim::Case added) {
  added.given.append_range(TurnsReached(added.passage, added.thread));
  const auto is_true = [](const Formula& condition) { return condition.Is(1); };
  std::erase_if(added.given, is_true);
  std::erase_if(added.holds, is_true);
  if (added.holds.empty() || std::ranges::contains(added.given, Formula(0))) return;
  if (cases_.size() >= kCasesOfOneQuery && IsPlainlyTrue(added)) return;
  std::vector<Formula::Key> key = {{added.given.size(), 0}};
  for (const Formulas* part : {&added.given, &added.holds})
    key.append_range(*part | std::views::transform(&Formula::key));
  if (seen_.insert(std::move(key)).second) cases_.push_back(std::move(added));
}

Expr ClaimBuilder::Number(const Formula& formula) {
  atoms_.insert(formula.all_atoms().begin(), formula.all_atoms().end());
  return context_.bridge.Export(formula);
}

Expr ClaimBuilder::Condition(const Formula& condition) {
  atoms_.insert(condition.all_atoms().begin(), condition.all_atoms().end());
  return context_.bridge.ExportCondition(condition);
}

Formulas ClaimBuilder::RangesOf(AtomId atom) const {
  const OpenLaunch& launch = context_.launch;
  const Formula value = context_.algebra.Of(atom);
  for (const ClusterPlace& place : clusters_) {
    const auto* const axis = std::ranges::find(place, value);
    if (axis != place.end()) return {value < launch.clusters[axis - place.begin()]};
  }
  if (context_.algebra[atom].kind != FormulaAtom::Kind::kEntry) return {};
  const auto& [least, most] =
      *launch.tensors[*launch.TensorIn(context_.algebra[atom].second)].values;
  return {Not(value < least), Not(most < value)};
}

Expr ClaimBuilder::Facts() {
  std::vector<Expr> facts;
  for (std::set<AtomId> done; done.size() < atoms_.size();) {
    for (const AtomId atom : std::set(atoms_)) {
      if (!done.insert(atom).second) continue;
      facts.push_back(context_.bridge.DefinitionOf(atom));
      for (const Formula& range : RangesOf(atom)) facts.push_back(Condition(range));
    }
  }
  return AllOf(facts);
}

// From `row < M` follows `K * row <= K * M - K`. Told that, the solver needs only linear
// arithmetic to bound an offset.
std::vector<Expr> ClaimBuilder::ProductsOfBounds(const SizeClaim::Case& of) {
  std::vector<Expr> products;
  for (const auto& [factor, rest] : FactorsIn(of.holds)) {
    const Formula multiplier = context_.algebra.Of(rest, 1);
    if (multiplier.bounds().low < 0) continue;
    for (const Formula& slack : MultiplesOfRemainder(factor, multiplier))
      products.push_back(Number(slack) >= Expr(0));
    Formulas given = of.given;
    given.append_range(RangesOf(factor));
    for (const Formula& condition : given) {
      for (const Formula& literal : LiteralsOf(condition)) {
        const Formula slack = SlackOf(literal);
        const std::optional<LinearIn> linear = AsLinearIn(slack, factor);
        if (linear && linear->slope.bounds().high < 0)
          products.push_back(Number(slack * multiplier) >= Expr(0));
      }
    }
  }
  return products;
}

SizeClaim ClaimBuilder::Finish(Rule rule, Pc pc, std::string words) {
  const auto all_of = [&](const Formulas& conditions) {
    std::vector<Expr> all;
    for (const Formula& condition : conditions) all.push_back(Condition(condition));
    return AllOf(all);
  };
  std::vector<Expr> plain = others_, helped = others_;
  for (const SizeClaim::Case& one : cases_) {
    const Expr holds = plain.emplace_back(!all_of(one.given) || all_of(one.holds));
    helped.push_back(!AllOf(ProductsOfBounds(one)) || holds);
  }
  const Expr facts = Facts();
  std::vector<Expr> variables;
  for (const AtomId atom : atoms_) {
    if (context_.algebra[atom].kind == FormulaAtom::Kind::kLess) continue;
    const Expr variable = context_.bridge.Export(context_.algebra.Of(atom));
    if (!context_.bridge.IsSymbol(atom)) variables.push_back(variable);
  }
  const Bridge& bridge = context_.bridge;
  const auto exact = [&](std::span<const Expr> conclusions) {
    return Holds{variables, bridge.WithProducts(facts), bridge.WithProducts(AllOf(conclusions))};
  };
  SizeClaim claim{
      {.rule = rule, .claim = exact(plain)}, pc, std::move(words), std::move(cases_), clusters_};
  for (const auto some : helped | std::views::chunk(kCasesOfOneQuery)) {
    const Holds linear{{}, facts, AllOf(some)};
    const bool has_products =
        !bridge.ProductsAmong(VariablesIn({facts, linear.conclusion})).empty();
    claim.parts.push_back({.rule = rule, .claim = exact(some)});
    if (has_products) claim.parts.back().lemmas = {linear};
  }
  return claim;
}

}  // namespace atomcheck
