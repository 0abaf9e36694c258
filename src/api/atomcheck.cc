#include "src/api/atomcheck.h"

#include "src/base/files.h"
#include "src/launch/simulate_document.h"
#include "src/report/verdicts.h"
#include "src/review/review.h"

namespace atomcheck::api {
namespace {

Verdict PublicVerdict(atomcheck::Verdict verdict) {
  switch (verdict) {
    case atomcheck::Verdict::kProved:
      return Verdict::kProved;
    case atomcheck::Verdict::kUndecided:
      return Verdict::kUndecided;
    case atomcheck::Verdict::kRefuted:
      return Verdict::kRefuted;
    default:
      return Verdict::kInvalid;
  }
}

// A header is compiled where it lies, so that it finds its neighbours, but only if that is this
// text.
std::string NameToRead(const std::string& name, const std::string& text) {
  if (KindOf(name, text) != InputKind::kHeader || name == "-" || !FileExists(name)) return name;
  if (ReadFile(name, kLargestInputTextBytes) == text) return name;
  throw InputError(Cat(name, " exists and holds other text; save it first, or give another name"));
}

ReviewOptions ReviewOptionsOf(const KernelOptions& options) {
  ReviewOptions review{
      .verify = {.read = {options.architecture, options.symbols},
                 .deny_warnings = options.deny_warnings},
      .finds_fixes = options.finds_fixes,
      .kernel = {.document_path = options.document_path, .is_strict = options.is_strict}};
  for (const auto& load : options.loads) {
    review.kernel.loads.emplace_back(
        load.first, [&load] { return Reader::OfContents("the data given", load.second); });
  }
  return review;
}

Finding PublicFinding(const atomcheck::Finding& finding) {
  Finding result{ToString(finding.rule), finding.severity == Severity::kError,
                 finding.location.line, finding.location.column, finding.message};
  for (const atomcheck::Fix& fix : finding.fixes)
    result.fixes.push_back({fix.summary, fix.document});
  return result;
}

KernelPlace PublicPlace(const std::optional<CodePlace>& place) {
  if (!place) return {};
  const SourceLine source = place->source.value_or(SourceLine{});
  return {place->file, source.file, place->location.line, source.line};
}

KernelReport PublicReport(const std::string& text, const KernelOptions& options,
                          const std::vector<std::string>& include_folders) {
  const std::string& name = options.document_path;
  Solver solver;
  atomcheck::Report found;
  try {
    found = ReviewInput(NameToRead(name, text), text,
                        {.architecture = options.architecture, .include_folders = include_folders},
                        ReviewOptionsOf(options), solver);
  } catch (const InputError& error) {
    found = atomcheck::Report::Invalid(error);
  }
  KernelReport report{
      .verdict = PublicVerdict(found.verdict),
      .evidence = found.verdict == atomcheck::Verdict::kInvalid ? "" : ToString(found.evidence),
      .text = ReportText({name, text}, found, false),
      .json = ReportJson(name, found)};
  for (const atomcheck::Finding& finding : found.findings) {
    report.findings.push_back({PublicFinding(finding), PublicPlace(finding.code),
                               PublicPlace(finding.other),
                               finding.fixes.empty() ? "" : finding.fixes[0].ptx});
  }
  return report;
}

}  // namespace

KernelReport VerifyKernel(const std::string& document, const KernelOptions& options) {
  return PublicReport(document, options, {});
}

Report Verify(const std::string& text, const VerifyOptions& options) {
  const KernelReport report = PublicReport(text,
                                           {.document_path = options.name,
                                            .architecture = options.architecture,
                                            .deny_warnings = options.deny_warnings,
                                            .finds_fixes = options.finds_fixes},
                                           options.include_folders);
  return {.verdict = report.verdict,
          .evidence = report.evidence,
          .findings = {report.findings.begin(), report.findings.end()},
          .text = report.text,
          .json = report.json};
}

Simulated SimulateKernel(const std::string& document, const std::vector<std::string>& saves,
                         const KernelOptions& options) {
  try {
    SimulationResult result = SimulateDocument(document, {.document_path = options.document_path,
                                                          .architecture = options.architecture,
                                                          .settings = options.symbols,
                                                          .loads = options.loads,
                                                          .saves = saves,
                                                          .is_strict = options.is_strict});
    return {std::move(result.cause), std::move(result.saved)};
  } catch (const CodeError& error) {
    return {Cat(error.place().file, ':', error.location().line, ": ", error.what())};
  } catch (const InputError& error) {
    return {Cat(error.location().line == 0 ? "" : Cat("line ", error.location().line, ": "),
                error.what())};
  }
}

Simulated Simulate(const std::string& document, const SimulateOptions& options) {
  return SimulateKernel(document, options.saves,
                        {.symbols = options.symbols, .loads = options.loads});
}

}  // namespace atomcheck::api
