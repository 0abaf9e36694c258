#include "src/trial/campaign.h"

#include <algorithm>

#include "gpu_validation/workers.h"
#include "src/catalogue/features.h"
#include "src/catalogue/tables.h"
#include "src/generate/probes.h"
#include "src/trial/fragment_trial.h"
#include "src/trial/kernel_trial.h"
#include "src/trial/rounding_trial.h"
#include "src/trial/scalar_trial.h"
#include "src/trial/shrink.h"
#include "src/trial/trial.h"
#include "src/verify/decide.h"
#include "src/verify/verify.h"

namespace atomcheck {
namespace {

constexpr int kTriesInProcess = 400;
// Each of these costs a new process.
constexpr int kTriesAfterFault = 12;
constexpr int kMostShrunk = 8;
// With no device at all, a case that this one could not run either says what it needs.
constexpr const char* kUsualDevice = "sm_90a";

// What a case needs that this device is not.
class UnfitDevice : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// What a program uses, not what it was proved for, decides whether it can run.
std::vector<Architectures> NeedsOf(const Program& program) {
  std::vector<Architectures> needs;
  for (const Step& step : program.steps) {
    if (const auto* issue = std::get_if<LaneIssue>(&step.issue))
      needs.push_back(issue->instruction->architectures);
    if (const auto* issue = std::get_if<OperandIssue>(&step.issue))
      needs.push_back(issue->instruction.architectures);
    if (const auto* bulk = std::get_if<BulkIssue>(&step.issue)) {
      needs.push_back(
          EntryOf(bulk->byte_mask ? Feature::kByteMask : Feature::kBulkCopy).architectures);
    }
  }
  return needs;
}

// Those that have every form of a family. Some forms are on others too.
Architectures ArchitecturesWith(ScalarTarget target) {
  if (target == ScalarTarget::kHopper) return ArchitecturesFrom(FindArchitecture("sm_90"));
  if (target == ScalarTarget::kBeyondPtx90) throw UnfitDevice(ToString(target));
  return {&FindArchitecture("sm_100a"), &FindArchitecture("sm_103a")};
}

Ending EndingOf(const Recording& recording) {
  if (recording.error != 0) return Ending::kKernelFaulted;
  if (!recording.launch_hash.empty()) return Ending::kKernelFinished;
  return std::ranges::contains(recording.accepted, false) ? Ending::kMapRefused
                                                          : Ending::kMapsAccepted;
}

std::pair<Outcome, std::string> VerdictOn(const TrialResult& result) {
  if (!result.difference.empty()) return {Outcome::kDiffers, result.difference};
  if (!result.doubt.empty()) return {Outcome::kNoDevice, result.doubt};
  return {Outcome::kAgrees, result.agreement};
}

CaseResult Pack(const CaseReport& report, bool spoils_process) {
  return {{ToString(report.outcome), report.message, report.device, report.recording,
           report.document, ToString(report.ending)},
          spoils_process};
}

CaseReport Unpack(const std::vector<std::string>& fields) {
  if (fields.empty())
    return {Outcome::kDiffers, "the process that ran this case crashed, or ran out of time"};
  return {ParseSpelling<Outcome>(fields[0], "outcome"), fields[1], fields[2], fields[3], fields[4],
          ParseSpelling<Ending>(fields[5], "ending")};
}

CaseReport InChild(const std::function<CaseResult()>& run) {
  CaseReport report;
  RunInWorkers(
      1, 1, [&](int64_t) { return run(); },
      [&](int64_t, const std::vector<std::string>& fields) {
        report = Unpack(fields);
        return true;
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
      const std::string text = gpu_case.is_drawn ? WithWait(gpu_case.text) : gpu_case.text;
      std::optional<TrialResult> ran = RunOnDevice(gpu_case, text, may_fault);
      if (!ran) return {};
      TrialResult& result = *ran;
      spoiled_ = result.recording.error != 0;
      result.recording.name = gpu_case.name;
      result.recording.document = text;
      result.recording.settings.assign(gpu_case.settings.begin(), gpu_case.settings.end());
      const bool agrees = result.difference.empty();
      const auto [outcome, message] = VerdictOn(result);
      return {outcome,
              message,
              Cat(device_->name(), ", driver ", device_->driver_version()),
              records_ ? ToJsonLine(result.recording) : "",
              agrees || !gpu_case.is_drawn ? "" : text,
              EndingOf(result.recording)};
    } catch (const CodeError& error) {
      return {Outcome::kInvalid,
              Cat("line ", error.location().line, " of the PTX: ", error.what())};
    } catch (const InputError& error) {
      return {Outcome::kInvalid,
              Cat(error.location().line == 0 ? "" : Cat("line ", error.location().line, ": "),
                  error.what())};
    } catch (const UnfitDevice& error) {
      return CaseReport::Needs(error.what());
    } catch (const KernelWithheld& error) {
      return {.outcome = Outcome::kNoDevice, .message = error.what(), .ending = Ending::kNeedsMore};
    } catch (const NoDevice& error) {
      return {Outcome::kNoDevice, error.what()};
    }
  }

  std::optional<TrialResult> RunOnDevice(const GpuCase& gpu_case, const std::string& text,
                                         bool may_fault) {
    if (gpu_case.scalar) return RunScalars(*gpu_case.scalar);
    if (gpu_case.kernel) return RunEntry(*gpu_case.kernel);
    const Settings& settings = gpu_case.settings;
    const Document document = ReadConcrete(text, "", settings);
    if (const MmaForm* form = ProbedMma(document)) {
      OpenDevice({form->architectures});
      if (gpu_case.rounding) return RoundingTrial(*form, *gpu_case.rounding).RunOn(*device_);
      return FragmentTrial(*form).RunOn(*device_);
    }
    const Trial trial(document, settings);
    if (trial.expects_fault() && !may_fault) return std::nullopt;
    const Program& program = trial.program();
    const Architecture& actual = OpenDevice(NeedsOf(program));
    // The driver's verdict on a tensor map is that of its own generation.
    if (!program.tensor_maps.empty() && actual.generation != program.architecture->generation) {
      throw UnfitDevice(
          Cat(program.architecture->name, "; set arch = \"", actual.name, "\" to run it here"));
    }
    return trial.RunOn(*device_);
  }

  TrialResult RunScalars(const ScalarCase& scalar) {
    OpenDevice({ArchitecturesWith(scalar.family.target)});
    TrialResult first = ScalarTrial(scalar.family, 1).RunOn(*device_);
    for (int64_t round = 2; round <= scalar.rounds && first.difference.empty(); ++round) {
      TrialResult later = ScalarTrial(scalar.family, round).RunOn(*device_);
      if (!later.difference.empty()) return later;
    }
    if (scalar.rounds > 1) first.agreement += Cat(", and ", Count(scalar.rounds - 1, "more round"));
    return first;
  }

  TrialResult RunEntry(const KernelTrial& trial) {
    OpenDevice({trial.architectures()});
    const auto launch_here = [&](const EntryLaunch& launch) {
      try {
        return device_->Run(launch);
      } catch (const NoDevice& refusal) {
        // There is a device, and it may well take the next kernel.
        throw KernelWithheld(refusal.what());
      }
    };
    TrialResult result = trial.RunOn(launch_here, records_);
    result.recording.device = device_->name();
    result.recording.driver = device_->driver_version();
    return result;
  }

  const Architecture& OpenDevice(const std::vector<Architectures>& needs) {
    try {
      if (!device_) device_.emplace();
    } catch (const NoDevice& error) {
      for (const Architectures& available : needs) {
        if (!std::ranges::contains(available, &FindArchitecture(kUsualDevice)))
          throw UnfitDevice(Cat(DescribeArchitectures(available), "; ", error.what()));
      }
      throw;
    }
    const auto actual =
        std::ranges::find(AllArchitectures(), device_->target(), &Architecture::name);
    if (actual == AllArchitectures().end())
      throw NoDevice(Cat("atomcheck does not know ", device_->target()));
    for (const Architectures& available : needs) {
      if (!std::ranges::contains(available, &*actual))
        throw UnfitDevice(DescribeArchitectures(available));
    }
    return *actual;
  }

  bool records_;
  std::optional<Device> device_;
  bool spoiled_ = false;
  int shrunk_ = 0;
};

CaseReport RunAlone(const GpuCase& gpu_case) {
  return InChild([&] { return Runner(false).Run(gpu_case); });
}

}  // namespace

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
        if (!report.document.empty() && report.ending == Ending::kKernelFaulted &&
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

std::string ReplayRecording(const Recording& recording) {
  if (recording.scalar) return ScalarTrial(recording).Replay(recording);
  const Settings settings(recording.settings.begin(), recording.settings.end());
  const Document document = ReadConcrete(recording.document, "", settings);
  if (document.kernel.has_value() != recording.kernel.has_value())
    throw InputError("only one of it and its document is a kernel's");
  if (recording.kernel)
    return KernelTrial(document, recording.kernel->inputs, kUsualTimeLimit).Replay(recording);
  const MmaForm* const form = ProbedMma(document);
  if (!form) return Trial(document, settings).Replay(recording);
  if (form->architectures[0]->family != DefaultArchitecture().family)
    throw InputError(Cat("no device can have recorded ", form->instruction));
  if (!recording.rounding) return FragmentTrial(*form).Replay(recording);
  if (!std::ranges::contains(FormsWhoseRoundingIsTried(), form))
    throw InputError(Cat("no device can have recorded how ", form->instruction, " rounds"));
  return RoundingTrial(*form, *recording.rounding).Replay(recording);
}

CaseReport RunInChild(const std::function<CaseReport()>& run) {
  return InChild([&] { return Pack(run(), false); });
}

}  // namespace atomcheck
