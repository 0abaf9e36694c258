#include <algorithm>
#include <map>

#include "src/base/files.h"
#include "src/catalogue/mma_forms.h"
#include "src/cli/commands.h"
#include "src/cli/file_uses.h"
#include "src/cli/inputs.h"
#include "src/generate/probes.h"
#include "src/generate/random_cases.h"
#include "src/import/input.h"
#include "src/report/verdicts.h"
#include "src/simulate/choose_settings.h"
#include "src/trial/campaign.h"
#include "src/trial/kernel_trial.h"
#include "src/trial/own_operations.h"
#include "src/trial/rounding_trial.h"

namespace atomcheck {
namespace {

constexpr std::array kExitStatusOfOutcome = {kExitProved, kExitUndecided, kExitRefuted,
                                             kExitBadInput};
constexpr int64_t kLargestRecordingBytes = int64_t{1} << 30;
constexpr int64_t kLargestLoadBytes = int64_t{2} << 30;
// Each byte takes two digits.
constexpr int64_t kLargestRecordedLoadBytes = kLargestRecordingBytes / 8;
constexpr int64_t kMostDifferences = 20;
constexpr int64_t kProgressReports = 20;

int ExitStatus(Outcome outcome) { return kExitStatusOfOutcome[static_cast<size_t>(outcome)]; }

std::string RecordingPath(const std::string& given) {
  return given.empty() ? "recording.jsonl" : given;
}

bool HoldsOnlyRecordings(const std::string& path) {
  try {
    ParseRecordings(ReadFile(path, kLargestRecordingBytes));
    return true;
  } catch (const InputError&) {
    return false;
  }
}

// The flag's value is optional, so the file after it may have been meant as an input.
void CheckRecordingPath(const std::string& path, const std::vector<std::string>& inputs) {
  FileUses uses;
  for (const std::string& input : inputs) uses.AddInput(input, input);
  uses.AddOutput(path, "--record " + path);
  if (const InputKind kind = KindOf(path, ""); kind != InputKind::kPasted) {
    throw InputError(Cat("--record takes the file to write, and ", path, " names ",
                         kind == InputKind::kDocument ? "a document" : "a C++ file"));
  }
  const bool replaces_file = FileExists(path) && IdentityOf(path) && !DescriptorNamed(path);
  if (replaces_file && !HoldsOnlyRecordings(path))
    throw InputError(Cat("--record takes the file to write, and ", path,
                         " holds something other than recordings"));
}

Outcome ReplayFile(const std::string& name, std::string_view lines, const Console& console) {
  const std::vector<Recording> recordings = ParseRecordings(lines);
  if (recordings.empty()) throw InputError("it holds no recording");
  int64_t differing = 0;
  for (const Recording& recording : recordings) {
    std::string difference;
    try {
      difference = ReplayRecording(recording);
    } catch (const InputError& error) {
      throw InputError(Cat("in the recording of ", recording.name, ": ", error.what()));
    }
    differing += !difference.empty();
    if (!difference.empty())
      console.out(Printable(Cat("DIFFERS  ", recording.name, ": ", difference, '\n')));
  }
  console.out(
      Printable(Cat(name, ": ", std::ssize(recordings) - differing, " of ",
                    Count(std::ssize(recordings), "recording"), " agree with the simulator (",
                    recordings[0].device, ", driver ", recordings[0].driver, ")\n")));
  return differing == 0 ? Outcome::kAgrees : Outcome::kDiffers;
}

int Replay(const GpuFlags& flags, const Console& console) {
  std::vector<std::string> files = flags.files;
  if (!flags.replay->empty()) files.insert(files.begin(), *flags.replay);
  if (files.empty())
    return ExitStatus(ReplayFile("the catalogue", CatalogueRecordings()[0].text, console));
  Outcome worst = Outcome::kAgrees;
  for (const std::string& file : files) {
    std::string lines;
    try {
      lines = ReadFile(file, kLargestRecordingBytes);
      worst = std::max(worst, ReplayFile(file, lines, console));
    } catch (const InputError& error) {
      console.Reject(file, lines, error);
      worst = Outcome::kInvalid;
    }
  }
  return ExitStatus(worst);
}

// What a drawn case that agrees is counted under.
std::string LabelOf(const std::string& mode, Ending ending) {
  if (ending == Ending::kKernelFinished) return mode;
  return Cat(mode, ": ", ending);
}

// Prints results as they come, and sums them up.
class Tally {
 public:
  // With `skips`, a case that needs another device is counted and leaves the outcome alone.
  Tally(int64_t cases, const Console& console, bool skips = false)
      : cases_(cases), console_(console), skips_(skips) {}

  // False once it is no use going on.
  bool Add(int64_t number, const GpuCase& gpu_case, const std::string& mode,
           const CaseReport& report) {
    if (skips_ && report.ending == Ending::kNeedsMore) {
      ++modes_["skipped: " + report.message];
      return true;
    }
    worst_ = std::max(worst_, report.outcome);
    if (!report.device.empty()) device_ = report.device;
    if (!report.recording.empty()) recordings_[number] = report.recording;
    ++outcomes_[report.outcome];
    if (report.outcome == Outcome::kAgrees && !mode.empty()) {
      ++modes_[LabelOf(mode, report.ending)];
    } else {
      console_.out(Printable(
          Cat(report.outcome, "  ", gpu_case.name, ": ", report.message, '\n', report.document)));
    }
    if (gpu_case.is_drawn &&
        ++done_ % CeilDiv(cases_, console_.shows_progress ? 1000 : kProgressReports) == 0) {
      console_.err(Cat(done_, " of ", cases_, ", ", outcomes_[Outcome::kDiffers], " differ",
                       console_.shows_progress ? '\r' : '\n'));
    }
    const bool has_no_device = report.outcome == Outcome::kNoDevice && device_.empty() &&
                               report.ending != Ending::kNeedsMore;
    return !has_no_device &&
           (!gpu_case.is_drawn || outcomes_[Outcome::kDiffers] < kMostDifferences);
  }

  Outcome Finish(const std::optional<std::string>& record) {
    for (const auto& [mode, count] : modes_) console_.out(Cat("  ", count, "  ", mode, '\n'));
    console_.out(Cat(outcomes_[Outcome::kAgrees], " of ", cases_, " agree, ",
                     outcomes_[Outcome::kDiffers], " differ",
                     device_.empty() ? "" : " on " + device_, '\n'));
    std::string lines;
    for (const auto& [number, line] : recordings_) lines += line;
    if (record && !lines.empty()) WriteFileAtomically(RecordingPath(*record), lines);
    return worst_;
  }

 private:
  int64_t cases_;
  const Console& console_;
  bool skips_;
  int64_t done_ = 0;
  Outcome worst_ = Outcome::kAgrees;
  std::string device_;
  std::map<Outcome, int64_t> outcomes_;
  std::map<std::string, int64_t> modes_;
  std::map<int64_t, std::string> recordings_;
};

Outcome RunHeader(const std::string& file, std::string_view text, const GpuFlags& flags,
                  const Console& console) {
  if (flags.record) throw InputError("--record is for documents, not for C++");
  Outcome worst = Outcome::kAgrees;
  RunOwnOperations(file, text, flags.input, [&](const std::string& name, const CaseReport& report) {
    worst = std::max(worst, report.outcome);
    console.out(Printable(Cat("// ", report.outcome, "  ", name,
                              report.device.empty() ? "" : Cat(" on ", report.device), ": ",
                              report.message, "\n\n")));
  });
  return worst;
}

std::string NameWith(std::string file, const Settings& settings) {
  for (const auto& [symbol, value] : settings) file += Cat(' ', symbol, '=', value);
  return file;
}

GpuCase KernelCase(const std::string& file, const std::string& text, const GpuFlags& flags,
                   const Console& console) {
  const Settings settings = ParseSettings(flags.settings);
  if (SymbolValues(settings) != settings)
    throw InputError("--set gives a kernel's symbols only; a tensor's `align` places it");
  Document document = ReadConcrete(text, "", settings);
  const std::shared_ptr<const PtxFile> ptx = PtxFile::Of(document, file);
  KernelInputs inputs{.ptx_name = ptx->name(), .ptx = ptx->text(), .seed = flags.seed};
  int64_t loaded_bytes = 0;
  for (const NamedFile& load : ParseNamedFiles(flags.loads, "--load")) {
    inputs.loads.push_back({load.name, load.path, ReadFile(load.path, kLargestLoadBytes)});
    loaded_bytes += std::ssize(inputs.loads.back().contents);
  }
  if (flags.record && loaded_bytes > kLargestRecordedLoadBytes)
    throw InputError("a recording holds the loaded files, and they may have 128 MiB");
  const auto trial = std::make_shared<KernelTrial>(std::move(document), std::move(inputs),
                                                   std::chrono::seconds(flags.time_limit_seconds));
  for (const std::string& warning : trial->warnings())
    console.err(Printable(Cat("warning: ", warning, '\n')));
  return {.name = NameWith(file, settings), .text = text, .settings = settings, .kernel = trial};
}

int RunRandom(const GpuFlags& flags, const Console& console) {
  const auto kind = ParseSpelling<RandomKind>(flags.kind, "kind");
  const auto named = [&](int64_t number, const RandomCase& drawn) {
    return GpuCase{Cat(drawn.mode, ", seed ", flags.seed, ", case ", number), drawn.text, {}, true};
  };
  Tally tally(*flags.random_cases, console);
  RunCampaign(
      *flags.random_cases,
      [&](int64_t number) { return named(number, DrawCase(kind, flags.seed, number)); },
      {flags.jobs, flags.record.has_value()},
      [&](int64_t number, const CaseReport& report) {
        const RandomCase drawn = DrawCase(kind, flags.seed, number);
        return tally.Add(number, named(number, drawn), drawn.mode, report);
      });
  return ExitStatus(tally.Finish(flags.record));
}

}  // namespace

int RunGpu(const GpuFlags& flags, const Console& console) {
  if (flags.replay) return Replay(flags, console);
  if (flags.record) CheckRecordingPath(RecordingPath(*flags.record), flags.files);
  if (flags.random_cases) return RunRandom(flags, console);
  std::vector<GpuCase> cases;
  Outcome worst = Outcome::kAgrees;
  for (const std::string& file : flags.files) {
    std::string text;
    try {
      text = ReadArgument(file);
      if (KindOf(file, text) == InputKind::kHeader) {
        worst = std::max(worst, RunHeader(file, text, flags, console));
        continue;
      }
      text = Import(file, text, flags.input).document;
      if (ReadDocument(text, {"", SymbolValues(ParseSettings(flags.settings))}).kernel) {
        cases.push_back(KernelCase(file, text, flags, console));
        continue;
      }
      if (!flags.loads.empty()) throw InputError("--load is for a document with a [kernel]");
      const Settings settings = ChooseSettings(text, ParseSettings(flags.settings));
      for (const auto& [part, document] : RunnableDocuments(text, settings))
        cases.push_back({NameWith(file, settings) + part, document, settings});
    } catch (const InputError& error) {
      console.Reject(file, text, error);
      worst = Outcome::kInvalid;
    }
  }
  if (flags.rounding_rounds) {
    for (const MmaForm* form : FormsWhoseRoundingIsTried()) {
      cases.push_back({.name = form->instruction,
                       .text = ProbeDocument(*form),
                       .rounding = RoundingRounds{flags.seed, *flags.rounding_rounds}});
    }
  } else if (flags.mma) {
    for (const MmaForm& form : AllMmaForms()) {
      if (form.fragments) cases.push_back({form.instruction, ProbeDocument(form)});
    }
  } else if (flags.scalar_rounds) {
    for (const ScalarFamily& family : AllScalarFamilies())
      cases.push_back({.name = family.syntax, .scalar = ScalarCase{family, *flags.scalar_rounds}});
  } else if (flags.files.empty()) {
    for (const InstructionPtr& instruction : AllInstructions())
      cases.push_back({instruction->name, ProbeDocument(*instruction)});
  }
  if (cases.empty()) return ExitStatus(worst);
  Tally tally(std::ssize(cases), console, flags.files.empty());
  RunCampaign(
      std::ssize(cases), [&](int64_t i) { return cases[i]; },
      {flags.jobs, flags.record.has_value()},
      [&](int64_t i, const CaseReport& report) { return tally.Add(i, cases[i], "", report); });
  return ExitStatus(std::max(worst, tally.Finish(flags.record)));
}

}  // namespace atomcheck
