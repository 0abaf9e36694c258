#include "src/verify/verify.h"

#include <algorithm>

#include "sim/warp_traffic.h"
#include "src/lower/lower.h"
#include "src/verify/banks.h"
#include "src/verify/conditions.h"
#include "src/verify/descriptor_calls.h"
#include "src/verify/tma_calls.h"

namespace atomcheck {
namespace {

// To the witness, and for those that are `mentioned` to the message too.
void AddSymbolValues(const std::vector<Expr>& symbols, const std::vector<Expr>& mentioned,
                     const Assignment& counterexample, Finding& finding) {
  std::vector<std::string> values;
  for (const Expr& symbol : symbols) {
    const VariableInfo& info = symbol.variable();
    const Int value = counterexample(symbol);
    if (info.period != 0 && value == 0) continue;
    finding.witness.emplace_back(info.name, value);
    if (Contains(mentioned, symbol)) values.push_back(Cat(info.name, " = ", value));
  }
  if (!values.empty()) finding.message = Cat("with ", Join(values, ", "), ": ", finding.message);
}

class Verification {
 public:
  Verification(const Document& document, const Program& program, const VerifyOptions& options,
               Solver& solver)
      : document_(document),
        program_(program),
        options_(options),
        decider_{.solver = solver,
                 .domain = {program.symbols, program.assumed},
                 .effort = options.effort,
                 .minimizes = options.minimizes_witnesses,
                 .writes_scripts = options.writes_obligations},
        report_{.evidence = program.evidence,
                .architecture = program.architecture->name,
                .assumptions = program.assumptions,
                .calls = DescribeTmaCalls(program)} {
    report_.calls.append_range(DescribeDescriptors(program));
  }

  Report Run() {
    const std::optional<Assignment> least = LeastValues();
    if (!least) return report_;
    decider_.Expect(program_.parts);
    for (const Part& part : program_.parts) {
      CheckPart(part);
      if (options_.stops_at_first_faulty_part && report_.verdict == Verdict::kRefuted) break;
    }
    if (report_.checks.empty() && !document_.kernel)
      throw InputError("there is nothing to verify: no atom, tensor, tensor map or step");
    decider_.solver.Expect({}, 0);
    RequireMeaningfulSteps();
    for (const Step& step : program_.steps) MeasureStep(step, *least);
    if (options_.deny_warnings && report_.CountOf(Severity::kWarning) > 0)
      report_.verdict = Verdict::kRefuted;
    std::ranges::stable_sort(report_.findings, {}, &Finding::severity);
    return std::move(report_);
  }

 private:
  // Assumptions that cannot hold would prove anything.
  std::optional<Assignment> LeastValues() {
    const Answer answer = decider_.LeastValues();
    if (const auto* values = std::get_if<Assignment>(&answer)) return *values;
    if (std::holds_alternative<NoSolution>(answer)) {
      throw InputError(
          "the assumptions contradict each other or the symbols' declarations",
          document_.source.LocationOf(document_.source.Find("assume") ? "assume" : "symbols"));
    }
    report_.verdict = Verdict::kUndecided;
    report_.checks.push_back({Rule::kInvalidInput, Subject::Assumptions(), Verdict::kUndecided,
                              Method::kZ3, "it is not known whether they can all hold"});
    return std::nullopt;
  }

  void Assume(const std::string& words) {
    if (!std::ranges::contains(report_.assumptions, words)) report_.assumptions.push_back(words);
  }

  bool IsWaived(Rule rule) {
    if (!std::ranges::contains(document_.allowed, rule)) return false;
    Assume(Cat(rule, " is waived by `allow`"));
    return true;
  }

  void AddCheck(const Check& check) {
    const auto same = std::ranges::find_if(report_.checks, [&](const Check& other) {
      return other.rule == check.rule && other.subject == check.subject &&
             other.waived == check.waived;
    });
    if (!check.waived) report_.verdict = std::max(report_.verdict, check.verdict);
    if (same == report_.checks.end()) return report_.checks.push_back(check);
    if (std::pair(check.verdict, check.method) > std::pair(same->verdict, same->method))
      *same = check;
  }

  void AddFinding(Finding finding) {
    const bool repeats = std::ranges::any_of(report_.findings, [&](const Finding& other) {
      return other.message == finding.message && other.location.line == finding.location.line;
    });
    if (!repeats) report_.findings.push_back(std::move(finding));
  }

  void AddObligations(const Part& part, const Requirement& requirement, const Decision& decision,
                      Verdict verdict) {
    for (const std::string& script : decision.scripts) {
      std::string subject = ToString(part.subject);
      std::ranges::replace_if(subject, [](unsigned char c) { return !std::isalnum(c); }, '_');
      report_.obligations.push_back(
          {Cat(report_.obligations.size() + 1, '-', subject.substr(0, 60), '-', requirement.rule),
           Cat("; ", requirement.rule, " of ", subject, ": ", verdict, "\n", script)});
    }
  }

  // It bears on the verdict only where the warning itself would.
  void LeaveWarningOpen(Rule rule, const Subject& subject, const std::string& reason) {
    if (options_.deny_warnings)
      return AddCheck({rule, subject, Verdict::kUndecided, Method::kZ3, reason});
    Assume(Cat(subject, " needs no ", rule, " warning, which could not be decided"));
  }

  void CheckPart(const Part& part) {
    for (const auto& [rule, reason] : part.doubts)
      AddCheck({rule, part.subject, Verdict::kUndecided, Method::kZ3, reason, IsWaived(rule)});
    std::vector<Rule> broken;
    for (const Requirement& requirement : part.requirements) {
      const auto is_broken = [&](Rule rule) { return std::ranges::contains(broken, rule); };
      if (std::ranges::any_of(requirement.after, is_broken)) continue;
      const Decision decision =
          At(requirement.location, [&] { return decider_.Decide(requirement); });
      const auto* undecided = std::get_if<Undecided>(&decision.outcome);
      const Verdict verdict = decision.proved() ? Verdict::kProved
                              : undecided       ? Verdict::kUndecided
                                                : Verdict::kRefuted;
      const bool waived = !decision.proved() && IsWaived(requirement.rule);
      const bool advisory = waived || requirement.severity == Severity::kWarning;
      // A warning is no obligation: a document is proved without it.
      if (!advisory) AddObligations(part, requirement, decision, verdict);
      if (requirement.severity == Severity::kError) {
        AddCheck({requirement.rule, part.subject, verdict, decision.method,
                  undecided ? undecided->reason : "", waived});
      }
      if (undecided && requirement.severity == Severity::kWarning && !waived)
        LeaveWarningOpen(requirement.rule, part.subject, undecided->reason);
      if (!decision.refuted() || waived) continue;
      Finding finding =
          FindingOf(part, requirement, program_.symbols, decision.refuted()->smallest);
      if (requirement.severity == Severity::kError) {
        broken.push_back(requirement.rule);
        // The verdict is settled, so further faults are worth only a quick look.
        decider_.effort = Solver::kQuickEffort;
      }
      if (report_.findings.size() < options_.findings_with_conditions)
        finding.conditions = SufficientConditions(decider_, requirement);
      AddFinding(std::move(finding));
    }
  }

  // A waiver must not prove a step that was never checked.
  void RequireMeaningfulSteps() {
    for (size_t i = 0; i < program_.steps.size() && report_.verdict == Verdict::kProved; ++i) {
      const Step& step = program_.steps[i];
      const bool moves_nothing = std::holds_alternative<WaitIssue>(step.issue) ||
                                 std::holds_alternative<ReplaceIssue>(step.issue) ||
                                 std::holds_alternative<BarrierIssue>(step.issue);
      if (!step.moves.empty() || moves_nothing) continue;
      AddCheck({Rule::kWrongElement, Subject::OfStep(i), Verdict::kUndecided, Method::kZ3,
                "a waived fault leaves the step without a meaning"});
    }
  }

  void MeasureStep(const Step& step, const Assignment& least) {
    StepReport& entry = report_.steps.emplace_back(StepReport{.title = step.title,
                                                              .line = step.location.line,
                                                              .tx_bytes = step.tx_bytes,
                                                              .descriptors = DescriptorsOf(step)});
    const Subject subject = Subject::OfStep(report_.steps.size() - 1);
    const auto* issue = std::get_if<LaneIssue>(&step.issue);
    if (!issue) return;
    if (decider_.solver.IsOutOfTime())
      return AddCheck({Rule::kBankConflict, subject, Verdict::kUndecided, Method::kEnumeration,
                       std::string(kOutOfTime)});
    const MeasuredStep measured =
        At(step.location, [&] { return MeasureForAllSymbols(*issue, program_, decider_, least); });
    entry.traffic = measured.traffic;
    const std::optional<BankUse>& use = entry.traffic.banks;
    const bool is_faulty = std::ranges::any_of(report_.findings, [&](const Finding& finding) {
      return finding.subject == subject &&
             (finding.rule == Rule::kMisaligned || finding.rule == Rule::kNotContiguous);
    });
    if (is_faulty || (!HasConflict(entry.traffic) && !measured.is_open) ||
        IsWaived(Rule::kBankConflict))
      return;
    if (!HasConflict(entry.traffic))
      return LeaveWarningOpen(Rule::kBankConflict, subject,
                              "it is not known for every value of the symbols");
    const Tensor* tensor = program_.FindTensor(step.tensor(use->side));
    const int64_t first_thread = use->warp * program_.architecture->warp_lanes;
    Finding finding{.rule = Rule::kBankConflict,
                    .severity = Severity::kWarning,
                    .location = tensor ? tensor->location : step.location,
                    .subject = subject,
                    .message = ConflictText(step.title, *use)};
    std::vector<Expr> telling = measured.mentioned;
    std::erase_if(telling, [&](const Expr& symbol) { return measured.symbols(symbol) == 0; });
    AddSymbolValues(measured.mentioned, telling, measured.symbols, finding);
    finding.witness.insert(finding.witness.end(), {{"thread", first_thread + use->lanes[0]},
                                                   {"other_thread", first_thread + use->lanes[1]},
                                                   {"call", use->call},
                                                   {"bank", use->bank}});
    AddFinding(std::move(finding));
  }

  const Document& document_;
  const Program& program_;
  const VerifyOptions& options_;
  Decider decider_;
  Report report_;
};

}  // namespace

Finding FindingOf(const Part& part, const Requirement& requirement,
                  const std::vector<Expr>& symbols, const Assignment& counterexample) {
  Finding finding{.rule = requirement.rule,
                  .severity = requirement.severity,
                  .location = requirement.location,
                  .subject = part.subject,
                  .message = requirement.describe(counterexample),
                  .side = requirement.side};
  AddSymbolValues(symbols, Mentioned(symbols, ExpressionsOf(requirement.claim)), counterexample,
                  finding);
  for (const auto& [name, value] : requirement.shown) {
    const auto is_named = [&](const auto& entry) { return entry.first == name; };
    if (std::ranges::none_of(finding.witness, is_named))
      finding.witness.emplace_back(name, counterexample(value));
  }
  return finding;
}

void StartClock(const VerifyOptions& options, Solver& solver) {
  if (options.time_limit)
    solver.SetDeadline(std::chrono::steady_clock::now() + *options.time_limit);
}

Report Verify(const Document& document, const Program& program, const VerifyOptions& options,
              Solver& solver) {
  return Verification(document, program, options, solver).Run();
}

Report WithinTimeLimit(const VerifyOptions& options, Solver& solver,
                       const std::function<Report()>& work) {
  StartClock(options, solver);
  try {
    return work();
  } catch (const InputError& error) {
    return Report::Invalid(error);
  } catch (const OutOfTime& error) {
    return {.verdict = Verdict::kUndecided,
            .evidence = Evidence::kUser,
            .architecture = options.read.architecture,
            .doubts = {{.reason = Cat("before any claim was decided, ", error.what())}}};
  }
}

Document ReadInTime(std::string_view text, const ReadOptions& options, const Solver& solver) {
  const Limited limited(solver.deadline());
  return ReadDocument(text, options);
}

Program LowerInTime(const Document& document, const Solver& solver) {
  const Limited limited(solver.deadline());
  return Lower(document);
}

Report Verify(std::string_view text, const VerifyOptions& options, Solver& solver) {
  return WithinTimeLimit(options, solver, [&] {
    const Document document = ReadInTime(text, options.read, solver);
    if (document.kernel) document.kernel->source.Fail("a [kernel] cannot be used here");
    return Verify(document, LowerInTime(document, solver), options, solver);
  });
}

}  // namespace atomcheck
