#include "src/sizes/contract.h"

#include "src/verify/conditions.h"

namespace atomcheck {
namespace {

using Conditions = std::vector<Expr>;

// Each round mends one more failure.
constexpr int kMostRounds = 6;
constexpr int64_t kWidestTile = 256;

// How many elements each tensor with several symbols spans.
std::vector<Expr> SpansOf(const Document& document) {
  std::vector<Expr> spans;
  for (const TensorDecl& tensor : document.tensors) {
    const std::vector<SymbolicLeaf> leaves = tensor.layout.leaves();
    const SymbolicLeaf& outermost = *std::ranges::max_element(
        leaves, {}, [](const SymbolicLeaf& leaf) { return leaf.stride.bounds().high; });
    const Expr span = outermost.extent * outermost.stride;
    if (VariablesIn({span}).size() > 1) spans.push_back(span);
  }
  return spans;
}

class ContractSearch {
 public:
  ContractSearch(const SizeQuestion& question, const Expr& assumed)
      : question_(question), assumed_(assumed) {}

  std::optional<Conditions> Extend(const Conditions& so_far, const SizeAttempt& failed,
                                   int rounds_left) {
    if (failed.suspects().empty() || rounds_left == 0) return std::nullopt;
    for (const Conditions& remedy :
         RemediesFor(failed, std::ranges::min(failed.suspects(), {}, &Suspect::sizes))) {
      const Conditions conditions = Concat(so_far, remedy);
      if (question_.solver.IsOutOfTime() || !CanBeMet(AllOf(conditions))) continue;
      SizeAttempt attempt(question_, assumed_ && AllOf(conditions), SizeAttempt::Depth::kGlance);
      attempt.ProveClaims();
      if (attempt.can_rehearse()) attempt.ProveOnChip();
      if (attempt.is_proved()) return WithoutImplied(conditions);
      // A guess that only moves a rehearsal's failure is not worth building on.
      if (!attempt.suspects().empty() && !attempt.suspects().front().requirement &&
          !failed.suspects().front().requirement)
        continue;
      if (const std::optional<Conditions> more = Extend(conditions, attempt, rounds_left - 1))
        return more;
    }
    return std::nullopt;
  }

 private:
  bool CanBeMet(const Expr& condition) const {
    return std::holds_alternative<Assignment>(
        question_.solver.Solve(assumed_ && condition, {}, Solver::kQuickEffort));
  }

  Conditions WithoutImplied(Conditions conditions) const {
    for (size_t i = 0; i < conditions.size();) {
      Conditions others = conditions;
      others.erase(others.begin() + static_cast<ptrdiff_t>(i));
      const Answer answer = question_.solver.Solve(assumed_ && AllOf(others) && !conditions[i], {},
                                                   Solver::kQuickEffort);
      if (std::holds_alternative<NoSolution>(answer)) {
        conditions = std::move(others);
      } else {
        ++i;
      }
    }
    return conditions;
  }

  std::optional<Expr> BoundOnASpan(const SizeAttempt& failed, const Suspect& wrap) const {
    const Int beyond = wrap.failing->reading->range.high + 1;
    for (const Int most : {beyond, beyond - 1, beyond / 2, beyond / 4}) {
      for (const Expr& span : SpansOf(question_.document)) {
        Decider narrowed = failed.decider();
        narrowed.domain.assumed = narrowed.domain.assumed && span <= most;
        narrowed.effort = Solver::kQuickEffort;
        narrowed.minimizes = narrowed.writes_scripts = false;
        if (narrowed.Decide(*wrap.requirement).proved()) return span <= most;
      }
    }
    return std::nullopt;
  }

  // Below the least sizes at which a claim fails, it holds.
  std::optional<Expr> BoundOnASymbol(Decider decider, const Suspect& wrap) const {
    decider.minimizes = true;
    decider.writes_scripts = false;
    const Decision decision = decider.Decide(*wrap.requirement);
    if (!decision.refuted()) return std::nullopt;
    for (const Expr& symbol : decider.domain.symbols) {
      const Expr below = symbol <= decision.refuted()->smallest(symbol) - symbol.variable().step;
      if (CanBeMet(decider.domain.assumed && below)) return below;
    }
    return std::nullopt;
  }

  // A rehearsal has no claim to ask about, so these are guesses. The weakest come first.
  std::vector<Conditions> GuessesFor(const Suspect& suspect) const {
    std::vector<Conditions> guesses;
    for (size_t i = 0; const Expr& symbol : question_.document.symbols) {
      const Int size = suspect.sizes[i++], step = symbol.variable().step;
      if (!Contains(suspect.steering_symbols, symbol)) continue;
      const Conditions below = {symbol <= size - step};
      if (size > kWidestTile) guesses.push_back(below);
      for (Int divisor = 2; divisor <= kWidestTile; divisor *= 2) {
        if (size % divisor != 0) guesses.push_back({IsMultiple(symbol, divisor)});
      }
      if (size <= kWidestTile) guesses.push_back(below);
    }
    return guesses;
  }

  std::vector<Conditions> RemediesFor(const SizeAttempt& failed, const Suspect& suspect) const {
    if (!suspect.requirement) return GuessesFor(suspect);
    if (suspect.is_wrap()) {
      if (const std::optional<Expr> bound = BoundOnASpan(failed, suspect)) return {{*bound}};
      if (const std::optional<Expr> bound = BoundOnASymbol(failed.decider(), suspect))
        return {{*bound}};
    }
    const Conditions conditions = SufficientConditions(failed.decider(), *suspect.requirement);
    if (conditions.empty()) return {};
    return {conditions};
  }

  const SizeQuestion& question_;
  const Expr assumed_;
};

}  // namespace

std::vector<Expr> FindContract(const SizeQuestion& question, const SizeAttempt& failed) {
  const TimeShare share(question.solver, question.search_time);
  return ContractSearch(question, failed.decider().domain.assumed)
      .Extend({}, failed, kMostRounds)
      .value_or(Conditions());
}

}  // namespace atomcheck
