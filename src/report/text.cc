#include <algorithm>
#include <set>

#include "src/expr/syntax.h"
#include "src/report/code_text.h"
#include "src/report/copies_text.h"
#include "src/report/verdicts.h"
#include "src/verify/alike_findings.h"

namespace atomcheck {
namespace {

std::string Excerpt(const SourceFile& file, const Location& location, bool colour, Paint paint) {
  const std::vector<std::string_view> lines = Split(file.text, '\n');
  if (location.line < 1 || location.line > std::ssize(lines)) return "";
  std::string_view line = lines[location.line - 1];
  if (line.ends_with('\r')) line.remove_suffix(1);
  return MarkedLine({std::string(file.name), location, std::string(line)}, colour, paint);
}

std::string EditText(const CodeEdit& edit) {
  const std::optional<SourceLine>& source = edit.place.source;
  if (edit.advice.empty()) return "";
  return Printable(
      Cat("       ", source ? Cat(source->file, ':', source->line, ": ") : "", edit.advice, '\n'));
}

std::string FixText(const Fix& fix, bool has_calls, bool colour) {
  std::string text = Cat("  ", Painted(colour, Paint::kCyan, "fix"), ": ", Printable(fix.summary),
                         " (verified)\n");
  for (const CodeEdit& edit : fix.edits) text += EditText(edit);
  if (!has_calls) return text;
  for (const std::string& call : fix.calls) text += Cat("       ", Printable(call), '\n');
  return text;
}

std::string StepText(const StepReport& step) {
  std::vector<std::string> costs;
  if (const std::optional<BankUse>& banks = step.traffic.banks) {
    costs.push_back(
        Cat(Count(banks->wavefronts, "wavefront"), " (ideal ", banks->ideal_wavefronts, ')'));
  }
  if (step.traffic.has_unknown_phases)
    costs.emplace_back("no bank count, since its phases are not known");
  if (const std::optional<SectorUse>& sectors = step.traffic.sectors) {
    costs.push_back(
        Cat(Count(sectors->sectors, "sector"), " (ideal ", sectors->ideal_sectors, ')'));
  }
  if (step.tx_bytes != 0) costs.push_back(Count(step.tx_bytes, "byte"));
  return Printable(step.title) + (costs.empty() ? "" : ": " + Join(costs, ", "));
}

std::string MethodText(const Report& report) {
  std::vector<std::string> parts;
  for (const Method method : {Method::kZ3, Method::kEnumeration, Method::kExecution}) {
    const auto checks = std::ranges::count(report.checks, method, &Check::method);
    const bool is_usual = method == Method::kZ3 &&
                          !std::ranges::contains(report.checks, Method::kExecution, &Check::method);
    if (checks == 0 && !is_usual) continue;
    parts.push_back(Cat(parts.empty() ? Count(checks, "check") : Cat(checks), " by ",
                        method == Method::kZ3 ? "Z3" : ToString(method)));
  }
  return Join(parts, ", ");
}

// The doubts of a kernel's run are told once, not for each check that they leave open.
bool IsOpenByItself(const Check& check) {
  return check.verdict == Verdict::kUndecided && check.method != Method::kExecution;
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string printable(text);
  std::ranges::replace_if(
      printable, [](unsigned char c) { return (c < ' ' && c != '\n') || c == 0x7F; }, '?');
  return printable;
}

std::string FindingText(const SourceFile& file, const Finding& finding, bool colour) {
  const Paint paint = finding.severity == Severity::kError ? Paint::kRed : Paint::kYellow;
  const std::vector<std::string_view> lines = Split(finding.message, '\n');
  std::string text = Cat(Painted(colour, paint, Cat(finding.severity, '[', finding.rule, ']')),
                         ": ", Printable(lines[0]), '\n',
                         finding.code ? CodeText(*finding.code, colour, paint)
                                      : Excerpt(file, finding.location, colour, paint));
  if (finding.other) {
    text += Cat("  ", Painted(colour, Paint::kCyan, "and"), ":\n",
                CodeText(*finding.other, colour, Paint::kCyan));
  }
  const auto add = [&](std::string_view label, std::string_view body) {
    text += Cat("  ", Painted(colour, Paint::kCyan, label), ": ", Printable(body), '\n');
  };
  for (size_t i = 1; i < lines.size(); ++i) add("note", lines[i]);
  if (!finding.conditions.empty()) add("holds if", Join(finding.conditions, " && "));
  for (const Fix& fix : finding.fixes) text += FixText(fix, &fix == finding.fixes.data(), colour);
  return text;
}

std::string DoubtText(const Doubt& doubt, bool colour) {
  return Cat("  undecided: ", doubt.rule ? Cat(*doubt.rule, ": ") : "", Printable(doubt.reason),
             '\n', doubt.code ? CodeText(*doubt.code, colour, Paint::kYellow) : "");
}

std::string ReportLines(std::string_view file_name, const Report& report) {
  std::string text;
  const auto add_in = [&](std::string_view file, const Location& at, std::string_view kind,
                          std::string_view message) {
    text += Printable(Cat(ReplaceAll(file, "\n", " "), ':', std::max(at.line, 1), ':',
                          std::max(at.column, 1), ": ", kind, ": ", ReplaceAll(message, "\n", "; "),
                          '\n'));
  };
  const auto add = [&](const Location& at, std::string_view kind, std::string_view message) {
    add_in(file_name, at, kind, message);
  };
  // An editor goes to the source, if there is one.
  const auto add_code = [&](const CodePlace& place, std::string_view kind,
                            std::string_view message) {
    if (!place.source) return add_in(place.file, place.location, kind, message);
    add_in(place.source->file, {place.source->line, place.source->column}, kind, message);
    add_in(place.file, place.location, "note", "in the PTX");
  };
  for (const Finding& finding : WithAlikeFolded(report.findings)) {
    const auto add_here = [&](std::string_view kind, std::string_view message) {
      finding.code ? add_code(*finding.code, kind, message) : add(finding.location, kind, message);
    };
    add_here(ToString(finding.severity), Cat(finding.message, " [", finding.rule, ']'));
    if (finding.other) add_code(*finding.other, "note", "the other place");
    for (const Fix& fix : finding.fixes) {
      if (fix.edits.empty()) add(finding.location, "note", "fix: " + fix.summary);
      for (const CodeEdit& edit : fix.edits) {
        if (!edit.advice.empty()) add_code(edit.place, "note", "fix: " + edit.advice);
      }
    }
  }
  for (const Check& check : report.checks) {
    if (IsOpenByItself(check) && !check.waived)
      add({}, "error", Cat(check.subject, " is undecided: ", check.reason, " [", check.rule, ']'));
  }
  for (const Doubt& doubt : report.doubts) {
    const std::string message = Cat("the kernel is undecided: ", doubt.reason,
                                    doubt.rule ? Cat(" [", *doubt.rule, ']') : "");
    doubt.code ? add_code(*doubt.code, "error", message) : add({}, "error", message);
  }
  for (const std::string& advice : report.advice) add({}, "note", advice);
  for (const std::string& question : report.unchecked) add({}, "note", "not checked: " + question);
  return text;
}

std::string FixesText(const Report& report, bool colour) {
  const std::vector<Finding> findings = WithAlikeFolded(report.findings);
  std::string text;
  std::set<std::string> shown;
  for (const Finding& finding : findings) {
    for (const Fix& fix : finding.fixes) {
      // A fix is of the whole document, so it is told once however many findings it mends.
      if (!shown.insert(fix.document + fix.ptx).second) continue;
      const bool mends_all = std::ranges::all_of(findings, [&](const Finding& other) {
        return other.severity > finding.severity ||
               std::ranges::contains(other.fixes, fix.summary, &Fix::summary);
      });
      const std::string which =
          Cat("  for ", finding.rule, " at line ", finding.location.line, ":\n");
      text += Cat(mends_all || &fix != finding.fixes.data() ? "" : which,
                  FixText(fix, &fix == finding.fixes.data(), colour));
    }
  }
  if (std::ranges::contains(report.advice, kSearchRanOut))
    text += Cat("  note: ", kSearchRanOut, '\n');
  return text.empty() ? "" : '\n' + text;
}

std::string ReportText(const SourceFile& file, const Report& report, bool colour) {
  return VerdictText(file, report, colour) + FixesText(report, colour);
}

std::string VerdictText(const SourceFile& file, const Report& report, bool colour) {
  std::string text;
  for (Finding& finding : WithAlikeFolded(report.findings)) {
    finding.fixes.clear();
    text += FindingText(file, finding, colour) + '\n';
  }
  const Paint paint = report.verdict == Verdict::kProved      ? Paint::kGreen
                      : report.verdict == Verdict::kUndecided ? Paint::kYellow
                                                              : Paint::kRed;
  text += Cat(Printable(file.name), ": ", Painted(colour, paint, ToString(report.verdict)));
  if (report.verdict == Verdict::kInvalid) return text + '\n';
  text += Cat(" (", report.architecture, "; ", MethodText(report), "; evidence: ", report.evidence,
              ")\n");
  for (const Check& check : report.checks) {
    if (!IsOpenByItself(check)) continue;
    text += Cat("  undecided: ", check.rule, " of ", Printable(ToString(check.subject)), ": ",
                Printable(check.reason), '\n');
  }
  for (const Doubt& doubt : report.doubts) text += DoubtText(doubt, colour);
  for (size_t i = 0; i < report.steps.size(); ++i)
    text += Cat("  step ", i + 1, ": ", StepText(report.steps[i]), '\n');
  if (report.verdict != Verdict::kRefuted) text += CopiesText(report.copies);
  for (const std::string& advice : report.advice) {
    if (advice != kSearchRanOut) text += Cat("  note: ", Printable(advice), '\n');
  }
  for (const std::string& question : report.unchecked)
    text += Cat("  not checked: ", Printable(question), '\n');
  if (report.verdict != Verdict::kProved) return text;
  for (const std::string& call : report.calls) text += Cat("  ", Printable(call), '\n');
  for (const std::string& assumption : report.assumptions)
    text += Cat("  assuming: ", Printable(assumption), '\n');
  return text;
}

}  // namespace atomcheck
