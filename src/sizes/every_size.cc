#include "src/sizes/every_size.h"

#include "src/expr/tighten.h"
#include "src/kernel/findings.h"
#include "src/sizes/contract.h"
#include "src/sizes/opening.h"
#include "src/sizes/replay.h"
#include "src/verify/conditions.h"

namespace atomcheck {
namespace {

constexpr size_t kMostReplays = 8;
// Where there is no proof, the kernel is at least run with each symbol near these: past one tile,
// past a few, and past a pipeline's stages.
constexpr std::array<Int, 3> kTrialSizes = {65, 257, 1025};
constexpr int64_t kMostTrialClusters = 64;

class SizeJudge {
 public:
  SizeJudge(const SizeQuestion& question, KernelOutcome& outcome)
      : question_(question),
        symbols_(question.document.symbols),
        outcome_(outcome),
        tried_{question.least_sizes} {}

  EverySize Go() {
    NoteSizes(question_.least_sizes, outcome_.findings);
    if (question_.has_loads) {
      Doubt(nullptr, "one table has data and another has only `values`");
      return std::move(judged_);
    }
    const bool seeks_contract = question_.verify.findings_with_conditions > 0 && !symbols_.empty();
    if (IsRefuted() && !seeks_contract) return std::move(judged_);
    SizeAttempt attempt(question_, LaunchableSizes(),
                        IsRefuted() ? SizeAttempt::Depth::kGlance : SizeAttempt::Depth::kThorough);
    attempt.ProveClaims();
    ReplayAll(attempt, attempt.suspects().empty() ? std::vector<Suspect>() : attempt.Leads());
    if (attempt.can_rehearse() && (!IsRefuted() || attempt.suspects().empty()))
      attempt.ProveOnChip();
    judged_.obligations = attempt.grounds().obligations;
    if (attempt.is_proved() && !IsRefuted()) {
      Accept(attempt);
      return std::move(judged_);
    }
    ReplayAll(attempt, attempt.Leads());
    ReplayAll(attempt, IsRefuted() ? std::vector<Suspect>() : Trials(attempt));
    if (!IsRefuted()) {
      DoubtFor(attempt);
    } else if (seeks_contract) {
      judged_.contract = FindContract(question_, attempt);
    }
    return std::move(judged_);
  }

 private:
  bool IsRefuted() const {
    return std::ranges::any_of(
        outcome_.findings, [&](const KernelFinding& found) { return question_.IsError(found); });
  }

  void Assume(const std::string& words) {
    if (!std::ranges::contains(outcome_.assumptions, words)) outcome_.assumptions.push_back(words);
  }

  // The driver refuses a launch aloud, so sizes at which it would are only warned of.
  Expr LaunchableSizes() {
    const Decider decider{question_.solver, {symbols_, question_.program.assumed}};
    Expr launchable = question_.program.assumed;
    for (Requirement& requirement : LaunchRequirements(question_)) {
      const Decision decision = decider.Decide(requirement);
      if (decision.proved()) continue;
      const Expr& holds = std::get<Holds>(requirement.claim).conclusion;
      launchable = launchable && holds;
      Assume(Cat("the kernel is launched only where ", holds));
      if (!decision.refuted() || question_.Allows(requirement.rule)) continue;
      requirement.severity = Severity::kWarning;
      Finding& warning = judged_.warnings.emplace_back(
          FindingOf({Subject::OfKernel(question_.launch.entry->name)}, requirement, symbols_,
                    decision.refuted()->smallest));
      warning.conditions = SufficientConditions(decider, requirement);
    }
    return launchable;
  }

  // It keeps the findings that are new.
  void Take(const SizeAttempt& attempt, const Suspect& suspect) {
    const std::optional<KernelOutcome> replayed = Replay(question_, attempt, suspect);
    if (!replayed) return;
    const Settings sizes = SettingsOf(symbols_, suspect.sizes);
    if (replayed->is_finished && !std::ranges::contains(tried_, sizes)) tried_.push_back(sizes);
    const size_t before = outcome_.findings.size();
    for (const KernelFinding& found : replayed->findings) {
      const auto is_same = [&](const KernelFinding& known) {
        return known.rule == found.rule && known.severity == found.severity &&
               known.place == found.place;
      };
      if (std::ranges::none_of(std::span(outcome_.findings).first(before), is_same))
        outcome_.findings.push_back(found);
    }
  }

  // Until one shows a fault.
  void ReplayAll(const SizeAttempt& attempt, const std::vector<Suspect>& suspects) {
    size_t replays = 0;
    for (const Suspect& suspect : suspects) {
      if (IsRefuted() || question_.solver.IsOutOfTime() || replays == kMostReplays) return;

      if (!replayed_
               .emplace(suspect.sizes, suspect.clusters, suspect.at.values(),
                        suspect.is_wrap() ? suspect.pc : 0)
               .second)
        continue;
      ++replays;
      Take(attempt, suspect);
    }
  }

  std::optional<Assignment> SizesNear(const Expr& assumed, Int wanted) const {
    std::optional<Assignment> sizes;
    const Substitution tightened = Tighten(assumed);
    Expr narrowed = assumed;
    for (const Expr& symbol : symbols_) {
      const Expr is_large =
          narrowed && symbol >= std::min(wanted, Substitute(symbol, tightened).bounds().high);
      const Answer answer = question_.solver.Solve(is_large, symbols_, Solver::kQuickEffort);
      if (!std::holds_alternative<Assignment>(answer)) continue;
      sizes = std::get<Assignment>(answer);
      narrowed = is_large;
    }
    return sizes;
  }

  // Of a large grid, they run the first cluster and the last.
  std::vector<Suspect> Trials(const SizeAttempt& attempt) const {
    std::vector<Suspect> trials;
    for (const Int wanted : kTrialSizes) {
      const std::optional<Assignment> sizes = SizesNear(attempt.decider().domain.assumed, wanted);
      if (!sizes) continue;
      Dim3 last{};
      Int clusters = 1;
      for (size_t axis = 0; const Expr& blocks : question_.document.kernel->grid) {
        last[axis] = Narrow((*sizes)(blocks)) / question_.launch.cluster[axis] - 1;
        clusters *= last[axis++] + 1;
      }
      trials.push_back({.sizes = (*sizes)(symbols_),
                        .clusters = clusters > kMostTrialClusters ? std::vector{Dim3{}, last}
                                                                  : std::vector<Dim3>()});
    }
    return trials;
  }

  void Accept(const SizeAttempt& attempt) {
    const SizeAttempt::Grounds& grounds = attempt.grounds();
    for (const Suspect& suspect : attempt.warned()) Take(attempt, suspect);
    for (const std::string& words : grounds.assumptions) Assume(words);
    std::erase(outcome_.assumptions, kNoStageIsReused);
    outcome_.evidence = std::min(outcome_.evidence, grounds.evidence);
    judged_.by_z3 = grounds.rules;
  }

  void Doubt(const PtxInstruction* place, const std::string& why) {
    std::vector<std::string> runs;
    for (const Settings& sizes : tried_) runs.push_back(SizesText(sizes));
    outcome_.doubts.push_back(
        {.place = place,
         .reason = symbols_.empty() ? Cat("it is not proved for every table: ", why,
                                          "; --load gives a table its data")
                                    : Cat("it is not proved for every size: ", why,
                                          ". It was run with ", Join(runs, "; and with "))});
  }

  void DoubtFor(const SizeAttempt& attempt) {
    Unfollowed why =
        attempt.obstacle().value_or(Unfollowed{.reason = "no sizes were found to rehearse"});
    const Findings places(attempt.code());
    if (!attempt.suspects().empty() &&
        (!attempt.obstacle() || places.TextAt(attempt.suspects().front().pc))) {
      const Suspect& first = attempt.suspects().front();
      why = {first.pc, Cat(first.doubt, ", though no run showed a fault")};
    }
    Doubt(places.TextAt(why.pc), why.reason);
  }

  const SizeQuestion& question_;
  const std::vector<Expr>& symbols_;
  KernelOutcome& outcome_;
  EverySize judged_;
  std::vector<Settings> tried_;
  std::set<std::tuple<std::vector<Int>, std::vector<Dim3>, std::map<AtomId, Int>, Pc>> replayed_;
};

}  // namespace

std::optional<Settings> LeastSizes(const Document& document, const Program& program,
                                   Solver& solver) {
  Expr launches = program.assumed;
  for (size_t axis = 0; const Expr& blocks : document.kernel->grid) {
    const std::vector<Expr>& cluster = document.kernel->cluster;
    launches = launches && blocks >= 1 &&
               (axis < cluster.size() ? IsMultiple(blocks, cluster[axis]) : Expr(true));
    ++axis;
  }
  const Answer answer = solver.Solve(launches, document.symbols);
  const auto* const values = std::get_if<Assignment>(&answer);
  return values ? std::optional(SettingsOf(document.symbols, (*values)(document.symbols)))
                : std::nullopt;
}

EverySize JudgeEverySize(const SizeQuestion& question, KernelOutcome& outcome) {
  return SizeJudge(question, outcome).Go();
}

void AddEverySize(const EverySize& judged, std::span<Finding> findings, Report& report) {
  for (Finding& finding : findings) {
    if (finding.severity == Severity::kError) finding.conditions = judged.contract;
  }
  report.findings.append_range(judged.warnings);
  for (const auto& [name, script] : judged.obligations)
    report.obligations.push_back({Cat(report.obligations.size() + 1, '-', name), script});
  for (const Rule rule : judged.by_z3) {
    const Subject kernel = report.checks.back().subject;
    const auto check = std::ranges::find_if(report.checks, [&](const Check& made) {
      return made.rule == rule && made.subject == kernel;
    });
    if (check == report.checks.end()) {
      report.checks.push_back({rule, kernel});
    } else {
      check->method = Method::kZ3;
    }
  }
}

}  // namespace atomcheck
