#include "src/runtime/program_checks.h"

#include <algorithm>

#include "src/copies/list_copies.h"
#include "src/document/writer.h"
#include "src/fix/fixes.h"
#include "src/launch/kernel_report.h"
#include "src/mend/mend.h"
#include "src/review/review.h"
#include "src/verify/alike_findings.h"

namespace atomcheck {
namespace {

int LineOf(const std::optional<CodePlace>& place) { return place ? place->location.line : 0; }

bool AreAlike(const Finding& a, const Finding& b) {
  if (a.rule != b.rule || a.severity != b.severity || a.code.has_value() != b.code.has_value())
    return false;
  // A refused launch has only its kernel for a place.
  if (!a.code || a.witness.empty()) return a.message == b.message;
  return a.subject == b.subject && std::minmax({LineOf(a.code), LineOf(a.other)}) ==
                                       std::minmax({LineOf(b.code), LineOf(b.other)});
}

// One fix mends them all, so it is printed once, after the last.
std::vector<Finding> WithOneFix(std::vector<Finding> findings) {
  bool is_told = false;
  for (Finding& finding : findings | std::views::reverse) {
    if (is_told) finding.fixes.clear();
    is_told = is_told || !finding.fixes.empty();
  }
  return findings;
}

}  // namespace

bool ProgramChecks::IsNew(const Finding& finding) const {
  return std::ranges::none_of(result_.report.findings,
                              [&](const Finding& known) { return AreAlike(known, finding); });
}

void ProgramChecks::Merge(Report part, std::string_view document) {
  Report& whole = result_.report;
  whole.verdict = std::max(whole.verdict, part.verdict);
  whole.evidence = std::min(whole.evidence, part.evidence);
  for (const std::string& words : part.assumptions) Assume(words);
  std::ranges::stable_sort(part.findings, {}, &Finding::severity);
  for (Finding& finding : part.findings) {
    if (!IsNew(finding)) continue;
    if (options_.on_finding) options_.on_finding(finding, document);
    whole.findings.push_back(std::move(finding));
  }
  for (atomcheck::Doubt& doubt : part.doubts) {
    const auto is_same = [&](const atomcheck::Doubt& known) {
      return known.reason == doubt.reason && LineOf(known.code) == LineOf(doubt.code);
    };
    if (std::ranges::none_of(whole.doubts, is_same)) whole.doubts.push_back(std::move(doubt));
  }
  for (Check& check : part.checks) {
    const auto known = std::ranges::find_if(whole.checks, [&](const Check& other) {
      return other.rule == check.rule && other.subject == check.subject;
    });
    if (known == whole.checks.end()) {
      whole.checks.push_back(std::move(check));
    } else if (check.verdict > known->verdict) {
      *known = std::move(check);
    }
  }
  whole.copies.append_range(part.copies);
}

void ProgramChecks::Summarize(const KernelLaunch& launch, Verdict verdict) {
  result_.launches.push_back({launch.entry->name, launch.grid, launch.block, launch.cluster,
                              launch.dynamic_shared_bytes, verdict});
}

KernelOutcome ProgramChecks::Launch(const PtxFile& ptx, const KernelLaunch& launch) {
  const int64_t number = std::ssize(result_.launches) + 1;
  if (options_.on_launch) options_.on_launch(number, ptx, launch);
  CopyCensus census(*launch.architecture);
  Report part;
  RunOptions run{.computes = true,
                 .is_strict = options_.is_strict,
                 .deadline = std::chrono::steady_clock::now() + options_.time_limit,
                 .observer = &census};
  if (options_.on_progress) {
    run.on_progress = [&](int64_t done) {
      options_.on_progress(Cat("running blocks of launch ", number), done,
                           launch.grid[0] * launch.grid[1] * launch.grid[2]);
    };
  }
  // A fix is tried on the data that the launch started from.
  run.keeps_results = [&](KernelOutcome& outcome) {
    WarnOfBankConflicts(census, *launch.architecture, outcome);
    AddOutcome(outcome, ptx, launch, {}, part);
    for (Finding& finding : part.findings)
      finding.witness.insert(finding.witness.begin(), {"launch", number});
    const auto is_new_error = [&](const Finding& finding) {
      return finding.severity == Severity::kError && IsNew(finding);
    };
    if (!options_.finds_fixes || std::ranges::none_of(WithAlikeFolded(part.findings), is_new_error))
      return true;
    const KernelMending mending =
        MendKernel({ptx, launch, outcome, {}},
                   {.computes = true,
                    .is_strict = options_.is_strict,
                    .deadline = std::chrono::steady_clock::now() + SearchTimeOf({}),
                    .keeps_results = [](KernelOutcome&) { return false; }});
    for (const KernelFinding* mended : mending.fix ? mending.mended : decltype(mending.mended)())
      part.findings[mended - outcome.findings.data()].fixes = {*mending.fix};
    return true;
  };
  if (run.on_progress) run.on_progress(0);
  KernelOutcome outcome = RunPtx(ptx, launch, run);
  if (options_.on_progress) options_.on_progress("", 0, 0);
  if (listed_kernels_.insert(Subject::OfKernel(launch.entry->name)).second)
    part.copies = ListCopies(census, ptx, launch);
  Summarize(launch, part.verdict);
  part.findings = WithOneFix(WithAlikeFolded(part.findings));
  Merge(std::move(part));
  return outcome;
}

void ProgramChecks::RefuseLaunch(const PtxFile& ptx, const KernelLaunch& launch,
                                 const std::string& reason) {
  const KernelFinding found{.rule = Rule::kInvalidUse,
                            .consequence = Consequence::kRefusal,
                            .message = "the launch is refused: " + reason};
  Summarize(launch, Verdict::kRefuted);
  Merge({.verdict = Verdict::kRefuted, .findings = {FindingOf(found, ptx, launch)}});
}

bool ProgramChecks::CheckMap(const TensorMap& map, const Architecture& architecture) {
  MapDecl decl{.map = map};
  decl.map.name = Cat("map", ++maps_);
  DocumentWriter writer;
  writer.SetArchitecture(architecture);
  writer.Add(decl);
  const std::string text = writer.Text();
  Report part = ReviewDocument(text, {.finds_fixes = options_.finds_fixes}, solver_);
  if (part.verdict == Verdict::kProved) return true;
  // The call is at fault, and not what the user gave atomcheck.
  part.verdict = std::min(part.verdict, Verdict::kRefuted);
  Merge(std::move(part), text);
  return false;
}

void ProgramChecks::Refuse(Rule rule, const std::string& message) {
  Merge({.verdict = Verdict::kRefuted, .findings = {{.rule = rule, .message = message}}});
}

void ProgramChecks::Doubt(const std::string& reason) {
  Merge({.verdict = Verdict::kUndecided, .doubts = {{.reason = reason}}});
}

void ProgramChecks::Assume(const std::string& words) {
  if (!std::ranges::contains(result_.report.assumptions, words))
    result_.report.assumptions.push_back(words);
}

}  // namespace atomcheck
