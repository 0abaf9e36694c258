#include "src/check/campaign.h"

#include <algorithm>
#include <charconv>

#include "gpu_validation/workers.h"
#include "src/check/decide.h"
#include "src/check/probes.h"
#include "src/check/trial.h"
#include "src/check/verify.h"
#include "src/lower/lower.h"
#include "src/spec/tables.h"

namespace atomcheck {
namespace {

constexpr int kTriesInProcess = 400;
// Each of these costs a new process.
constexpr int kTriesAfterFault = 12;
constexpr int kMostShrunk = 8;

CaseResult Pack(const CaseReport& report, bool spoils_process) {
  return {{ToString(report.outcome), report.message, report.device, report.recording,
           report.document, report.launched ? "1" : ""},
          spoils_process};
}

CaseReport Unpack(const std::vector<std::string>& fields) {
  if (fields.empty())
    return {Outcome::kDiffers, "the process that ran this case crashed, or ran out of time"};
  return {ParseSpelling<Outcome>(fields[0], "outcome"),
          fields[1],
          fields[2],
          fields[3],
          fields[4],
          !fields[5].empty()};
}

CaseReport InChild(const std::function<CaseResult()>& run) {
  CaseReport report;
  RunInWorkers(
      1, 1, [&](int64_t) { return run(); },
      [&](int64_t, const std::vector<std::string>& fields) {
        return (report = Unpack(fields)).launched;
      });
  return report;
}

// Lives in a worker process.
class Runner {
 public:
  explicit Runner(bool records) : records_(records) {}

  CaseResult Run(const GpuCase& gpu_case) {
    CaseReport report = Try(gpu_case, true);
    if (report.outcome == Outcome::kDiffers && gpu_case.is_drawn && !spoiled_ &&
        shrunk_++ < kMostShrunk) {
      Shrink(gpu_case.text, kTriesInProcess, [&](const std::string& text) {
        const CaseReport smaller =
            spoiled_ ? CaseReport{} : Try({gpu_case.name, text, {}, true}, false);
        if (smaller.outcome == Outcome::kDiffers) report = smaller;
        return smaller.outcome == Outcome::kDiffers;
      });
    }
    return Pack(report, spoiled_);
  }

 private:
  CaseReport Try(const GpuCase& gpu_case, bool may_fault) {
    try {
      const std::string text = gpu_case.is_drawn && gpu_case.text.contains("[[step]]")
                                   ? WithWait(gpu_case.text)
                                   : gpu_case.text;
      const Trial trial(ReadConcrete(text, "", gpu_case.settings), gpu_case.settings);
      if (trial.expects_fault() && !may_fault) return {};
      OpenDevice(trial.program());
      CheckDeviceFits(trial.program());
      TrialResult result = trial.RunOn(*device_);
      spoiled_ = result.recording.error != 0;
      result.recording.name = gpu_case.name;
      result.recording.document = text;
      result.recording.settings.assign(gpu_case.settings.begin(), gpu_case.settings.end());
      const bool agrees = result.difference.empty();
      return {agrees ? Outcome::kAgrees : Outcome::kDiffers,
              agrees ? result.agreement : result.difference,
              Cat(device_->name(), ", driver ", device_->driver_version()),
              records_ ? ToJsonLine(result.recording) : "",
              agrees || !gpu_case.is_drawn ? "" : text,
              !result.recording.launch_hash.empty()};
    } catch (const InputError& error) {
      return {Outcome::kInvalid,
              Cat(error.location().line == 0 ? "" : Cat("line ", error.location().line, ": "),
                  error.what())};
    } catch (const NoDevice& error) {
      return {Outcome::kNoDevice, error.what()};
    }
  }

  void OpenDevice(const Program& program) {
    try {
      if (!device_) device_.emplace();
    } catch (const NoDevice& error) {
      for (const Step& step : program.steps) {
        const auto* issue = std::get_if<LaneIssue>(&step.issue);
        if (!issue ||
            std::ranges::contains(issue->instruction->architectures, &DefaultArchitecture()))
          continue;
        throw NoDevice(Cat("needs ", DescribeArchitectures(issue->instruction->architectures), "; ",
                           error.what()));
      }
      throw;
    }
  }

  // What a program uses, not what it was proved for, decides whether it can run. The driver's
  // verdict on a tensor map, though, is that of its own generation.
  void CheckDeviceFits(const Program& program) const {
    const auto actual =
        std::ranges::find(AllArchitectures(), device_->target(), &Architecture::name);
    if (actual == AllArchitectures().end())
      throw NoDevice(Cat("atomcheck does not know ", device_->target()));
    const auto require = [&](const Architectures& available) {
      if (!std::ranges::contains(available, &*actual))
        throw NoDevice("needs " + DescribeArchitectures(available));
    };
    for (const Step& step : program.steps) {
      if (const auto* issue = std::get_if<LaneIssue>(&step.issue))
        require(issue->instruction->architectures);
      if (std::holds_alternative<BulkIssue>(step.issue))
        require(ArchitecturesFrom(DefaultArchitecture()));
    }
    if (!program.tensor_maps.empty() && actual->generation != program.architecture->generation) {
      throw NoDevice(Cat("needs ", program.architecture->name, "; set arch = \"", actual->name,
                         "\" to run it here"));
    }
  }

  bool records_;
  std::optional<Device> device_;
  bool spoiled_ = false;
  int shrunk_ = 0;
};

CaseReport RunAlone(const GpuCase& gpu_case) {
  return InChild([&] { return Runner(false).Run(gpu_case); });
}

// Texts that differ from `text` by one dropped line or one smaller number.
std::vector<std::string> Simplifications(const std::string& text) {
  std::vector<std::string> simpler;
  for (const std::string_view line : Split(text, '\n')) {
    if (line.contains('='))
      simpler.push_back(std::string(text).erase(line.data() - text.data(), line.size() + 1));
  }
  for (size_t at = 1; at < text.size(); ++at) {
    int64_t value = 0;
    const char* const end = std::from_chars(&text[at], text.data() + text.size(), value).ptr;
    if (!std::string_view(" [").contains(text[at - 1]) || value == 0) continue;
    for (const int64_t smaller : {int64_t{0}, int64_t{1}, value / 32 * 16, value / 2, value - 1}) {
      if (Abs(smaller) < Abs(value))
        simpler.push_back(std::string(text).replace(at, end - &text[at], ToString(smaller)));
    }
  }
  return simpler;
}

}  // namespace

std::string Shrink(std::string text, int most_tries,
                   const std::function<bool(const std::string&)>& still_fails) {
  for (bool progressed = true; progressed;) {
    progressed = false;
    std::vector<std::string> simpler = Simplifications(text);
    for (size_t i = 0; i < simpler.size() && most_tries-- > 0;) {
      if (!still_fails(simpler[i])) {
        ++i;
        continue;
      }
      text = simpler[i];
      simpler = Simplifications(text);
      progressed = true;
    }
  }
  return text;
}

void RunCampaign(int64_t cases, const std::function<GpuCase(int64_t)>& case_of,
                 const CampaignOptions& options,
                 const std::function<bool(int64_t, const CaseReport&)>& collect) {
  Runner runner(options.records);
  bool shrinks_faults = true;
  RunInWorkers(
      cases, options.workers, [&](int64_t i) { return runner.Run(case_of(i)); },
      [&](int64_t i, const std::vector<std::string>& fields) {
        CaseReport report = Unpack(fields);
        // A case that faults takes its process with it, so it is shrunk from here, once.
        if (!report.document.empty() && report.message.contains("CUDA error") &&
            std::exchange(shrinks_faults, false)) {
          GpuCase smaller = case_of(i);
          Shrink(smaller.text, kTriesAfterFault, [&](const std::string& text) {
            smaller.text = text;
            const CaseReport again = RunAlone(smaller);
            if (again.outcome == Outcome::kDiffers) report = again;
            return again.outcome == Outcome::kDiffers;
          });
        }
        return collect(i, report);
      });
}

CaseReport RunInChild(const std::function<CaseReport()>& run) {
  return InChild([&] { return Pack(run(), false); });
}

Settings ChooseSettings(std::string_view text, const Settings& given) {
  const VerifyOptions options{.read = {.symbol_values = SymbolValues(given)}, .finds_fixes = false};
  const Document document = ReadDocument(text, options.read);
  if (document.symbols.empty()) return given;
  const Program program = Lower(document);
  Solver solver;
  // The findings' conditions are over the variables of another reading, so they go by way of their
  // text.
  Expr mended = program.assumed;
  for (const Finding& finding : Verify(text, options, solver).findings) {
    for (const Expr& condition : finding.conditions) {
      const std::string words = ToString(condition);
      if (!words.contains('.')) mended = mended && ParseExpr(words, document.scope);
    }
  }
  for (const Expr& wanted : {mended, program.assumed}) {
    const Answer answer = solver.Solve(wanted, document.symbols);
    const auto* values = std::get_if<Assignment>(&answer);
    if (!values) continue;
    Settings settings = given;
    for (const Expr& symbol : document.symbols)
      settings[symbol.variable().name] = Narrow((*values)(symbol));
    return settings;
  }
  throw InputError("no values were found that meet the assumptions; give some with --set");
}

}  // namespace atomcheck
