// An attempt's rehearsals: the solver finds sizes for each, and their outcomes are judged here.
#include "src/formula/conditions.h"
#include "src/rehearsal/sweep_dials.h"
#include "src/sizes/attempt.h"

namespace atomcheck {

Pc SizeAttempt::PcOf(const PtxInstruction* text) const {
  return std::ranges::find(code_.operations, text, &Operation::text) - code_.operations.begin();
}

Answer SizeAttempt::Find(const Formulas& conditions, bool is_least) {
  const ClaimContext claims = context();
  ClaimBuilder builder(claims);
  std::vector<Expr> all, order = question_.document.symbols;
  for (const Formula& condition : conditions) all.push_back(builder.Condition(condition));
  for (const Formula& part : launch_.cluster) {
    if (!part.constant()) order.push_back(builder.Number(part));
  }
  return question_.solver.Solve(
      decider_.domain.assumed && bridge_.WithProducts(AllOf(all) && builder.Facts()),
      is_least ? order : std::vector<Expr>(), decider_.effort);
}

// The least sizes that steer as the rehearsal did, and the least at which the masks are open too.
std::vector<Suspect> SizeAttempt::SuspectsOf(Formulas conditions, const KernelFinding& found) {
  const std::vector<Expr> steering_symbols = bridge_.SymbolsIn(conditions);
  Replacement first_turns;
  for (const Passage* body : outline_.inductions) first_turns.Set(body->induction->turn, 0);
  FormulaSet masks;
  for (const Visit& visit : outline_.visits) {
    for (const Formula& literal : LiteralsOf(visit.moves)) {
      if (roles_->WithMasksOpen(literal).Is(1)) masks.insert(first_turns(literal));
    }
  }
  std::vector<Suspect> suspects;
  for (const bool opens_masks : {false, true}) {
    if (opens_masks) conditions.append_range(masks);
    const Answer answer = Find(conditions, true);
    const auto* const values = std::get_if<Assignment>(&answer);
    if (!values) continue;
    Suspect& suspect = suspects.emplace_back(SuspectAt(*values, {launch_.cluster}));
    suspect.pc = PcOf(found.place);
    suspect.doubt = Cat("with every mask open it breaks the rule `", found.rule, '`');
    suspect.steering_symbols = steering_symbols;
  }
  return suspects;
}

bool SizeAttempt::Judge(const Formulas& conditions, const KernelOutcome& outcome) {
  ++grounds_.rehearsals;
  const auto error = std::ranges::find_if(
      outcome.findings, [&](const KernelFinding& found) { return question_.IsError(found); });
  if (error != outcome.findings.end()) {
    std::vector<Suspect> suspects = SuspectsOf(conditions, *error);
    if (suspects.empty()) throw Unfollowed{PcOf(error->place), error->message};
    for (Suspect& suspect : suspects) AddSuspect(std::move(suspect));
    return false;
  }
  for (const KernelDoubt& doubt : outcome.doubts) {
    if (!doubt.rule || !question_.Allows(*doubt.rule))
      throw Unfollowed{PcOf(doubt.place), doubt.reason};
    grounds_.assumptions.push_back(Cat(*doubt.rule, " is waived by `allow`"));
  }
  if (!outcome.is_finished) throw Unfollowed{.reason = "a fault that `allow` waives ended a run"};
  for (const KernelFinding& found : outcome.findings) {
    if (depth_ == Depth::kThorough && warnings_.emplace(found.rule, found.place).second)
      warned_.append_range(SuspectsOf(conditions, found));
  }
  grounds_.assumptions.append_range(outcome.assumptions);
  grounds_.evidence = std::min(grounds_.evidence, outcome.evidence);
  return true;
}

void SizeAttempt::ProveOnChip() {
  const auto find = [&](const Formulas& conditions) -> std::optional<Valuation> {
    const Answer answer = Find(conditions, false);
    if (const auto* const unknown = std::get_if<Unknown>(&answer))
      throw Unfollowed{.reason =
                           Cat("Z3 could not tell which sizes steer it alike: ", unknown->reason)};
    const auto* const values = std::get_if<Assignment>(&answer);
    return values ? std::optional(bridge_.ValuesIn(*values)) : std::nullopt;
  };
  Run([&] {
    const Dials dials(launch_, outline_, *roles_, tiles_, algebra_);
    const Script script(launch_, *loops_, outline_, *roles_, tiles_, views_);
    const bool is_sound = SweepDials(script, dials, question_.RunUntilDeadline(),
                                     {find, std::bind_front(&SizeAttempt::Judge, this)});
    is_rehearsed_ = is_sound && grounds_.rehearsals > 0;
  });
}

}  // namespace atomcheck
