// Races in the author's terms, and the liberties that working kernels take.
#include <algorithm>

#include "src/kernel/accesses.h"
#include "src/kernel/actions.h"
#include "src/kernel/idle_reads.h"

namespace atomcheck {
namespace {

struct Remedy {
  MissingOrder missing;
  const char* words;
};

// Whether the one who issued it has waited for it by now, so that only the news is lacking.
bool IsAwaited(const Turn& turn, const Instant& instant) {
  if (instant.cluster != turn.cluster.number || instant.track == Track::kThreads ||
      instant.track == Track::kExecuted)
    return true;
  WarpOrder& order = turn.cluster.warps[instant.warp].order;
  return order.ViewOf(FirstLane(instant.lanes)).Unseen(instant, instant.track) != instant.lanes;
}

Remedy WaitFor(const ChunkFootprint& earlier) {
  switch (earlier.manner.completion) {
    case Completion::kCopyGroup:
      return {MissingOrder::kCopyWait, "no cp.async.wait_group has completed that copy"};
    case Completion::kBulkGroup:
      return earlier.manner.writes()
                 ? Remedy{MissingOrder::kBulkWait,
                          "no cp.async.bulk.wait_group without .read has completed that copy"}
                 : Remedy{MissingOrder::kBulkReadWait,
                          "no cp.async.bulk.wait_group.read has completed that copy"};
    case Completion::kWarpgroupMma:
      return {MissingOrder::kWgmmaWait, "no wgmma.wait_group has completed that wgmma"};
    case Completion::kTensorLoads:
      return {MissingOrder::kTensorLoadWait, "no tcgen05.wait::ld has completed that load"};
    case Completion::kTensorStores:
      return {MissingOrder::kTensorStoreWait, "no tcgen05.wait::st has completed that store"};
    case Completion::kTensorCommit:
    case Completion::kTensorMma:
      return {MissingOrder::kTensorCommitWait,
              "no wait on the mbarrier of a tcgen05.commit lies between them"};
    default:
      return {MissingOrder::kMbarrierWait,
              earlier.manner.channel == Channel::kMbarrier
                  ? "no wait for that phase lies between them"
                  : "no wait on that copy's mbarrier lies between them"};
  }
}

Remedy RemedyFor(const Turn& turn, const Clash& clash) {
  const Instant &earlier = clash.earlier.instant, &later = clash.later.instant;
  const SyncScope scope = turn.run.detector.ScopeBetween(earlier, later);
  if (scope == SyncScope::kGpu)
    return {MissingOrder::kNothingKnown, "nothing orders the two blocks"};
  if (clash.earlier.manner.completion == Completion::kMbarrier || !IsAwaited(turn, earlier))
    return WaitFor(clash.earlier);
  const bool is_at_once = clash.earlier.manner.completion == Completion::kAtOnce;
  if (scope == SyncScope::kCluster)
    return {MissingOrder::kClusterBarrier, "no cluster barrier or mbarrier lies between them"};
  if (earlier.warp != later.warp)
    return {MissingOrder::kBlockBarrier,
            is_at_once ? "no barrier lies between them"
                       : "that has been waited for, but no barrier or mbarrier tells this thread"};
  if (earlier.place == later.place && earlier.time == later.time)
    return {MissingOrder::kNothingKnown, "they are lanes of one instruction"};
  return {MissingOrder::kWarpBarrier,
          "lanes are separate threads, and no bar.warp.sync or other barrier lies between them"};
}

const char* NounOf(const AccessManner& manner) {
  if (manner.channel == Channel::kMbarrier)
    return manner.writes() ? "mbarrier.init or inval" : "use as an mbarrier";
  return manner.writes() ? "write" : "read";
}

// The block is left out where it is that of `named`.
std::string WhoBeside(const Run& run, const Instant& instant, const Instant& named) {
  const std::string who = run.Who(instant);
  const bool is_same_block = instant.cluster == named.cluster &&
                             instant.warp / run.warps_per_cta == named.warp / run.warps_per_cta;
  return is_same_block ? who.substr(0, who.find(" of block ")) : who;
}

// Each is what the liberty of that hazard takes for granted.
const char* AssumptionOf(Hazard hazard) {
  switch (hazard) {
    case Hazard::kUnfencedCopy:
      return "a cp.async that has been waited for needs no proxy fence before an MMA";
    case Hazard::kSameValue:
      return "unordered writes of the same value do no harm";
    case Hazard::kCoveredByWarpgroup:
      return "one warp's wgmma.wait_group covers the reads of its whole warpgroup";
    case Hazard::kInIssueOrder:
      return "one thread's tcgen05.mma and tcgen05.cp run in the order of issue";
    default:
      return "tcgen05 operations need no tcgen05.fence around the synchronization of threads";
  }
}

void AddFinding(Turn& turn, const Clash& clash, const Pointer& chunk, Rule rule, Severity severity,
                const Remedy& remedy) {
  Run& run = turn.run;
  const ChunkFootprint &earlier = clash.earlier, &later = clash.later;
  if (!run.findings.IsNewOrWider(rule, severity, later.instant.place, earlier.instant.place,
                                 remedy.missing))
    return;
  const Pointer first = chunk + std::countr_zero(later.bytes);
  const int count =
      std::countr_one(static_cast<unsigned>(later.bytes >> std::countr_zero(later.bytes)));
  const bool is_race = rule == Rule::kDataRace || rule == Rule::kWriteRace;
  KernelFinding& finding = run.findings.Add(
      rule, later.instant.place, earlier.instant.place,
      Cat("the ", NounOf(later.manner), " of ", DescribePlace(run, first, count), " by ",
          run.Who(later.instant), is_race ? " races with the " : " follows the ",
          NounOf(earlier.manner), " at line ", run.findings.LineOf(earlier.instant.place), " by ",
          WhoBeside(run, earlier.instant, later.instant), is_race ? ": " : ", but ", remedy.words));
  const auto thread_of = [&](const Instant& instant) {
    return instant.warp % run.warps_per_cta * kLanes + FirstLane(instant.lanes);
  };
  const uint64_t origin =
      first.window == Window::kGlobal ? run.global.Nearest(first.address)->buffer.address : 0;
  finding.severity = severity;
  finding.missing = remedy.missing;
  finding.other_instant = earlier.instant;
  finding.witness = {{"thread", thread_of(later.instant)},
                     {"other_thread", thread_of(earlier.instant)},
                     {"byte", first.address - origin},
                     {"bytes", count}};
}

void Report(Turn& turn, const Clash& clash, const Pointer& chunk) {
  const Remedy proxy_fence{
      MissingOrder::kProxyFence,
      "only the later one is in the async proxy, and no fence.proxy.async lies between them"};
  const bool is_strict = turn.run.options.is_strict;
  const Rule race = clash.earlier.manner.writes() && clash.later.manner.writes() ? Rule::kWriteRace
                                                                                 : Rule::kDataRace;
  switch (clash.hazard) {
    case Hazard::kUnordered:
      if (SuspectsIdleRead(turn, clash, chunk)) return;
      return AddFinding(turn, clash, chunk, race, Severity::kError, RemedyFor(turn, clash));
    case Hazard::kUnfencedWrite:
      return AddFinding(turn, clash, chunk, Rule::kProxyFence, Severity::kError, proxy_fence);
    case Hazard::kUnfencedRead:
      return AddFinding(turn, clash, chunk, Rule::kProxyFence,
                        is_strict ? Severity::kError : Severity::kWarning, proxy_fence);
    case Hazard::kInvalidatedUnderCommit:
      return AddFinding(turn, clash, chunk, race, is_strict ? Severity::kError : Severity::kWarning,
                        WaitFor(clash.earlier));
    case Hazard::kNonCoherent:
      return AddFinding(
          turn, clash, chunk, Rule::kNonCoherentRead, Severity::kError,
          {MissingOrder::kNothingKnown,
           "it goes through a cache that is only for data that the kernel never writes"});
    case Hazard::kUnorderedStrong:
      return NoteUnorderedStrong(turn, clash);
    default:
      break;
  }
  if (!is_strict) return turn.run.findings.Assume(AssumptionOf(clash.hazard));
  if (clash.hazard == Hazard::kUnfencedCopy)
    return AddFinding(turn, clash, chunk, Rule::kProxyFence, Severity::kError, proxy_fence);
  const std::string words = Cat("the manual does not promise that ", AssumptionOf(clash.hazard));
  AddFinding(turn, clash, chunk, race, Severity::kError,
             {RemedyFor(turn, clash).missing, words.c_str()});
}

}  // namespace

void ReportClashes(Turn& turn, const Pointer& pointer) {
  const Pointer chunk{pointer.window, pointer.address / kChunkBytes * kChunkBytes, pointer.cta};
  while (turn.told_clashes < turn.run.detector.clashes.size())
    Report(turn, turn.run.detector.clashes[turn.told_clashes++], chunk);
}

void CheckVisitsAreOver(Run& run, const Cluster& cluster, const Cta& cta) {
  const Clock* const known = &cta.at_exit;
  const Viewpoint view{{&known, 1}, cluster.number};
  for (const ChunkFootprint& visit : cta.visits) {
    const bool is_own = visit.instant.warp / run.warps_per_cta == cta.rank;
    // The manual says nothing of a load that nobody is left to read.
    const bool is_idle_load =
        is_own && visit.manner.completion == Completion::kMbarrier && visit.manner.writes();
    // CUTLASS's kernels for Blackwell leave their last store in flight.
    const bool is_last_store =
        is_own && visit.manner.completion == Completion::kBulkGroup && run.code.uses_tensor_memory;
    const Severity severity = (is_idle_load || is_last_store) && !run.options.is_strict
                                  ? Severity::kWarning
                                  : Severity::kError;
    if (view.Knows(visit.instant) ||
        !run.findings.IsNew(Rule::kDataRace, severity, cta.last_exit, visit.instant.place))
      continue;
    const Remedy remedy = is_own ? WaitFor(visit)
                                 : Remedy{MissingOrder::kClusterBarrier,
                                          "it must first wait for that, or at a cluster barrier"};
    KernelFinding& finding =
        run.findings.Add(Rule::kDataRace, cta.last_exit, visit.instant.place,
                         Cat(is_own ? "the block" : Cat("CTA ", cta.rank, " of the cluster"),
                             " may exit while its memory is still in use at line ",
                             run.findings.LineOf(visit.instant.place), " by ",
                             run.Who(visit.instant), ": ", remedy.words));
    finding.severity = severity;
    finding.missing = remedy.missing;
  }
}

}  // namespace atomcheck
