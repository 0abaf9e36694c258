#include "src/fix/fixes.h"

#include <algorithm>
#include <map>

#include "src/fix/same_bytes.h"
#include "src/lower/lower.h"

namespace atomcheck {
namespace {

constexpr size_t kMostFixesPerFinding = 4;
// How many changes one fix may combine, and how many documents one search may verify.
constexpr int kMostChanges = 4;
constexpr size_t kMostVerifications = 120;

int64_t CountOf(const Report& report, Rule rule) {
  return std::ranges::count(report.findings, rule, &Finding::rule);
}

Candidates Propose(const Faulty& faulty, const Finding& finding) {
  Candidates candidates;
  for (const auto propose :
       {ProposeConditions, ProposeTrueTraits, ProposeForTma, ProposeForSteps}) {
    try {
      propose(faulty, finding, candidates);
    } catch (const InputError&) {
      continue;  // A guess that cannot even be written down is no guess.
    }
  }
  return candidates;
}

class FixSearch {
 public:
  FixSearch(const VerifyOptions& options, Solver& solver)
      : options_{.read = options.read}, solver_(solver) {
    options_.minimizes_witnesses = false;
    options_.effort = Solver::kQuickEffort;
    options_.findings_with_conditions = 1;
    options_.time_limit.reset();
  }

  std::vector<Fix> For(const Faulty& faulty, const Report& report, const Finding& finding,
                       int changes_left) {
    std::vector<std::pair<int64_t, Fix>> by_warnings;
    std::vector<Candidate> partial;
    for (const Candidate& candidate : Propose(faulty, finding)) {
      if (by_warnings.size() == (changes_left == kMostChanges ? kMostFixesPerFinding : 1)) break;
      const Report* after = Try(faulty, finding, candidate);
      if (!after) continue;
      if (after->verdict == Verdict::kProved) {
        if (finding.severity == Severity::kWarning &&
            CountOf(*after, finding.rule) >= CountOf(report, finding.rule)) {
          continue;
        }
        by_warnings.push_back({after->CountOf(Severity::kWarning),
                               {candidate.summary, candidate.text, after->calls}});
      } else if (after->verdict == Verdict::kRefuted && MakesProgress(report, *after, finding)) {
        partial.push_back(candidate);
      }
    }
    // Independent faults need one change each.
    for (const Candidate& candidate : partial) {
      if (!by_warnings.empty() || changes_left == 1) break;
      for (Fix& rest : Continue(candidate, changes_left - 1)) {
        rest.summary = Cat(candidate.summary, "; ", rest.summary);
        by_warnings.emplace_back(0, std::move(rest));
      }
    }
    std::ranges::stable_sort(by_warnings, {}, [](const auto& entry) { return entry.first; });
    std::vector<Fix> fixes;
    fixes.reserve(by_warnings.size());
    for (auto& [warnings, fix] : by_warnings) fixes.push_back(std::move(fix));
    return fixes;
  }

 private:
  static bool MakesProgress(const Report& before, const Report& after, const Finding& finding) {
    return CountOf(after, finding.rule) < CountOf(before, finding.rule);
  }

  const Report* Try(const Faulty& faulty, const Finding& finding, const Candidate& candidate) {
    if (candidate.text == faulty.text) return nullptr;
    auto known = reports_.find(candidate.text);
    if (known == reports_.end()) {
      if (reports_.size() == kMostVerifications || solver_.IsOutOfTime()) return nullptr;
      known = reports_.emplace(candidate.text, Verify(candidate.text, options_, solver_)).first;
    }
    if (known->second.verdict == Verdict::kInvalid) return nullptr;
    const bool keeps_bytes =
        !candidate.reshapes_transfers || LeavesSameBytes(faulty, finding, candidate, options_.read);
    return keeps_bytes ? &known->second : nullptr;
  }

  std::vector<Fix> Continue(const Candidate& candidate, int changes_left) {
    const Document document = ReadDocument(candidate.text, options_.read);
    const Program program = Lower(document);
    const Report& report = reports_.at(candidate.text);
    return For({candidate.text, document, program}, report, report.findings.front(), changes_left);
  }

  VerifyOptions options_;
  Solver& solver_;
  std::map<std::string, Report> reports_;
};

}  // namespace

const TensorDecl* Faulty::TensorNamed(const std::string& name) const {
  const auto found = std::ranges::find(document.tensors, name, &TensorDecl::name);
  return found == document.tensors.end() ? nullptr : &*found;
}

void AddFixes(const Faulty& faulty, const VerifyOptions& options, Solver& solver, Report& report) {
  FixSearch search(options, solver);
  for (Finding& finding : report.findings) {
    if (solver.IsOutOfTime()) return;
    // A warning's fix would leave the errors in place.
    if (finding.severity == Severity::kWarning && report.CountOf(Severity::kError) > 0) continue;
    finding.fixes = search.For(faulty, report, finding, kMostChanges);
  }
}

}  // namespace atomcheck
