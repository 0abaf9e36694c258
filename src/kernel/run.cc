// A launch, from its first attempt to its outcome.
#include "src/kernel/actions.h"
#include "src/kernel/guide.h"
#include "src/kernel/idle_reads.h"
#include "src/kernel/scheduler.h"
#include "src/kernel/shares.h"
#include "src/kernel/tables.h"

namespace atomcheck {
namespace {

void CheckStatements(Run& run) {
  FinalMemory memory = run.Memory();
  if (!run.launch.chosen_clusters.empty())
    memory.written_in = [&](uint64_t address) {
      return run.global.Nearest(address)->WrittenRuns();
    };
  KernelOutcome& outcome = run.findings.outcome;
  for (EnsureFault& fault : run.tracker.Check(memory)) {
    if (fault.rule) {
      outcome.findings.push_back({.rule = *fault.rule,
                                  .place = fault.place,
                                  .other = fault.other,
                                  .statement = fault.statement,
                                  .message = std::move(fault.message),
                                  .witness = std::move(fault.witness)});
    } else {
      outcome.doubts.push_back({Rule::kWrongElement, fault.place, std::move(fault.message)});
    }
  }
  for (const std::string& words : run.tracker.Assumptions()) run.findings.Assume(words);
}

// True if other cores have done a part of it, in which case the statements are proved too.
bool RunClusters(Run& run) {
  const int64_t clusters = ClustersOf(run.launch);
  Shares others(run);
  Scheduler scheduler(run, 0, clusters, [&](int64_t retired) {
    if (run.options.on_progress)
      run.options.on_progress((retired + others.retired()) * run.target.cluster_ctas);
  });
  if (scheduler.GoUpTo(others.first_cluster()) && others.TakeOver()) return true;
  others.Dismiss();
  scheduler.Go();
  return false;
}

void Conclude(Run& run, bool has_proved_statements) {
  run.findings.outcome.is_finished = true;
  for (const auto& [thread, poll] : run.hasty_polls) DoubtPoll(run, poll.place);
  if (!has_proved_statements) CheckStatements(run);
  if (run.code.end_shared_byte > run.code.first_shared_byte)
    run.findings.Assume(
        Cat("the block's shared memory starts at address ", run.code.first_shared_byte));
  if (!run.has_mbarrier) return;
  run.findings.Assume("lanes that come to a wait on an mbarrier together pass it together");
  if (!run.has_reused_mbarrier) run.findings.Assume(kNoStageIsReused);
}

// A run that has only been given up has none.
void NoteFault(KernelOutcome& outcome) {
  for (const KernelFinding& finding : outcome.findings) {
    if (finding.severity == Severity::kError &&
        outcome.fault.value_or(Consequence::kWrongResult) == Consequence::kWrongResult)
      outcome.fault = finding.consequence;
  }
}

// False if it must start over.
bool Attempt(Run& run) {
  try {
    if (run.options.guide) run.options.guide->OnStart(run);
    Conclude(run, RunClusters(run));
  } catch (const Restart&) {
    return false;
  } catch (const Halt&) {
    NoteFault(run.findings.outcome);
  }
  return true;
}

void KeepResults(Run& run) {
  for (const std::unique_ptr<Allocation>& allocation : run.global.allocations()) {
    if (allocation->WriteBack())
      run.findings.outcome.written_buffers.insert(allocation->buffer.address);
  }
}

}  // namespace

KernelOutcome RunKernel(const KernelLaunch& launch, const RunOptions& options) {
  Code code = Decode(launch);
  for (size_t i = 0; i < code.variables.size(); ++i)
    code.variables[i].data = reinterpret_cast<uint8_t*>(code.variable_bytes[i].data());
  Flow flow(code);
  Lessons lessons;
  while (true) {
    Tables tables;
    Run run(launch, options, code, flow, tables, lessons);
    if (!Attempt(run) || ReviseIdleReads(run)) {
      if (options.observer) options.observer->OnRestart();
      continue;
    }
    if (options.computes && (!options.keeps_results || options.keeps_results(run.findings.outcome)))
      KeepResults(run);
    return std::move(run.findings.outcome);
  }
}

}  // namespace atomcheck
