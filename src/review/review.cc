#include "src/review/review.h"

#include <algorithm>

#include "src/catalogue/tables.h"
#include "src/document/document.h"
#include "src/fix/fixes.h"
#include "src/lower/lower.h"
#include "src/review/review_kernel.h"

namespace atomcheck {
namespace {

// An atom of a header is mended alone, and the mending is given as C++ too.
std::vector<Fix> FixesOf(const Finding& finding, const std::string& document,
                         const ReviewOptions& options, Solver& solver) {
  const Report alone = ReviewDocument(document, options, solver);
  const auto same = std::ranges::find_if(alone.findings, [&](const Finding& other) {
    return other.rule == finding.rule && other.subject == finding.subject &&
           other.side == finding.side;
  });
  std::vector<Fix> fixes = same == alone.findings.end() ? std::vector<Fix>{} : same->fixes;
  const Traits before = *ReadDocument(document).atoms.at(0).traits;
  for (Fix& fix : fixes) {
    const Traits after = *ReadDocument(fix.document).atoms.at(0).traits;
    if (after.src != before.src)
      fix.calls.push_back(Cat("using SrcLayout = ", CppType(after.src), ';'));
    if (after.dst != before.dst)
      fix.calls.push_back(Cat("using DstLayout = ", CppType(after.dst), ';'));
  }
  return fixes;
}

// Of an input that left nothing to check but its gaps.
std::optional<Report> ReportOfGapsAlone(const Imported& imported) {
  if (imported.gaps.empty()) return std::nullopt;
  const Node root = ParseToml(imported.document);
  if (root.children.size() > (root.Find("arch") ? 1 : 0)) return std::nullopt;
  return Report{.evidence = Evidence::kManual,
                .architecture = root.StringOr("arch", DefaultArchitecture().name)};
}

// A report on the imported document -> one on the input.
Report AsOfInput(Report report, const Imported& imported) {
  for (Finding& finding : report.findings) finding.location = imported.OriginOf(finding.location);
  if (report.verdict == Verdict::kInvalid) return report;
  report.unchecked = imported.unchecked;
  if (imported.evidence) report.evidence = *imported.evidence;
  for (const Gap& gap : imported.gaps) {
    report.checks.push_back({gap.rule, gap.subject, Verdict::kUndecided, Method::kZ3, gap.reason});
    report.verdict = std::max(report.verdict, Verdict::kUndecided);
  }
  report.advice.insert(report.advice.begin(), imported.remarks.begin(), imported.remarks.end());
  for (const auto& [subject, advice] : imported.advice_if_sound) {
    const bool is_sound = std::ranges::all_of(report.checks, [&](const Check& check) {
      return check.subject != subject || check.verdict == Verdict::kProved;
    });
    if (is_sound)
      report.advice.push_back(
          Cat(imported.advice_if_sound.size() > 1 ? Cat(subject, ": ") : "", advice));
  }
  return report;
}

}  // namespace

Report ReviewDocument(std::string_view text, const ReviewOptions& options, Solver& solver) {
  return WithinTimeLimit(options.verify, solver, [&] {
    const Document document = ReadInTime(text, options.verify.read, solver);
    if (document.kernel) return ReviewKernel(text, document, options, solver);
    if (!options.kernel.loads.empty())
      throw InputError("--load is for a [kernel]; a proof of steps needs no data");
    const Program program = LowerInTime(document, solver);
    Report report = Verify(document, program, options.verify, solver);
    if (!options.finds_fixes || report.findings.empty()) return report;
    if (options.on_verdict) options.on_verdict(report);
    AddFixes({text, document, program}, options.verify, solver, report);
    return report;
  });
}

Report ReviewImported(const Imported& imported, const ReviewOptions& options, Solver& solver) {
  ReviewOptions as_a_whole = options;
  as_a_whole.finds_fixes &= imported.atom_documents.empty();
  if (options.on_verdict)
    as_a_whole.on_verdict = [&](const Report& found) {
      options.on_verdict(AsOfInput(found, imported));
    };
  const std::optional<Report> of_gaps = ReportOfGapsAlone(imported);
  Report report = AsOfInput(
      of_gaps ? *of_gaps : ReviewDocument(imported.document, as_a_whole, solver), imported);
  if (!options.finds_fixes || imported.atom_documents.empty() ||
      report.verdict == Verdict::kInvalid)
    return report;
  if (options.on_verdict) options.on_verdict(report);
  ReviewOptions of_one_atom = options;
  of_one_atom.on_verdict = nullptr;
  for (Finding& finding : report.findings) {
    const auto alone = imported.atom_documents.find(finding.subject);
    if (alone != imported.atom_documents.end())
      finding.fixes = FixesOf(finding, alone->second, of_one_atom, solver);
  }
  return report;
}

Report ReviewInput(const std::string& name, std::string_view text,
                   const ImportOptions& import_options, const ReviewOptions& options,
                   Solver& solver) {
  try {
    return ReviewImported(Import(name, text, import_options), options, solver);
  } catch (const InputError& error) {
    return Report::Invalid(error);
  }
}

}  // namespace atomcheck
