#include "src/launch/kernel_report.h"

#include <algorithm>
#include <set>

namespace atomcheck {
namespace {

// Other rules are listed where a finding or a doubt names them.
std::vector<Rule> RulesOfEveryRun(const KernelLaunch& launch) {
  std::vector<Rule> rules = {Rule::kMisaligned, Rule::kOutOfBounds,       Rule::kDataRace,
                             Rule::kWriteRace,  Rule::kProxyFence,        Rule::kDeadlock,
                             Rule::kExpectTx,   Rule::kUninitializedRead, Rule::kInvalidUse};
  if (!launch.statements.empty())
    rules.insert(rules.end(), {Rule::kWrongElement, Rule::kNotCovered});
  return rules;
}

Check CheckOf(Rule rule, const KernelOutcome& outcome, const Subject& subject) {
  Check check{rule, subject, Verdict::kProved, Method::kExecution};
  const auto is_error = [](const KernelFinding& found) {
    return found.severity == Severity::kError;
  };
  const auto breaks = [&](const KernelFinding& found) {
    return is_error(found) && found.rule == rule;
  };
  const auto doubt = std::ranges::find_if(
      outcome.doubts, [&](const KernelDoubt& open) { return open.rule.value_or(rule) == rule; });
  if (std::ranges::any_of(outcome.findings, breaks)) {
    check.verdict = Verdict::kRefuted;
  } else if (doubt != outcome.doubts.end() || !outcome.is_finished) {
    check.verdict = Verdict::kUndecided;
    check.reason = doubt == outcome.doubts.end() ? "a fault ended the run" : doubt->reason;
  }
  return check;
}

using SourceChain = std::vector<std::tuple<std::string, int, int>>;

// Empty with no .loc.
SourceChain ChainOf(const std::optional<CodePlace>& place) {
  if (!place || !place->source) return {};
  SourceChain chain;
  const std::vector<SourceLine>& lines = place->inlined;
  for (const SourceLine& line : lines.empty() ? std::span(&*place->source, 1) : std::span(lines))
    chain.emplace_back(line.file, line.line, line.column);
  return chain;
}

}  // namespace

void DropRepeats(std::vector<Finding>& findings) {
  std::set<std::tuple<Rule, Severity, SourceChain, SourceChain>> seen;
  std::erase_if(findings, [&](const Finding& finding) {
    const SourceChain here = ChainOf(finding.code), there = ChainOf(finding.other);
    if (here.empty() || there.empty()) return false;
    return !seen.emplace(finding.rule, finding.severity, std::min(here, there),
                         std::max(here, there))
                .second;
  });
}

KernelOutcome RunPtx(const PtxFile& ptx, const KernelLaunch& launch, const RunOptions& options) {
  KernelOutcome outcome = ptx.Within([&] { return RunKernel(launch, options); });
  std::ranges::stable_partition(outcome.findings, [](const KernelFinding& found) {
    return found.missing != MissingOrder::kNothingKnown;
  });
  return outcome;
}

Finding FindingOf(const KernelFinding& found, const PtxFile& ptx, const KernelLaunch& launch) {
  Finding finding{.rule = found.rule,
                  .severity = found.severity,
                  .subject = Subject::OfKernel(launch.entry->name),
                  .message = found.message,
                  .witness = found.witness};
  if (found.place) {
    finding.code = ptx.PlaceOf(*found.place);
  } else if (!found.statement) {
    finding.code = ptx.PlaceOf(launch.entry->location);
  }
  finding.location = finding.code ? finding.code->location : found.statement->location;
  if (found.other) finding.other = ptx.PlaceOf(*found.other);
  return finding;
}

Doubt DoubtOf(const KernelDoubt& doubt, const PtxFile& ptx) {
  return {doubt.rule, doubt.place ? std::optional(ptx.PlaceOf(*doubt.place)) : std::nullopt,
          doubt.reason};
}

void AddOutcome(const KernelOutcome& outcome, const PtxFile& ptx, const KernelLaunch& launch,
                const std::vector<Rule>& allowed, Report& report) {
  const auto assume = [&](const std::string& words) {
    if (!std::ranges::contains(report.assumptions, words)) report.assumptions.push_back(words);
  };
  const auto is_waived = [&](Rule rule) {
    if (!std::ranges::contains(allowed, rule)) return false;
    assume(Cat(rule, " is waived by `allow`"));
    return true;
  };
  std::ranges::for_each(outcome.assumptions, assume);
  report.evidence = std::min(report.evidence, outcome.evidence);
  std::vector<Rule> rules = RulesOfEveryRun(launch);
  const auto list = [&](Rule rule) {
    if (!std::ranges::contains(rules, rule)) rules.push_back(rule);
  };
  for (const KernelFinding& found : outcome.findings) {
    if (found.severity == Severity::kError) list(found.rule);
    if (!is_waived(found.rule)) report.findings.push_back(FindingOf(found, ptx, launch));
  }
  for (const KernelDoubt& doubt : outcome.doubts) {
    if (doubt.rule) list(*doubt.rule);
    const bool is_told = std::ranges::contains(report.doubts, doubt.reason, &Doubt::reason);
    if (!is_told && (!doubt.rule || !is_waived(*doubt.rule)))
      report.doubts.push_back(DoubtOf(doubt, ptx));
  }
  for (const Rule rule : rules) {
    Check check = CheckOf(rule, outcome, Subject::OfKernel(launch.entry->name));
    check.waived = check.verdict != Verdict::kProved && std::ranges::contains(allowed, rule);
    if (!check.waived) report.verdict = std::max(report.verdict, check.verdict);
    report.checks.push_back(std::move(check));
  }
  if (!outcome.is_finished && report.verdict != Verdict::kRefuted && report.doubts.empty())
    report.doubts.push_back({.reason = "a fault that `allow` waives ended the run"});
  if (!report.doubts.empty()) report.verdict = std::max(report.verdict, Verdict::kUndecided);
}

}  // namespace atomcheck
