#include "src/api/atomcheck.h"

#include "src/base/files.h"
#include "src/report/verdicts.h"
#include "src/review/review.h"
#include "src/simulate/simulate.h"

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

}  // namespace

Report Verify(const std::string& text, const VerifyOptions& options) {
  Solver solver;
  atomcheck::Report found;
  try {
    found = ReviewInput(
        NameToRead(options.name, text), text,
        {.architecture = options.architecture, .include_folders = options.include_folders},
        {.verify = {.read = {options.architecture}, .deny_warnings = options.deny_warnings},
         .finds_fixes = options.finds_fixes},
        solver);
  } catch (const InputError& error) {
    found = atomcheck::Report::Invalid(error);
  }
  Report report{
      .verdict = PublicVerdict(found.verdict),
      .evidence = found.verdict == atomcheck::Verdict::kInvalid ? "" : ToString(found.evidence),
      .text = ReportText({options.name, text}, found, false),
      .json = ReportJson(options.name, found)};
  for (const atomcheck::Finding& finding : found.findings) {
    Finding& added = report.findings.emplace_back(
        Finding{ToString(finding.rule), finding.severity == Severity::kError, finding.location.line,
                finding.location.column, finding.message});
    for (const atomcheck::Fix& fix : finding.fixes)
      added.fixes.push_back({fix.summary, fix.document});
  }
  return report;
}

Simulated Simulate(const std::string& document, const SimulateOptions& options) {
  try {
    std::vector<Input> inputs;
    for (const auto& [name, contents] : options.loads)
      inputs.push_back({name, Reader::OfContents(name, contents)});
    Simulation simulation(ReadConcrete(document, "", options.symbols), options.symbols,
                          std::move(inputs));
    for (const std::string& name : options.saves) simulation.CheckName(name);
    if (!simulation.faults().empty()) return {simulation.faults()[0].finding.message};
    simulation.Run();
    Simulated result;
    for (const std::string& name : options.saves) {
      std::string& saved = result.saved[name] = {};
      simulation.Save(name, false, [&](std::string_view bytes) { saved += bytes; });
    }
    return result;
  } catch (const InputError& error) {
    return {Cat(error.location().line == 0 ? "" : Cat("line ", error.location().line, ": "),
                error.what())};
  }
}

}  // namespace atomcheck::api
