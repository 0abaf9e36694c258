#include "src/kernel/idle_reads.h"

#include <algorithm>

namespace atomcheck {
namespace {

bool IsOrdinary(const AccessManner& manner) {
  return manner.channel == Channel::kGeneric && manner.scope == SyncScope::kWeak &&
         manner.completion == Completion::kAtOnce;
}

LaneMask IdleLanes(const IdleReads& reads, const Instant& instant) {
  const auto found = reads.find({instant.place, instant.warp});
  return found == reads.end() ? 0 : found->second;
}

}  // namespace

bool SuspectsIdleRead(Turn& turn, const Clash& clash, const Pointer& chunk) {
  Run& run = turn.run;
  const bool writes_first = clash.earlier.manner.writes();
  const ChunkFootprint &read = writes_first ? clash.later : clash.earlier,
                       &write = writes_first ? clash.earlier : clash.later;
  if (run.options.is_strict || run.options.guide || run.lessons.uses_every_read ||
      chunk.window != Window::kGlobal || read.manner.writes() || !IsOrdinary(read.manner) ||
      !IsOrdinary(write.manner) || read.instant.cluster != write.instant.cluster)
    return false;
  const auto is_writers_own_load = [&](const ChunkFootprint& any) {
    return !any.manner.writes() && any.instant.cluster == write.instant.cluster &&
           any.instant.warp == write.instant.warp &&
           (any.instant.lanes & write.instant.lanes) != 0 &&
           ((any.bytes | any.superseded) & write.bytes) != 0;
  };
  if (std::ranges::none_of(*GlobalFootprints(run, chunk.address), is_writers_own_load))
    return false;
  const LaneMask writers = read.instant.warp == write.instant.warp ? write.instant.lanes : 0;
  const LaneMask lanes =
      read.instant.lanes & ~writers & ~IdleLanes(run.lessons.idle_reads, read.instant);
  if (lanes != 0) run.suspected_reads[{read.instant.place, read.instant.warp}] |= lanes;
  return lanes != 0;
}

bool IsIdleRead(const Run& run, const Accessor& accessor) {
  return (IdleLanes(run.lessons.idle_reads, accessor.instant) & accessor.instant.lanes) != 0;
}

bool ReviseIdleReads(Run& run) {
  Lessons& lessons = run.lessons;
  for (const auto& [load, lanes] : run.suspected_reads) lessons.idle_reads[load] |= lanes;
  if (lessons.idle_reads.empty()) return false;
  const KernelOutcome& outcome = run.findings.outcome;
  const bool may_be_harmless =
      outcome.is_finished && outcome.doubts.empty() &&
      !std::ranges::contains(outcome.findings, Severity::kError, &KernelFinding::severity) &&
      std::ranges::none_of(run.global.allocations(), &Allocation::HoldsScheduledBytes);
  if (!may_be_harmless) lessons = {.uses_every_read = true};
  if (!may_be_harmless || !run.suspected_reads.empty()) return true;
  run.findings.Assume(
      "a load whose value is never used may race with the store of a thread that has loaded the "
      "same element");
  return false;
}

}  // namespace atomcheck
