#include "src/api/atomcheck.h"

#include "src/base/files.h"
#include "src/launch/simulate_kernel.h"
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

ReviewOptions ReviewOptionsOf(const VerifyOptions& options) {
  ReviewOptions review{.verify = {.read = {options.architecture, options.symbols},
                                  .deny_warnings = options.deny_warnings},
                       .finds_fixes = options.finds_fixes,
                       .kernel = {.document_path = options.name, .is_strict = options.is_strict}};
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
    result.fixes.push_back({fix.summary, fix.document, fix.ptx});
  if (!finding.code) return result;
  const SourceLine source = finding.code->source.value_or(SourceLine{});
  result.ptx_file = finding.code->file;
  result.source_file = source.file;
  result.source_line = source.line;
  return result;
}

// `run` is a Simulation or a PreparedLaunch.
template <typename Run>
Simulated SavedFrom(const Run& run, const SimulateOptions& options) {
  Simulated result;
  for (const std::string& name : options.saves) {
    std::string& saved = result.saved[name] = {};
    run.Save(name, false, [&](std::string_view bytes) { saved += bytes; });
  }
  return result;
}

Simulated SimulateLaunch(const Document& document, const std::vector<Input>& inputs,
                         const SimulateOptions& options) {
  PreparedLaunch prepared(document, PtxFile::Of(*document.kernel, options.name));
  for (const std::string& name : options.saves) prepared.BufferNamed(name);
  for (const Input& input : inputs) prepared.Load(input);
  const KernelSimulation run = SimulateKernel(prepared, {});
  if (run.end == RunEnd::kFinished) return SavedFrom(prepared, options);
  return {run.end == RunEnd::kFaulted ? run.findings.at(0).message : run.doubts.at(0).reason};
}

}  // namespace

Report Verify(const std::string& text, const VerifyOptions& options) {
  Solver solver;
  atomcheck::Report found;
  try {
    found = ReviewInput(
        NameToRead(options.name, text), text,
        {.architecture = options.architecture, .include_folders = options.include_folders},
        ReviewOptionsOf(options), solver);
  } catch (const InputError& error) {
    found = atomcheck::Report::Invalid(error);
  }
  Report report{
      .verdict = PublicVerdict(found.verdict),
      .evidence = found.verdict == atomcheck::Verdict::kInvalid ? "" : ToString(found.evidence),
      .text = ReportText({options.name, text}, found, false),
      .json = ReportJson(options.name, found)};
  for (const atomcheck::Finding& finding : found.findings)
    report.findings.push_back(PublicFinding(finding));
  return report;
}

Simulated Simulate(const std::string& document, const SimulateOptions& options) {
  try {
    std::vector<Input> inputs;
    for (const auto& [name, contents] : options.loads)
      inputs.push_back({name, Reader::OfContents(name, contents)});
    const Document read = ReadConcrete(document, "", options.symbols);
    if (read.kernel) return SimulateLaunch(read, inputs, options);
    Simulation simulation(read, options.symbols, std::move(inputs));
    for (const std::string& name : options.saves) simulation.CheckName(name);
    if (!simulation.faults().empty()) return {simulation.faults()[0].finding.message};
    simulation.Run();
    return SavedFrom(simulation, options);
  } catch (const CodeError& error) {
    return {Cat(error.place().file, ':', error.location().line, ": ", error.what())};
  } catch (const InputError& error) {
    return {Cat(error.location().line == 0 ? "" : Cat("line ", error.location().line, ": "),
                error.what())};
  }
}

}  // namespace atomcheck::api
