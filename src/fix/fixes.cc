#include "src/fix/fixes.h"

#include <algorithm>
#include <set>

#include "src/fix/attempts.h"
#include "src/fix/cost.h"
#include "src/fix/intent.h"
#include "src/fix/proposals.h"

namespace atomcheck {
namespace {

constexpr size_t kMostFixes = 4;
// Independent faults need a proposal each. A search for such a combination is long, so few are
// made.
constexpr int kMostProposalsInAFix = 8;
constexpr int kMostCombinedFixes = 2;
constexpr int kMostDeadEnds = 4;
// The search gets a tenth of the time limit, or this if it is more.
constexpr std::chrono::seconds kLeastSearchTime{5};

bool IsError(const Finding& finding) { return finding.severity == Severity::kError; }

Proposals Propose(const Version& faulty, const std::vector<Finding>& findings) {
  Proposals proposals;
  for (const Finding& finding : findings) {
    for (const auto propose : {ProposeTrueTraits, ProposeForTma, ProposeForCopies,
                               ProposeForOperands, ProposeForOrder, ProposeConditions}) {
      try {
        propose(faulty, finding, proposals);
      } catch (const InputError&) {
        continue;  // A guess that cannot even be written down is no guess.
      }
    }
  }
  return proposals;
}

std::vector<Finding> ErrorsAmong(std::vector<Finding> findings) {
  std::erase_if(findings, std::not_fn(IsError));
  return findings;
}

// How far verification gets in a refuted document, and what stops it there.
struct Frontier {
  // A fault in a step that a fix added is less far than one in the author's step beside it.
  struct Place {
    bool is_step = false;
    size_t index = 0;
    bool is_authors = true;

    auto operator<=>(const Place&) const = default;
  };

  Place place;
  std::multiset<std::pair<Rule, std::string>> faults;  // Each with the tensor that it points at.

  bool Has(Rule rule) const {
    return std::ranges::any_of(faults, [&](const auto& fault) { return fault.first == rule; });
  }
};

Frontier FrontierOf(const Version& version, const Report& report) {
  const std::vector<Part>& parts = version.program.parts;
  const Subject& subject = report.findings.front().subject;
  Frontier frontier;
  if (const std::optional<size_t> step = subject.step()) {
    const StepId id = version.step_ids[*step];
    frontier.place = {.is_step = true, .index = id.authors, .is_authors = id.added == 0};
  } else {
    frontier.place.index = std::ranges::find(parts, subject, &Part::subject) - parts.begin();
  }
  for (const Finding& finding : report.findings) {
    if (!IsError(finding) || finding.subject != subject) continue;
    const auto tensor = std::ranges::find_if(version.program.tensors, [&](const Tensor& t) {
      return t.location.line == finding.location.line &&
             t.location.column == finding.location.column;
    });
    frontier.faults.emplace(finding.rule,
                            tensor == version.program.tensors.end() ? "" : tensor->name);
  }
  return frontier;
}

// An atom that does not fit ends its step's checks, which only looks like fewer faults.
bool Advances(const Frontier& from, const Frontier& to) {
  if (to.place != from.place) return to.place > from.place;
  return !std::ranges::includes(to.faults, from.faults) && !to.Has(Rule::kAtomShape);
}

// Some changes to the author's document, and what comes of them.
struct Candidate {
  Changes changes;
  const Attempt* attempt;
};

bool IsBetter(const Candidate& a, const Candidate& b) {
  const Attempt &x = *a.attempt, &y = *b.attempt;
  if (IsCheaper(x.costs, y.costs) != IsCheaper(y.costs, x.costs))
    return IsCheaper(x.costs, y.costs);
  return std::tuple(!x.is_proved(), x.report.findings.size(), a.changes.size()) <
         std::tuple(!y.is_proved(), y.report.findings.size(), b.changes.size());
}

Fix AsFix(const Candidate& candidate) {
  const Attempt& attempt = *candidate.attempt;
  std::vector<std::string> changes, costs;
  for (const Change& change : candidate.changes) changes.push_back(change.words);
  for (const Cost& cost : attempt.costs) costs.push_back(cost.words);
  return {
      .summary = Cat(Join(changes, "; "), costs.empty() ? "" : "; this ", Join(costs, ", and ")),
      .document = attempt.text,
      .calls = attempt.report.calls,
      .costs = attempt.costs};
}

std::vector<Fix> BestOf(std::vector<Candidate> candidates) {
  std::ranges::stable_sort(candidates, IsBetter);
  std::vector<Fix> fixes;
  for (const Candidate& candidate : candidates) {
    if (fixes.size() < kMostFixes &&
        !std::ranges::contains(fixes, candidate.attempt->text, &Fix::document))
      fixes.push_back(AsFix(candidate));
  }
  return fixes;
}

class FixSearch {
 public:
  FixSearch(const Faulty& faulty, const Report& report, const ReadOptions& read, Solver& solver)
      : report_(report), attempts_(faulty, report, read, solver) {}

  std::vector<Fix> ForErrors() {
    const std::vector<Candidate> starts =
        StepsForward(attempts_.original(), {}, report_, ErrorsAmong(report_.findings));
    std::vector<Candidate> found;
    for (const Candidate& start : starts) {
      if (start.attempt->is_proved()) found.push_back(Pruned(start));
    }
    int combined = 0;
    for (const Candidate& start : starts) {
      const bool may_be_best = std::ranges::all_of(found, [&](const Candidate& other) {
        return IsCheaper(start.attempt->costs, other.attempt->costs);
      });
      if (start.attempt->is_proved() || !may_be_best || combined == kMostCombinedFixes) continue;
      if (const std::optional<Candidate> whole = Complete(start, kMostProposalsInAFix - 1)) {
        found.push_back(Pruned(*whole));
        ++combined;
      }
    }
    return BestOf(found);
  }

  std::vector<Fix> ForWarning(const Finding& warning) {
    const auto count = [&](const Report& report) {
      return std::ranges::count(report.findings, warning.rule, &Finding::rule);
    };
    const auto mends = [&](const Proposal&, const Attempt& attempt) {
      return attempt.is_proved() && count(attempt.report) < count(report_);
    };
    return BestOf(Try(attempts_.original(), {}, {warning}, mends));
  }

 private:
  using Test = std::function<bool(const Proposal&, const Attempt&)>;

  // The proposals for `findings` that help, each on top of the changes that gave `from`. Best
  // first.
  std::vector<Candidate> Try(const Version& from, const Changes& made,
                             const std::vector<Finding>& findings, const Test& helps) {
    std::vector<Candidate> helpful;
    for (const Ladder& ladder : Propose(from, findings).ladders) {
      for (const Proposal& proposal : ladder) {
        Changes changes = made;
        changes.insert(changes.end(), proposal.changes.begin(), proposal.changes.end());
        const Attempt* attempt = attempts_.With(changes);
        if (!attempt || !helps(proposal, *attempt) || !KeepsTransfers(from, attempt->version()))
          continue;
        if (!std::ranges::contains(helpful, attempt, &Candidate::attempt))
          helpful.push_back({changes, attempt});
        break;
      }
    }
    std::ranges::stable_sort(helpful, IsBetter);
    return helpful;
  }

  std::vector<Candidate> StepsForward(const Version& from, const Changes& made,
                                      const Report& report, const std::vector<Finding>& errors) {
    const Frontier frontier = FrontierOf(from, report);
    return Try(from, made, errors, [&](const Proposal& proposal, const Attempt& attempt) {
      if (attempt.is_proved()) return true;
      const Frontier next = FrontierOf(attempt.version(), attempt.report);
      return Advances(frontier, next) || (proposal.opens && next.Has(*proposal.opens));
    });
  }

  // Takes the cheapest step forward each time, and backs out of a few dead ends.
  std::optional<Candidate> Complete(const Candidate& partial, int proposals_left) {
    const Attempt& attempt = *partial.attempt;
    if (attempt.is_proved()) return partial;
    if (dead_ends_ >= kMostDeadEnds || attempts_.is_spent()) return std::nullopt;
    std::vector<Candidate> steps;
    if (proposals_left > 0)
      steps = StepsForward(attempt.version(), partial.changes, attempt.report,
                           ErrorsAmong(attempts_.FindingsWithConditions(attempt)));
    dead_ends_ += steps.empty();
    for (const Candidate& next : steps) {
      if (std::optional<Candidate> whole = Complete(next, proposals_left - 1)) return whole;
    }
    return std::nullopt;
  }

  // Without each change that the others make needless.
  Candidate Pruned(Candidate whole) {
    for (size_t i = 0; i < whole.changes.size() && whole.changes.size() > 1;) {
      Changes fewer = whole.changes;
      fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(i));
      const Attempt* attempt = attempts_.With(fewer);
      if (attempt && attempt->is_proved() && !IsCheaper(whole.attempt->costs, attempt->costs)) {
        whole = {fewer, attempt};
      } else {
        ++i;
      }
    }
    return whole;
  }

  const Report& report_;
  Attempts attempts_;
  int dead_ends_ = 0;
};

}  // namespace

std::chrono::seconds SearchTimeOf(const VerifyOptions& options) {
  return std::max(kLeastSearchTime, options.time_limit.value_or(kUsualTimeLimit) / 10);
}

void AddFixes(const Faulty& faulty, const VerifyOptions& options, Solver& solver, Report& report) {
  if (report.findings.empty() || solver.IsOutOfTime()) return;
  const TimeShare share(solver, SearchTimeOf(options));
  const Report found = report;
  FixSearch search(faulty, found, options.read, solver);
  const bool has_errors = found.CountOf(Severity::kError) > 0;
  const std::vector<Fix> for_errors = has_errors ? search.ForErrors() : std::vector<Fix>{};
  for (Finding& finding : report.findings) {
    if (IsError(finding)) finding.fixes = for_errors;
    if (!has_errors && !solver.IsOutOfTime()) finding.fixes = search.ForWarning(finding);
  }
  if (solver.IsOutOfTime()) report.advice.emplace_back(kSearchRanOut);
}

}  // namespace atomcheck
