#include "src/kernel/shares.h"

#include <algorithm>
#include <future>
#include <thread>

#include "src/base/work_limit.h"
#include "src/kernel/scheduler.h"
#include "src/kernel/tables.h"

namespace atomcheck {
namespace {

bool HasNothingNew(const KernelOutcome& later, const KernelOutcome& earlier) {
  const auto identity = [](const KernelFinding& finding) {
    return std::tie(finding.rule, finding.severity, finding.place, finding.other, finding.missing);
  };
  const auto is_known = [&](const KernelFinding& finding) {
    return std::ranges::contains(earlier.findings, identity(finding), identity);
  };
  return later.doubts.empty() && !later.has_failed_assertion &&
         std::ranges::all_of(later.findings, is_known);
}

// What one cluster does may then depend on those before it in other ways than through memory.
bool DependsOnItsPast(const Run& run) {
  return run.clock != 0 || !run.hasty_polls.empty() || !run.lessons.scheduled.empty() ||
         run.lessons.schedule_steers || !run.suspected_reads.empty();
}

void AppendRun(Run& main, Run& later) {
  for (size_t i = 0; i < main.global.allocations().size(); ++i)
    main.global.allocations()[i]->TakeWritesOf(*later.global.allocations()[i]);
  const KernelOutcome& outcome = later.findings.outcome;
  for (const std::string& words : outcome.assumptions) main.findings.Assume(words);
  main.findings.RestOn(outcome.evidence);
  main.findings.outcome.printed += outcome.printed;
  main.has_mbarrier = main.has_mbarrier || later.has_mbarrier;
  main.has_reused_mbarrier = main.has_reused_mbarrier || later.has_reused_mbarrier;
  if (main.options.observer) main.options.observer->Append(*later.options.observer);
}

}  // namespace

class Shares::Share {
 public:
  Share(const Run& main, int64_t first, int64_t end, std::atomic<int64_t>& retired)
      : observer_(main.options.observer ? main.options.observer->ForLaterClusters() : nullptr),
        options_{.computes = main.options.computes,
                 .is_strict = main.options.is_strict,
                 .deadline = main.options.deadline,
                 .observer = observer_.get()},
        flow_(main.code),
        lessons_(main.lessons),
        thread_([this, &main, first, end, &retired](const std::stop_token& stop) {
          const Limited limited(WorkLimit{.stop = stop});
          has_ended_.set_value(RunToEnd(main, first, end, retired));
        }) {}

  // Null if it came to a fault or a limit.
  Run* Await() {
    const std::stop_callback pass_on(WorkLimit::OfThisThread().stop,
                                     [&] { thread_.request_stop(); });
    return has_ended_.get_future().get() ? &run_.value() : nullptr;
  }

 private:
  bool RunToEnd(const Run& main, int64_t first, int64_t end, std::atomic<int64_t>& retired) {
    while (true) {
      try {
        Run& run =
            run_.emplace(main.launch, options_, main.code, flow_, tables_.emplace(), lessons_);
        Scheduler(run, first, end, [&](int64_t) { ++retired; }).Go();
        return true;
      } catch (const Restart&) {
        if (observer_) observer_->OnRestart();
      } catch (...) {
        return false;  // The main run will come to the same, and report it.
      }
    }
  }

  std::unique_ptr<KernelObserver> observer_;
  RunOptions options_;
  Flow flow_;
  Lessons lessons_;
  std::optional<Tables> tables_;
  std::optional<Run> run_;
  std::promise<bool> has_ended_;
  std::jthread thread_;
};

Shares::Shares(Run& main) : main_(main), first_cluster_(ClustersOf(main.launch)) {
  const RunOptions& options = main.options;
  if (options.guide || !main.launch.chosen_clusters.empty() || DependsOnItsPast(main) ||
      (options.observer && !options.observer->ForLaterClusters()))
    return;
  const int64_t clusters = first_cluster_;
  const auto parts = static_cast<int64_t>(cores_.emplace(clusters - 1).count() + 1);
  const auto start_of = [&](int64_t part) {
    return Narrow((Int{clusters} * part + parts - 1) / parts);
  };
  first_cluster_ = start_of(1);
  for (int64_t part = 1; part < parts; ++part)
    shares_.push_back(std::make_unique<Share>(main, start_of(part), start_of(part + 1), retired_));
}

Shares::~Shares() = default;

void Shares::Dismiss() {
  shares_.clear();
  cores_.reset();
  retired_ = 0;
}

bool Shares::AreApart(const std::vector<Run*>& runs) const {
  for (size_t buffer = 0; buffer < main_.global.allocations().size(); ++buffer) {
    for (size_t a = 0; a < runs.size(); ++a) {
      for (size_t b = 0; b < a; ++b) {
        if (!runs[a]->global.allocations()[buffer]->IsApartFrom(
                *runs[b]->global.allocations()[buffer]))
          return false;
      }
    }
  }
  return true;
}

// Only its own run knows what a tag stands for. An element that none has written is checked by all.
bool Shares::ProveStatements(const std::vector<Run*>& runs) const {
  const auto holds_in = [&](Run* run) {
    FinalMemory memory = run->Memory();
    memory.is_left_to_others = [&](uint64_t address, int64_t first_byte, int64_t count) {
      const auto& buffers = run->global.allocations();
      const auto buffer =
          std::ranges::find(buffers, address, [](const auto& one) { return one->buffer.address; }) -
          buffers.begin();
      const auto has_written = [&](const Run* any) {
        return any->global.allocations()[buffer]->HasWritten(address + first_byte, count);
      };
      return !has_written(run) && std::ranges::any_of(runs, has_written);
    };
    return run->tracker.Check(memory).empty();
  };
  if (main_.launch.statements.empty()) return true;
  std::vector<std::future<bool>> later;
  for (Run* run : std::span(runs).subspan(1))
    later.push_back(std::async(std::launch::async, holds_in, run));
  return holds_in(&main_) && std::ranges::all_of(later, &std::future<bool>::get);
}

bool Shares::TakeOver() {
  if (shares_.empty() || DependsOnItsPast(main_)) return false;
  std::vector<Run*> runs = {&main_};
  for (const std::unique_ptr<Share>& share : shares_) {
    Run* const run = runs.emplace_back(share->Await());
    if (!run || DependsOnItsPast(*run) ||
        !HasNothingNew(run->findings.outcome, main_.findings.outcome))
      return false;
  }
  if (!AreApart(runs) || !ProveStatements(runs)) return false;
  for (Run* run : std::span(runs).subspan(1)) AppendRun(main_, *run);
  for (const Run* run : runs) {
    for (const std::string& words : run->tracker.Assumptions()) main_.findings.Assume(words);
  }
  return true;
}

}  // namespace atomcheck
