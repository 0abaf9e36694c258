#include "src/verify/decide.h"

#include <algorithm>

#include "src/expr/fold.h"

namespace atomcheck {
namespace {

// Coverage has a quantifier inside. Naming the point that should reach each target removes it: the
// result implies the claim, and is the same claim if the guessed inverses are right.
Holds ThroughInverses(const Covers& claim) {
  Expr reached = false;
  for (const Image& image : claim.images) reached = reached || image.Reaches(claim.target);
  return {Concat(claim.common, claim.variables), claim.premise, reached};
}

Holds AsQuery(const Claim& claim) {
  if (const auto* covers = std::get_if<Covers>(&claim)) return ThroughInverses(*covers);
  if (const auto* distinct = std::get_if<Distinct>(&claim)) return distinct->AsHolds();
  return std::get<Holds>(claim);
}

Expr FailureOf(const Holds& query, const Domain& domain) {
  return domain.assumed && query.premise && !query.conclusion;
}

std::string QuantifiedScript(const Decider& decider, const Covers& claim) {
  std::vector<Expr> bound;
  Expr reached = false;
  for (const Image& image : claim.images) {
    const std::vector<Expr> point = Twins(image.variables);
    bound = Concat(bound, point);
    reached = reached || Substitute(image.guard && AllEqual(image.image, claim.target),
                                    Pair(image.variables, point));
  }
  return decider.solver.Script(decider.domain.assumed && claim.premise, bound, reached);
}

// By trying every point, or by Z3 where an image is too large for that.
bool IsMissed(const Decider& decider, const Covers& claim, const Assignment& at) {
  return std::ranges::all_of(claim.images, [&](const Image& image) {
    const Holds misses = Misses(claim, image, at);
    if (CanEnumerate(misses, {})) return !Enumerate(misses, {});
    return std::holds_alternative<NoSolution>(
        decider.solver.Solve(!misses.conclusion, {}, decider.effort));
  });
}

// A claim about two points multiplies symbols on both sides. At the symbols' least values it is
// linear, and that is where most such claims fail.
Answer SolveSmallFirst(const Decider& decider, const Expr& fails, const std::vector<Expr>& order) {
  const Answer least = decider.LeastValues();
  Expr pinned = true;
  if (const auto* values = std::get_if<Assignment>(&least)) {
    for (const Expr& symbol : Mentioned(decider.domain.symbols, {fails})) {
      pinned = pinned && Equal(symbol, (*values)(symbol));
    }
  }
  if (!pinned.Is(1)) {
    Answer small = decider.solver.Solve(pinned && fails, order, decider.effort);
    if (std::holds_alternative<Assignment>(small)) return small;
  }
  return decider.solver.Solve(fails, order, decider.effort);
}

// With numbers for its symbols a claim is linear. A fault between blocks needs more than one tile,
// so the least values are not enough to try.
std::optional<Assignment> FailureAtSmallSizes(const Decider& decider, const Expr& fails,
                                              const std::vector<Expr>& order) {
  const Answer least = decider.LeastValues();
  const auto* values = std::get_if<Assignment>(&least);
  const std::vector<Expr> symbols = Mentioned(decider.domain.symbols, {fails});
  if (!values || symbols.empty()) return std::nullopt;
  for (const Int steps : {0, 1, 3, 128}) {
    Substitution sizes;
    for (const Expr& symbol : symbols) {
      const VariableInfo& info = symbol.variable();
      sizes.emplace_back(symbol,
                         std::min((*values)(symbol) + (info.period == 0 ? steps * info.step : 0),
                                  info.bounds.high));
    }
    Answer answer = decider.solver.Solve(Substitute(fails, sizes), order, Solver::kQuickEffort);
    auto* found = std::get_if<Assignment>(&answer);
    if (!found) continue;
    for (const auto& [symbol, size] : sizes) found->Set(symbol, size.bounds().low);
    return *found;
  }
  return std::nullopt;
}

// Among many symbols, the least counterexample mostly has all but the last few at their least. With
// those put in, the query is small.
std::optional<Assignment> FailureAmongLastSymbols(const Decider& decider, const Expr& fails,
                                                  const std::vector<Expr>& order) {
  constexpr size_t kManySymbols = 7, kLastSymbols = 3;
  const std::vector<Expr> symbols = Mentioned(decider.domain.symbols, {fails});
  if (order.empty() || symbols.size() < kManySymbols) return std::nullopt;
  Substitution least;
  for (size_t i = 0; i + kLastSymbols < symbols.size(); ++i)
    least.emplace_back(symbols[i], symbols[i].bounds().low);
  const Answer answer = decider.solver.Solve(Substitute(fails, least), order, Solver::kQuickEffort);
  const auto* found = std::get_if<Assignment>(&answer);
  return found ? std::optional(*found) : std::nullopt;
}

bool HasConjunct(const Expr& condition, const Expr& conjunct) {
  return IsSameFormula(condition, conjunct) ||
         (condition.op() == Op::kAnd && (HasConjunct(condition.operands()[0], conjunct) ||
                                         HasConjunct(condition.operands()[1], conjunct)));
}

// What is left of a guard where the premise holds, as that a block exists.
Expr Given(const Expr& premise, const Expr& guard) {
  if (HasConjunct(premise, guard)) return true;
  if (guard.op() != Op::kAnd) return guard;
  return Given(premise, guard.operands()[0]) && Given(premise, guard.operands()[1]);
}

// Often only the premise speaks of the symbols, and the images reach every target without its help.
bool CoversEvenUnowed(Covers claim, const Domain& domain) {
  for (Image& image : claim.images) image.guard = Given(claim.premise, image.guard);
  claim.premise = true;
  return CanEnumerate(claim, {domain.symbols}) && !Enumerate(claim, {domain.symbols});
}

// With too many values of the symbols to try them all, a fault mostly shows at the least.
std::optional<Assignment> FailureAtLeastValues(const Decider& decider, const Claim& claim) {
  const Answer least = decider.LeastValues();
  const auto* values = std::get_if<Assignment>(&least);
  if (!values || !CanEnumerate(claim, {})) return std::nullopt;
  return EnumerateAt(claim, *values);
}

void TryEnumeration(const Decider& decider, const Claim& claim, Decision& decision) {
  // Assumptions about other symbols do not bear on the claim, and those may have too many values.
  const std::vector<Expr> assumed_of = VariablesIn({decider.domain.assumed});
  const bool is_apart = Mentioned(assumed_of, ExpressionsOf(claim)).empty();
  const Domain domain{decider.domain.symbols, is_apart ? true : decider.domain.assumed};
  if (decider.solver.IsOutOfTime()) return;
  if (!CanEnumerate(claim, domain)) {
    const auto* covers = std::get_if<Covers>(&claim);
    if (covers && CoversEvenUnowed(*covers, decider.domain)) {
      decision = {Proved{}, Method::kEnumeration};
    } else if (const std::optional<Assignment> found = FailureAtLeastValues(decider, claim)) {
      decision = {Refuted{*found}, Method::kEnumeration};
    }
    return;
  }
  decision = {Proved{}, Method::kEnumeration};
  std::optional<Assignment> found = Enumerate(claim, domain);
  if (!found) return;
  const Answer least = decider.LeastValues();
  if (const auto* values = std::get_if<Assignment>(&least); values && is_apart) {
    for (const Expr& symbol : assumed_of) found->Set(symbol, (*values)(symbol));
  }
  decision.outcome = Refuted{*found};
}

// Whether two points collide is a subset sum. Among few points, trying them all soon beats
// searching.
constexpr unsigned kGlanceEffort = 5'000;
bool IsFewPairs(const Claim& claim, const Domain& domain) {
  constexpr Int kFewPoints = 1 << 14;
  const auto* distinct = std::get_if<Distinct>(&claim);
  return distinct &&
         CountPoints(VariablesIn(Concat(Concat(ExpressionsOf(claim), distinct->point),
                                        {domain.assumed}))) <= kFewPoints &&
         CanEnumerate(claim, domain);
}

Answer SeekFailure(const Decider& decider, const Claim& claim, const Expr& fails,
                   const std::vector<Expr>& order) {
  if (IsFewPairs(claim, decider.domain))
    return decider.solver.Solve(fails, order, kGlanceEffort, IfNotLeast::kUnknown);
  if (std::holds_alternative<Distinct>(claim)) return SolveSmallFirst(decider, fails, order);
  if (const std::optional<Assignment> found = FailureAmongLastSymbols(decider, fails, order))
    return *found;
  return decider.solver.Solve(fails, order, decider.effort);
}

// Symbols that the claim does not mention still need values that the assumptions allow; the solver
// gives those, since the assumptions are part of every query.
Decision DecideClaim(const Decider& decider, const Claim& claim, bool minimizes) {
  const Holds query = AsQuery(claim);
  const Expr fails = FailureOf(query, decider.domain);
  const std::vector<Expr> order =
      minimizes ? Concat(decider.domain.symbols, query.variables) : std::vector<Expr>{};
  Answer answer = SeekFailure(decider, claim, fails, order);
  if (std::holds_alternative<Unknown>(answer) && std::holds_alternative<Holds>(claim)) {
    if (const std::optional<Assignment> small = FailureAtSmallSizes(decider, fails, order))
      answer = *small;
  }
  const auto* covers = std::get_if<Covers>(&claim);
  Decision decision{Proved{}};
  if (const auto* unknown = std::get_if<Unknown>(&answer))
    decision.outcome = Undecided{unknown->reason};
  if (const auto* found = std::get_if<Assignment>(&answer)) {
    if (Replays(claim, decider.domain, *found) && (!covers || IsMissed(decider, *covers, *found))) {
      decision.outcome = Refuted{*found};
    } else {
      decision.outcome =
          Undecided{covers ? "no inverse was found for Z3 to check"
                           : "Z3's counterexample does not replay, which is a bug in atomcheck"};
    }
  }
  if (std::holds_alternative<Undecided>(decision.outcome)) TryEnumeration(decider, claim, decision);
  if (decider.writes_scripts) {
    const bool inverse_settled =
        decision.refuted() || (decision.proved() && decision.method == Method::kZ3);
    decision.scripts = {covers && !inverse_settled ? QuantifiedScript(decider, *covers)
                                                   : decider.solver.Script(fails)};
  }
  return decision;
}

Decision DecideByLemmas(const Decider& decider, const Requirement& requirement) {
  Decision by_lemmas{Proved{}};
  for (const Holds& lemma : requirement.lemmas) {
    const Decision decision = DecideClaim(decider, lemma, false);
    if (!decision.proved()) return DecideClaim(decider, requirement.claim, decider.minimizes);
    by_lemmas.method = std::max(by_lemmas.method, decision.method);
    by_lemmas.scripts.insert(by_lemmas.scripts.end(), decision.scripts.begin(),
                             decision.scripts.end());
  }
  return requirement.lemmas.empty() ? DecideClaim(decider, requirement.claim, decider.minimizes)
                                    : by_lemmas;
}

}  // namespace

Decision Decider::Decide(const Requirement& requirement) const {
  try {
    const Limited limited(solver.deadline());
    return DecideByLemmas(*this, requirement);
  } catch (const OutOfTime& error) {
    return {Undecided{error.what()}};
  }
}

void Decider::Expect(const std::vector<Part>& parts) const {
  std::vector<Expr> conditions;
  const auto add = [&](const Holds& query) {
    const Expr fails = FailureOf(query, domain);
    if (!fails.constant()) conditions.push_back(fails);
  };
  for (const Part& part : parts) {
    for (const Requirement& requirement : part.requirements) {
      std::ranges::for_each(requirement.lemmas, add);
      const auto* holds = std::get_if<Holds>(&requirement.claim);
      if (holds && requirement.lemmas.empty()) add(*holds);
    }
  }
  solver.Expect(std::move(conditions), std::min(effort, Solver::kQuickEffort));
}

Answer Decider::LeastValues() const {
  if (Assignment()(domain.assumed) != 0) return Assignment();
  return solver.Solve(domain.assumed, domain.symbols, effort);
}

}  // namespace atomcheck
