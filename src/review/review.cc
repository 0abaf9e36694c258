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

}  // namespace

Report ReviewDocument(std::string_view text, const ReviewOptions& options, Solver& solver) {
  StartClock(options.verify, solver);
  try {
    const Document document = ReadDocument(text, options.verify.read);
    if (document.kernel) return ReviewKernel(text, document, options, solver);
    if (!options.kernel.loads.empty())
      throw InputError("--load is for a [kernel]; a proof of steps needs no data");
    const Program program = Lower(document);
    Report report = Verify(document, program, options.verify, solver);
    if (options.finds_fixes) AddFixes({text, document, program}, options.verify, solver, report);
    return report;
  } catch (const InputError& error) {
    return Report::Invalid(error);
  }
}

Report ReviewImported(const Imported& imported, const ReviewOptions& options, Solver& solver) {
  ReviewOptions as_a_whole = options;
  as_a_whole.finds_fixes &= imported.atom_documents.empty();
  const bool has_only_gaps =
      !imported.gaps.empty() && ParseToml(imported.document).children.empty();
  Report report = has_only_gaps ? Report{.evidence = Evidence::kManual,
                                         .architecture = DefaultArchitecture().name}
                                : ReviewDocument(imported.document, as_a_whole, solver);
  for (Finding& finding : report.findings) {
    finding.location = imported.OriginOf(finding.location);
    const auto alone = imported.atom_documents.find(finding.subject);
    if (alone != imported.atom_documents.end() && options.finds_fixes)
      finding.fixes = FixesOf(finding, alone->second, options, solver);
  }
  if (report.verdict == Verdict::kInvalid) return report;
  report.unchecked = imported.unchecked;
  if (imported.evidence) report.evidence = *imported.evidence;
  for (const Gap& gap : imported.gaps) {
    report.checks.push_back({gap.rule, gap.subject, Verdict::kUndecided, Method::kZ3, gap.reason});
    report.verdict = std::max(report.verdict, Verdict::kUndecided);
  }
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
