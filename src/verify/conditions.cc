#include "src/verify/conditions.h"

#include <algorithm>
#include <numeric>

#include "src/expr/node_table.h"

namespace atomcheck {
namespace {

// Alignments and swizzle periods divide this.
constexpr int64_t kHardwarePeriod = 1024;
constexpr int64_t kLargestPeriod = int64_t{1} << 30;
constexpr int kMostUndecided = 2;
// Decisions times symbols, since each symbol makes a decision slower as well as needing some.
constexpr size_t kMostWork = 2000;
constexpr Int kLargestLowerBound = Int{1} << 20;

// The least common multiple of the claim's divisors and tile widths.
void GatherPeriod(const Expr& expr, SeenNodes& seen, int64_t& period) {
  if (!seen.Add(expr.id())) return;
  const std::span<const Expr> operands = expr.operands();
  const bool is_corner = expr.op() == Op::kMul && operands[0].op() == Op::kVariable;
  if (expr.op() == Op::kMod || is_corner) {
    const Int factor = operands[1].constant().value_or(0);
    if (factor > 0 && factor <= kLargestPeriod &&
        std::lcm(period, Narrow(factor)) <= kLargestPeriod) {
      period = std::lcm(period, Narrow(factor));
    }
  }
  for (const Expr& operand : operands) GatherPeriod(operand, seen, period);
}

std::vector<int64_t> PrimeFactors(int64_t number) {
  std::vector<int64_t> factors;
  for (int64_t prime = 2; number > 1; ++prime) {
    if (prime * prime > number) prime = number;
    for (; number % prime == 0; number /= prime) factors.push_back(prime);
  }
  return factors;
}

class Search {
 public:
  Search(const Decider& decider, const Requirement& requirement)
      : decider_(decider),
        requirement_(requirement),
        symbols_(Mentioned(decider.domain.symbols, ExpressionsOf(requirement.claim))),
        divisors_(symbols_.size(), 1) {}

  // What a search that was cut short has found may ask for more than it must.
  std::vector<Expr> Run() {
    if (symbols_.empty()) return {};
    const std::vector<Expr> conditions = Find();
    return work_ > kMostWork || decider_.solver.IsOutOfTime() ? std::vector<Expr>{} : conditions;
  }

 private:
  std::vector<Expr> Find() {
    AssumeMultiples();
    if (Suffices()) {
      LowerDivisors();
      // A multiple of d is at least d, and perhaps that is all that matters.
      const std::vector<int64_t> divisors = TakeDivisors();
      for (size_t i = 0; i < symbols_.size(); ++i) {
        if (divisors[i] > 1 && TryLowerBound(symbols_[i], divisors[i])) return Conditions();
      }
      divisors_ = divisors;
      return Conditions();
    }
    const std::vector<int64_t> divisors = TakeDivisors();
    if (TryLowerBounds() || TryUpperBounds()) return Conditions();
    divisors_ = divisors;
    if (!TryLowerBounds() && !TryUpperBounds()) return {};
    LowerDivisors();
    return Conditions();
  }

  std::vector<Expr> Conditions() const {
    std::vector<Expr> conditions;
    for (size_t i = 0; i < symbols_.size(); ++i) {
      if (symbols_[i].variable().step % divisors_[i] != 0)
        conditions.push_back(IsMultiple(symbols_[i], divisors_[i]));
    }
    if (!bound_.Is(1)) conditions.push_back(bound_);
    return conditions;
  }

  std::vector<int64_t> TakeDivisors() {
    return std::exchange(divisors_, std::vector<int64_t>(symbols_.size(), 1));
  }

  Decider Narrowed() const {
    Decider narrowed = decider_;
    for (const Expr& condition : Conditions())
      narrowed.domain.assumed = narrowed.domain.assumed && condition;
    return narrowed;
  }

  bool CanBeMet() const {
    const Decider narrowed = Narrowed();
    return std::holds_alternative<Assignment>(
        narrowed.solver.Solve(narrowed.domain.assumed, {}, narrowed.effort));
  }

  // Conditions are a courtesy, so a claim that keeps defeating the solver is given up.
  bool Holds() {
    if (undecided_ == kMostUndecided) return false;
    const Decider narrowed = Narrowed();
    const auto is_allowed = [&](const Assignment& failure) {
      return failure(narrowed.domain.assumed) != 0;
    };
    if (std::ranges::any_of(failures_, is_allowed)) return false;
    work_ += symbols_.size();
    if (work_ > kMostWork) return false;
    const Decision decision = narrowed.Decide(requirement_);
    if (decision.refuted()) failures_.push_back(decision.refuted()->smallest);
    undecided_ += !decision.proved() && !decision.refuted();
    return decision.proved();
  }

  bool Suffices() { return Holds() && CanBeMet(); }

  bool TryBound(const Expr& bound) {
    bound_ = bound;
    if (Suffices()) return true;
    bound_ = true;
    return false;
  }

  // The last value of [failing, working] that still works, where the range may run either way.
  template <typename MakeBound>
  bool Bisect(Int failing, Int working, MakeBound make_bound) {
    bound_ = make_bound(working);
    const bool works = Holds();
    while (works && Abs(working - failing) > 1) {
      const Int middle = (working + failing) / 2;
      bound_ = make_bound(middle);
      (Holds() ? working : failing) = middle;
    }
    bound_ = true;
    return works && TryBound(make_bound(working));
  }

  bool TryLowerBound(const Expr& symbol, Int largest) {
    if (symbol.variable().period != 0) return false;
    const Int highest = std::min(largest, symbol.bounds().high - 1);
    return Bisect(symbol.bounds().low, highest,
                  [&](Int k) {
                    return symbol >= CeilDiv(k, symbol.variable().step) * symbol.variable().step;
                  }) ||
           std::ranges::any_of(symbols_, [&](const Expr& other) {
             return other.id() != symbol.id() && other.variable().period == 0 &&
                    TryBound(symbol >= other);
           });
  }

  bool TryLowerBounds() {
    return std::ranges::any_of(
        symbols_, [&](const Expr& symbol) { return TryLowerBound(symbol, kLargestLowerBound); });
  }

  bool TryUpperBounds() {
    for (const Expr& symbol : symbols_) {
      if (symbol.variable().period != 0) continue;
      if (Bisect(symbol.bounds().high, symbol.bounds().low, [&](Int k) {
            return symbol <= k / symbol.variable().step * symbol.variable().step;
          }))
        return true;
    }
    return false;
  }

  // Makes every symbol as round as the assumptions allow.
  void AssumeMultiples() {
    int64_t period = kHardwarePeriod;
    SeenNodes seen;
    for (const Expr& expr : ExpressionsOf(requirement_.claim)) GatherPeriod(expr, seen, period);
    for (size_t i = 0; i < symbols_.size(); ++i) {
      divisors_[i] = period;
      if (period <= symbols_[i].bounds().high && CanBeMet()) continue;
      divisors_[i] = 1;
      for (const int64_t prime : PrimeFactors(period)) {
        divisors_[i] *= prime;
        if (divisors_[i] > symbols_[i].bounds().high || !CanBeMet()) divisors_[i] /= prime;
      }
    }
  }

  void LowerDivisors() {
    for (int64_t& divisor : divisors_) {
      const int64_t whole = std::exchange(divisor, 1);
      if (Holds()) continue;
      divisor = whole;
      int64_t needed_prime = 0;
      for (const int64_t prime : PrimeFactors(whole)) {
        if (prime == needed_prime) continue;
        divisor /= prime;
        if (Holds()) continue;
        divisor *= prime;
        needed_prime = prime;
      }
    }
  }

  const Decider& decider_;
  const Requirement& requirement_;
  std::vector<Expr> symbols_;
  std::vector<int64_t> divisors_;
  Expr bound_ = true;
  std::vector<Assignment> failures_;  // Conditions that allow one of these need no query.
  int undecided_ = 0;
  size_t work_ = 0;
};

}  // namespace

std::vector<Expr> SufficientConditions(Decider decider, const Requirement& requirement) {
  decider.effort = Solver::kQuickEffort;
  decider.minimizes = decider.writes_scripts = false;
  std::vector<Expr> conditions = Search(decider, requirement).Run();
  const auto* holds = std::get_if<Holds>(&requirement.claim);
  if (!conditions.empty() || !holds || !holds->variables.empty()) return conditions;
  // A claim about symbols alone is its own condition.
  const std::vector<Expr> variables = VariablesIn({holds->conclusion});
  const bool is_over_symbols =
      !variables.empty() && Mentioned(decider.domain.symbols, variables).size() == variables.size();
  const Expr met = decider.domain.assumed && holds->conclusion;
  if (is_over_symbols &&
      std::holds_alternative<Assignment>(decider.solver.Solve(met, {}, decider.effort))) {
    conditions.push_back(holds->conclusion);
  }
  return conditions;
}

}  // namespace atomcheck
