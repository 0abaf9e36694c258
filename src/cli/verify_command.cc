#include <algorithm>
#include <atomic>
#include <filesystem>
#include <future>
#include <thread>

#include "src/base/cores.h"
#include "src/base/files.h"
#include "src/catalogue/atom.h"
#include "src/catalogue/catalogue.h"
#include "src/cli/commands.h"
#include "src/cli/file_uses.h"
#include "src/cli/inputs.h"
#include "src/cli/progress.h"
#include "src/report/verdicts.h"
#include "src/review/review.h"
#include "src/verify/verify.h"

namespace atomcheck {
namespace {

// Leaves room for an obligation's name within the 255 bytes of a file's.
constexpr size_t kLongestStemBytes = 128;

struct Verified {
  Verdict verdict;
  std::string output, notice;
};

void WriteObligations(const VerifyFlags& flags, size_t index, std::string_view text, FileUses uses,
                      const Report& report) {
  const std::string& file = flags.files[index];
  if (!report.obligations.empty()) AddPtxInput(file, text, uses);
  const std::string stem = file == "-" ? "stdin" : std::filesystem::path(file).stem().string();
  const std::string prefix =
      Cat(flags.smt_folder, '/', flags.files.size() > 1 ? Cat(index + 1, '-') : "",
          stem.substr(0, kLongestStemBytes), '-');
  const auto path_of = [&](const Obligation& obligation) {
    return Cat(prefix, obligation.name, ".smt2");
  };
  for (const Obligation& obligation : report.obligations)
    uses.AddOutput(path_of(obligation), "--emit-smt's " + path_of(obligation));
  for (const Obligation& obligation : report.obligations)
    WriteFileAtomically(path_of(obligation), obligation.script);
}

std::optional<Fix> FirstFix(const Report& report) {
  const auto mendable = std::ranges::find_if(
      report.findings, [](const Finding& finding) { return !finding.fixes.empty(); });
  return mendable == report.findings.end() ? std::nullopt : std::optional(mendable->fixes.front());
}

ReviewOptions OptionsOf(const VerifyFlags& flags) {
  ReviewOptions options{
      .verify = {.read = {flags.input.architecture, ParseSettings(flags.settings)},
                 .deny_warnings = flags.deny_warnings,
                 .writes_obligations = !flags.smt_folder.empty(),
                 .time_limit = std::chrono::seconds(flags.time_limit_seconds)},
      .finds_fixes = !flags.skips_fixes,
      .kernel = {.is_strict = flags.is_strict, .compile = flags.input}};
  const std::vector<NamedFile> loads = ParseNamedFiles(flags.loads, "--load");
  const auto piped_loads = std::ranges::count_if(loads, IsStandardInput, &NamedFile::path);
  if (piped_loads * std::ssize(flags.files) + (piped_loads > 0 && IsStandardInput(flags.files[0])) >
      1)
    throw InputError("standard input can be read only once");
  for (const NamedFile& load : loads)
    options.kernel.loads.emplace_back(load.name, [path = load.path] { return Reader(path); });
  return options;
}

// `print_early` gets the verdict's text before any search for fixes, and says whether it is this
// file's turn to be printed.
Verified VerifyFile(const VerifyFlags& flags, size_t index, ReviewOptions options,
                    const FileUses& uses, bool colour, Solver& solver,
                    const std::function<bool(const std::string&)>& print_early) {
  const std::string& file = flags.files[index];
  std::string text, notice;
  bool has_printed = false;
  if (flags.format == Format::kText && !flags.fix) {
    options.on_verdict = [&](const Report& found) {
      has_printed = has_printed || print_early(VerdictText({file, text}, found, colour));
    };
  }
  Report report;
  try {
    text = ReadArgument(file);
    if (flags.fix && KindOf(file, text) != InputKind::kDocument) {
      throw InputError("--fix changes only documents; `atomcheck import` makes one of this");
    }
    if (options.verify.writes_obligations) CreateDirectories(flags.smt_folder);
    report = ReviewInput(file, text, flags.input, options, solver);
    std::optional<Fix> fix = flags.fix ? FirstFix(report) : std::nullopt;
    if (fix && !fix->edits.empty()) {
      notice = Printable(
          Cat(file, ": not fixed: --fix leaves PTX alone, since the next compile would undo it\n"));
      fix.reset();
    }
    if (fix) {
      if (file == "-" || !FileExists(file)) throw InputError("--fix needs a file to write to");
      report = ReviewDocument(fix->document, options, solver);
    }
    if (options.verify.writes_obligations) WriteObligations(flags, index, text, uses, report);
    // The document changes last, so that an error means that it has not.
    if (fix) {
      RewriteFile(file, text, fix->document);
      notice = Printable(Cat(file, ": fixed: ", fix->summary, '\n'));
      text = fix->document;
    }
  } catch (const InputError& error) {
    report = Report::Invalid(error);
  }
  if (has_printed && report.verdict != Verdict::kInvalid)
    return {report.verdict, FixesText(report, colour)};
  return {report.verdict,
          flags.format == Format::kJson   ? ReportJson(file, report)
          : flags.format == Format::kLine ? ReportLines(file, report)
                                          : ReportText({file, text}, report, colour),
          notice};
}

}  // namespace

int RunVerify(const VerifyFlags& flags, const Console& console) {
  FileUses uses;
  for (const std::string& file : flags.files) uses.AddInput(file, file);
  for (const NamedFile& load : ParseNamedFiles(flags.loads, "--load"))
    uses.AddInput(load.path, Cat("--load ", load.name, '=', load.path));
  const ReviewOptions common = OptionsOf(flags);
  const size_t files = flags.files.size();
  std::vector<std::promise<Verified>> results(files);
  Progress progress(console);
  std::atomic<size_t> files_printed = 0;
  const auto work = [&](size_t i, Solver& solver) {
    ReviewOptions options = common;
    options.kernel.document_path = flags.files[i];
    if (files == 1) {
      options.kernel.on_progress = [&](int64_t done, int64_t blocks) {
        progress.Set("running blocks of " + flags.files[i], done, blocks);
      };
    }
    const auto print_early = [&](const std::string& text) {
      if (files_printed != i) return false;
      progress.Interpose([&] { console.out(text); });
      return true;
    };
    std::promise<Verified> result = std::move(results[i]);
    try {
      result.set_value(VerifyFile(flags, i, options, uses, console.colour, solver, print_early));
    } catch (const std::exception&) {
      result.set_exception(std::current_exception());
    }
  };
  std::vector<std::future<Verified>> futures;
  futures.reserve(files);
  for (std::promise<Verified>& result : results) futures.push_back(result.get_future());
  const SpareCores spare(files - 1);
  const size_t thread_count = files == 1 ? 0 : spare.count() + 1;
  std::atomic<size_t> next_file = 0;
  std::vector<std::jthread> threads;
  threads.reserve(thread_count);
  while (threads.size() < thread_count) {
    threads.emplace_back([&](const std::stop_token& stop) {
      Solver solver;
      if (thread_count == UsableCores()) solver.WorkAlone();
      for (size_t i; !stop.stop_requested() && (i = next_file++) < files;) work(i, solver);
    });
  }

  auto solver = std::make_unique<Solver>();
  std::jthread reader;
  if (threads.empty()) {
    // Z3 starts while another thread reads the catalogue.
    reader = std::jthread([] {
      InstructionNames();
      CuteAtomNames();
    });
    solver->Start();
  }
  Verdict worst = Verdict::kProved;
  for (size_t i = 0; i < files; ++i) {
    progress.Set("verifying " + flags.files[i], static_cast<int64_t>(i), std::ssize(flags.files));
    if (threads.empty()) work(i, *solver);
    const Verified verified = futures[i].get();
    progress.Interpose([&] {
      console.err(verified.notice);
      (verified.verdict == Verdict::kInvalid && flags.format == Format::kText
           ? console.err
           : console.out)(verified.output);
    });
    files_printed = i + 1;
    worst = std::max(worst, verified.verdict);
  }
  if (console.ends_process) std::ignore = solver.release();
  return ExitStatusOf(worst);
}

}  // namespace atomcheck
