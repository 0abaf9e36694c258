#include "src/base/files.h"
#include "src/catalogue/tables.h"
#include "src/cli/commands.h"
#include "src/cli/file_uses.h"
#include "src/cli/progress.h"
#include "src/report/program_json.h"
#include "src/report/verdicts.h"
#include "src/runtime/capture.h"

namespace atomcheck {
namespace {

constexpr int64_t kLargestSourceBytes = 64 << 20;

// The findings have been printed as they came, and the copies are for the JSON.
std::string SummaryText(const RunFlags& flags, const ProgramReport& result, bool colour) {
  Report summary = result.report;
  summary.copies.clear();
  const bool is_invalid = summary.verdict == Verdict::kInvalid;
  summary.findings.resize(is_invalid ? 1 : 0);
  const bool quotes_source =
      is_invalid && summary.findings[0].location.line > 0 && !summary.findings[0].code;
  const std::string source = quotes_source ? ReadFile(flags.program, kLargestSourceBytes) : "";
  if (!is_invalid)
    summary.advice.insert(summary.advice.begin(),
                          Cat(Count(result.launches.size(), "kernel"), " launched"));
  return ReportText({flags.program, source}, summary, colour);
}

}  // namespace

int RunRun(const RunFlags& flags, const Console& console) {
  FileUses uses;
  uses.AddInput(flags.program, flags.program);
  if (!flags.report_file.empty()) {
    uses.AddOutput(flags.report_file, "--report " + flags.report_file);
    CheckWritable(flags.report_file);
  }
  std::optional<Progress> progress(std::in_place, console);
  ProgramOptions options{.program = flags.program,
                         .arguments = flags.arguments,
                         .include_folders = flags.input.include_folders,
                         .definitions = flags.input.definitions,
                         .architecture = flags.input.architecture.empty()
                                             ? nullptr
                                             : &FindArchitecture(flags.input.architecture),
                         .multiprocessors = flags.multiprocessors,
                         .is_strict = flags.is_strict,
                         .finds_fixes = !flags.skips_fixes,
                         .time_limit = std::chrono::seconds(flags.time_limit_seconds)};
  options.on_finding = [&](const Finding& finding, std::string_view document) {
    progress->Interpose([&] {
      console.err(FindingText({document.empty() ? flags.program : "the tensor map", document},
                              finding, console.colour) +
                  '\n');
    });
  };
  options.on_progress = [&](const std::string& activity, int64_t done, int64_t total) {
    progress->Set(activity, done, total);
  };
  std::optional<Capture> capture;
  if (!flags.capture_folder.empty())
    options.on_launch = std::bind_front(&Capture::Write, &capture.emplace(flags.capture_folder));
  ProgramReport result = RunProgram(options);
  if (flags.deny_warnings && result.report.CountOf(Severity::kWarning) > 0)
    result.report.verdict = std::max(result.report.verdict, Verdict::kRefuted);
  progress.reset();
  console.err(SummaryText(flags, result, console.colour));
  if (!flags.report_file.empty())
    WriteFileAtomically(flags.report_file, ProgramJson(flags.program, result));
  return result.report.verdict == Verdict::kProved ? result.end.value().status
                                                   : ExitStatusOf(result.report.verdict);
}

}  // namespace atomcheck
