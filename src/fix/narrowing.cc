#include "src/fix/narrowing.h"

#include <algorithm>

#include "src/expr/evaluate.h"

namespace atomcheck {
namespace {

// A limit that lets every symbol go this far is one of the hardware's own.
constexpr Int kOrdinarySize = 1 << 16;

void AddConjuncts(const Expr& condition, std::vector<Expr>& conjuncts) {
  if (condition.op() == Op::kAnd) {
    for (const Expr& operand : condition.operands()) AddConjuncts(operand, conjuncts);
  } else if (!condition.Is(1)) {
    conjuncts.push_back(condition);
  }
}

// What a symbol stands for. An index, such as a stage or a coordinate, takes every value in turn.
enum class Role : uint8_t { kExtent, kPitch, kIndex };

class Restrictions {
 public:
  Restrictions(const Document& document, Solver& solver) : solver_(solver) {
    for (const Located<Expr>& assumption : document.assumptions)
      assumed_ = assumed_ && assumption.value;
    for (const TensorDecl& tensor : document.tensors) {
      for (const SymbolicLeaf& leaf : tensor.layout.leaves()) {
        extents_.push_back(leaf.extent);
        pitches_.push_back(leaf.stride);
      }
    }
    const auto add_map = [&](const TensorMap& map) {
      extents_ = Concat(extents_, map.dims);
      pitches_ = Concat(Concat(pitches_, map.strides_bytes), {map.address_bytes});
    };
    for (const MapDecl& decl : document.maps) add_map(decl.map);
    for (const StepDecl& step : document.steps) {
      if (const auto* replace = std::get_if<ReplaceStep>(&step.action))
        add_map(replace->result.map);
    }
    extents_ = VariablesIn(extents_);
    pitches_ = VariablesIn(pitches_);
  }

  bool CanBeStated(const Expr& condition) const {
    if (ExcludesOnlyHugeValues(condition)) return true;
    const std::vector<Expr> symbols = VariablesIn({condition});
    const auto is_index = [&](const Expr& symbol) { return RoleOf(symbol) == Role::kIndex; };
    if (std::ranges::any_of(symbols, is_index)) return false;
    return AsDivisibility(condition) || std::ranges::any_of(symbols, [&](const Expr& symbol) {
             return RoleOf(symbol) == Role::kPitch && IsLowerBound(condition, symbol);
           });
  }

  bool LeavesChoice(const std::vector<Expr>& conditions) const {
    Expr narrowed = assumed_;
    for (const Expr& condition : conditions) narrowed = narrowed && condition;
    const Answer answer = solver_.Solve(narrowed, {}, Solver::kQuickEffort);
    const auto* some = std::get_if<Assignment>(&answer);
    return some && std::ranges::all_of(VariablesIn(conditions), [&](const Expr& symbol) {
             const Expr differs = !Equal(symbol, (*some)(symbol));
             return IsPossible(narrowed && differs) || IsImpossible(assumed_ && differs);
           });
  }

 private:
  Role RoleOf(const Expr& symbol) const {
    if (Contains(extents_, symbol)) return Role::kExtent;
    return Contains(pitches_, symbol) ? Role::kPitch : Role::kIndex;
  }

  bool IsPossible(const Expr& condition) const {
    return std::holds_alternative<Assignment>(solver_.Solve(condition, {}, Solver::kQuickEffort));
  }
  bool IsImpossible(const Expr& condition) const {
    return std::holds_alternative<NoSolution>(solver_.Solve(condition, {}, Solver::kQuickEffort));
  }

  bool IsLowerBound(const Expr& condition, const Expr& symbol) const {
    const Expr next = symbol + symbol.variable().step;
    return IsImpossible(condition && !Substitute(condition, {{symbol, next}}));
  }

  bool ExcludesOnlyHugeValues(const Expr& condition) const {
    Expr is_ordinary = assumed_;
    for (const Expr& symbol : VariablesIn({condition}))
      is_ordinary = is_ordinary && symbol <= kOrdinarySize;
    return IsPossible(is_ordinary) && IsImpossible(is_ordinary && !condition);
  }

  Solver& solver_;
  Expr assumed_ = true;
  std::vector<Expr> extents_, pitches_;
};

}  // namespace

std::optional<Divisibility> AsDivisibility(const Expr& condition) {
  if (condition.op() != Op::kEqual || !condition.operands()[1].Is(0)) return std::nullopt;
  const Expr& remainder = condition.operands()[0];
  if (remainder.op() != Op::kMod) return std::nullopt;
  const std::optional<Int> divisor = remainder.operands()[1].constant();
  return divisor ? std::optional(Divisibility{remainder.operands()[0], *divisor}) : std::nullopt;
}

std::vector<Expr> AddedConditions(const Document& before, const Document& after) {
  std::vector<Expr> conditions;
  Substitution as_before;
  for (const Expr& symbol : before.symbols) {
    const VariableInfo& was = symbol.variable();
    const Expr& now = after.scope.at(was.name);
    const Int step = now.constant() ? 1 : now.variable().step;
    if (!now.constant()) as_before.emplace_back(now, symbol);
    if (was.step % step != 0) conditions.push_back(IsMultiple(symbol, step));
    // A divisor alone moves each bound by less than itself.
    if (now.bounds().low - step >= was.bounds.low) conditions.push_back(symbol >= now.bounds().low);
    if (now.bounds().high + step <= was.bounds.high)
      conditions.push_back(symbol <= now.bounds().high);
  }
  // A fix only ever appends to the assumptions.
  for (size_t i = before.assumptions.size(); i < after.assumptions.size(); ++i)
    AddConjuncts(Substitute(after.assumptions[i].value, as_before), conditions);
  return conditions;
}

bool IsHonestRestriction(const Document& document, const std::vector<Expr>& conditions,
                         Solver& solver) {
  if (conditions.empty()) return true;
  const Restrictions restrictions(document, solver);
  return std::ranges::all_of(
             conditions,
             [&](const Expr& condition) { return restrictions.CanBeStated(condition); }) &&
         restrictions.LeavesChoice(conditions);
}

}  // namespace atomcheck
