#include "src/kernel/scheduler.h"

#include <algorithm>

#include "src/ir/tensor_memory.h"
#include "src/kernel/actions.h"
#include "src/kernel/guide.h"
#include "src/kernel/steps.h"

namespace atomcheck {
namespace {

constexpr int64_t kRegistersOfMultiprocessor = 65536;
constexpr int64_t kRegisterQuotaStep = 8;
constexpr int64_t kMostResidentWarps = 8192;
// After this many, whoever spins on what the schedule decides lets the others have a turn.
constexpr int64_t kScheduledReadsAtOnce = 1024;

}  // namespace

int64_t ClustersOf(const KernelLaunch& launch) {
  return launch.chosen_clusters.empty() ? VolumeOf(launch.grid) / VolumeOf(launch.cluster)
                                        : std::ssize(launch.chosen_clusters);
}

Scheduler::Scheduler(Run& run, int64_t first, int64_t end, std::function<void(int64_t)> on_retired)
    : run_(run), end_(end), next_(first), on_retired_(std::move(on_retired)) {}

bool Scheduler::GoUpTo(int64_t pause) {
  try {
    return Schedule(pause);
  } catch (const Halt&) {
    for (const std::unique_ptr<Cluster>& cluster : resident_) TellLastSteps(run_, *cluster);
    throw;
  }
}

bool Scheduler::Schedule(int64_t pause) {
  while (next_ < pause || !resident_.empty()) {
    bool has_moved = false, has_finished = false;
    for (size_t i = 0; i < resident_.size();) {
      const uint64_t steps = resident_[i]->steps;
      const bool is_finished = Advance(i);
      has_moved = has_moved || resident_[i]->steps != steps;
      has_finished = has_finished || is_finished;
      if (is_finished) {
        Retire(i);
      } else {
        ++i;
      }
    }
    const bool has_room =
        std::ssize(resident_) * run_.target.cluster_ctas * run_.warps_per_cta < kMostResidentWarps;
    if (resident_.empty() && next_ == pause) break;
    if (next_ < end_ && has_room && (resident_.empty() || !has_finished)) {
      Admit();
      if (next_ > pause) return false;
    } else if (!has_moved && !resident_.empty()) {
      if (next_ < end_)
        run_.findings.GiveUp(kNoPc, Cat("more than ", kMostResidentWarps,
                                        " warps wait for blocks that have not started"));
      ReportDeadlock(run_, resident_);
    }
  }
  return true;
}

void Scheduler::StartWarp(Cluster& cluster, Cta& cta, int64_t index, const Dim3& place) const {
  const KernelLaunch& launch = run_.launch;
  const Code& code = run_.code;
  Warp& warp = cta.warps[index];
  Clock has_started;
  has_started[Track::kPhases].Raise(cta.rank, 1);
  const int64_t threads = std::min<int64_t>(kLanes, VolumeOf(launch.block) - index * kLanes);
  static_cast<WarpState&>(warp) = {.order = {cluster.number, warp.number, has_started},
                                   .live = kAllLanes >> (kLanes - threads)};
  warp.paths.push_back({warp.live, code.start});
  warp.register_quota = launch.entry->most_registers.value_or(
      kRegistersOfMultiprocessor / (run_.warps_per_cta * kLanes) / kRegisterQuotaStep *
      kRegisterQuotaStep);
  warp.registers.Start(
      {&launch, place, cta.rank, index * kLanes, code.end_shared_byte - code.first_shared_byte});
  warp.local_bytes.assign(code.local_bytes * kLanes, 0);
  warp.local_tags.assign(code.local_bytes * kLanes, Birthplace{Birthplace::Kind::kLocal}.tag());
}

void Scheduler::Admit() {
  if (!resident_.empty())
    run_.findings.Assume("a block that another waits for gets to run while that one waits");
  if (idle_.empty())
    idle_.push_back(
        std::make_unique<Cluster>(run_.code, run_.target.cluster_ctas, run_.warps_per_cta));
  Cluster& cluster = *resident_.emplace_back(std::move(idle_.back()));
  idle_.pop_back();
  static_cast<ClusterState&>(cluster) = {
      .number = static_cast<uint32_t>(next_++),
      .next_slot = static_cast<uint32_t>(cluster.warps.size() * kWarpStreams)};
  cluster.shared.ForgetAccesses();
  const Dim3& grid = run_.launch.grid;
  for (int64_t rank = 0; rank < run_.target.cluster_ctas; ++rank) {
    const Dim3 place = run_.PlaceOf(cluster.number, rank);
    Cta& cta = cluster.ctas[rank] = {
        .rank = rank,
        .number = place[0] + grid[0] * (place[1] + grid[1] * place[2]),
        .warps = std::span(cluster.warps).subspan(rank * run_.warps_per_cta, run_.warps_per_cta),
        .most_columns = kTmemColumns};
    cluster.shared.Spoil(rank, run_.code.first_shared_byte,
                         run_.code.end_shared_byte - run_.code.first_shared_byte,
                         Birthplace::Kind::kShared);
    for (int64_t index = 0; index < run_.warps_per_cta; ++index)
      StartWarp(cluster, cta, index, place);
  }
}

void Scheduler::Retire(size_t index) {
  idle_.push_back(std::move(resident_[index]));
  resident_.erase(resident_.begin() + static_cast<ptrdiff_t>(index));
  on_retired_(++retired_);
}

void Scheduler::NoteExit(Cluster& cluster, Cta& cta) {
  if (cta.has_exited || std::ranges::any_of(cta.warps, &Warp::live)) return;
  cta.has_exited = true;
  CheckVisitsAreOver(run_, cluster, cta);
  for (const auto& [address, barrier] : cta.mbarriers) CheckLastPhase(run_, barrier);
  if (cta.columns.empty()) return;
  run_.findings.Error(
      Rule::kInvalidUse, cta.last_exit, cta.columns[0].allocation.place,
      Cat("the block exits with the ", cta.columns[0].count, " columns of tensor memory from line ",
          run_.findings.LineOf(cta.columns[0].allocation.place), " still allocated"));
  cluster.tensor.ForgetAccesses();
}

bool Scheduler::Advance(size_t index) {
  Cluster& cluster = *resident_[index];
  while (!std::ranges::all_of(cluster.ctas, &Cta::has_exited)) {
    const uint64_t steps = cluster.steps;
    for (Cta& cta : cluster.ctas) {
      for (Warp& warp : cta.warps) RunWarp(run_, cluster, warp);
      NoteExit(cluster, cta);
    }
    if (run_.options.guide) run_.options.guide->OnRound(run_, cluster);
    if (cluster.scheduled_reads > kScheduledReadsAtOnce && run_.lessons.schedule_steers) {
      cluster.scheduled_reads = 0;
      GiveUpMeetings(cluster);
      return false;
    }
    if (cluster.steps != steps || GiveUpMeetings(cluster)) continue;
    if (std::ranges::any_of(cluster.warps, &Warp::waits_for_flag)) return false;
    ReportDeadlock(run_, std::span(resident_).subspan(index, 1));
  }
  return true;
}

}  // namespace atomcheck
