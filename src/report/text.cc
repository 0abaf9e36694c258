#include <algorithm>
#include <set>

#include "src/expr/syntax.h"
#include "src/report/verdicts.h"

namespace atomcheck {
namespace {

constexpr size_t kWidestQuotedLine = 160;

enum class Paint : uint8_t { kRed = 31, kGreen = 32, kYellow = 33, kCyan = 36 };

std::string Painted(bool colour, Paint paint, std::string_view text) {
  return colour ? Cat("\x1b[1;", static_cast<int>(paint), 'm', text, "\x1b[0m") : std::string(text);
}

std::string Excerpt(const SourceFile& file, const Location& location, bool colour, Paint paint) {
  const std::vector<std::string_view> lines = Split(file.text, '\n');
  if (location.line < 1 || location.line > std::ssize(lines)) return "";
  std::string text =
      Cat("  --> ", Printable(file.name), ':', location.line, ':', location.column, '\n');
  std::string_view line = lines[location.line - 1];
  if (line.ends_with('\r')) line.remove_suffix(1);
  if (line.size() > kWidestQuotedLine) return text;
  const int end =
      location.end_line == location.line ? location.end_column : static_cast<int>(line.size()) + 1;
  return Cat(text, "   | ", Printable(ReplaceAll(line, "\t", " ")), "\n   | ",
             std::string(std::max(location.column - 1, 0), ' '),
             Painted(colour, paint, std::string(std::max(end - location.column, 1), '^')), '\n');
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
  const auto enumerated = std::ranges::count(report.checks, Method::kEnumeration, &Check::method);
  return Cat(Count(std::ssize(report.checks) - enumerated, "check"), " by Z3",
             enumerated == 0 ? "" : Cat(", ", enumerated, " by enumeration"));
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
  std::string text =
      Cat(Painted(colour, paint, Cat(finding.severity, '[', finding.rule, ']')), ": ",
          Printable(lines[0]), '\n', Excerpt(file, finding.location, colour, paint));
  const auto add = [&](std::string_view label, std::string_view body) {
    text += Cat("  ", Painted(colour, Paint::kCyan, label), ": ", Printable(body), '\n');
  };
  for (size_t i = 1; i < lines.size(); ++i) add("note", lines[i]);
  if (!finding.conditions.empty()) add("holds if", Join(finding.conditions, " && "));
  for (const Fix& fix : finding.fixes) {
    add("fix", fix.summary + " (verified)");
    if (&fix != &finding.fixes.front()) continue;
    for (const std::string& call : fix.calls) text += Cat("       ", Printable(call), '\n');
  }
  return text;
}

std::string ReportLines(std::string_view file_name, const Report& report) {
  std::string text;
  const auto add = [&](const Location& at, std::string_view kind, std::string_view message) {
    text += Printable(Cat(ReplaceAll(file_name, "\n", " "), ':', std::max(at.line, 1), ':',
                          std::max(at.column, 1), ": ", kind, ": ", ReplaceAll(message, "\n", "; "),
                          '\n'));
  };
  for (const Finding& finding : report.findings) {
    add(finding.location, ToString(finding.severity),
        Cat(finding.message, " [", finding.rule, ']'));
    for (const Fix& fix : finding.fixes) add(finding.location, "note", "fix: " + fix.summary);
  }
  for (const Check& check : report.checks) {
    if (check.verdict == Verdict::kUndecided && !check.waived)
      add({}, "error", Cat(check.subject, " is undecided: ", check.reason, " [", check.rule, ']'));
  }
  for (const std::string& advice : report.advice) add({}, "note", advice);
  for (const std::string& question : report.unchecked) add({}, "note", "not checked: " + question);
  return text;
}

std::string ReportText(const SourceFile& file, const Report& report, bool colour) {
  std::string text;
  std::set<std::string> shown_fixes;
  for (Finding finding : report.findings) {
    // A fix is of the whole document, so it is told once however many findings it mends.
    std::erase_if(finding.fixes,
                  [&](const Fix& fix) { return !shown_fixes.insert(fix.document).second; });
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
    if (check.verdict != Verdict::kUndecided) continue;
    text += Cat("  undecided: ", check.rule, " of ", Printable(ToString(check.subject)), ": ",
                Printable(check.reason), '\n');
  }
  for (size_t i = 0; i < report.steps.size(); ++i)
    text += Cat("  step ", i + 1, ": ", StepText(report.steps[i]), '\n');
  for (const std::string& advice : report.advice) text += Cat("  note: ", Printable(advice), '\n');
  for (const std::string& question : report.unchecked)
    text += Cat("  not checked: ", Printable(question), '\n');
  if (report.verdict != Verdict::kProved) return text;
  for (const std::string& call : report.calls) text += Cat("  ", Printable(call), '\n');
  for (const std::string& assumption : report.assumptions)
    text += Cat("  assuming: ", Printable(assumption), '\n');
  return text;
}

}  // namespace atomcheck
