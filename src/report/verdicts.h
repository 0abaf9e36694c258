// A report, for a person and for a program.
#pragma once

#include <string>
#include <string_view>

#include "src/verify/report.h"

namespace atomcheck {

struct SourceFile {
  std::string_view name;
  std::string_view text;
};

// `colour` adds ANSI escapes.
std::string FindingText(const SourceFile& file, const Finding& finding, bool colour);
std::string DoubtText(const Doubt& doubt, bool colour);
// A report is its findings and verdict, which can be shown at once, and then its fixes.
std::string VerdictText(const SourceFile& file, const Report& report, bool colour);
std::string FixesText(const Report& report, bool colour);
std::string ReportText(const SourceFile& file, const Report& report, bool colour);

// "file:line:column: error: message [rule]", as editors read compilers. Nothing for a clean proof.
std::string ReportLines(std::string_view file_name, const Report& report);
// One line.
std::string ReportJson(std::string_view file_name, const Report& report);

// Users' text with control characters made harmless to a terminal.
std::string Printable(std::string_view text);

}  // namespace atomcheck
