// Who waits for what, once nobody can move.
#include <algorithm>

#include "src/kernel/actions.h"

namespace atomcheck {
namespace {

constexpr size_t kMostWaitsShown = 8;

struct Wait {
  Pc pc = 0;
  std::string what;
  Instant first;
  int64_t threads = 0;
  const Mbarrier* mbarrier = nullptr;
};

bool LacksOnlyBytes(const Mbarrier& barrier) {
  return barrier.pending_arrivals() == 0 && barrier.last_with_bytes();
}

std::string CountsOf(const Mbarrier& barrier) {
  const bool has_bytes = barrier.expected_bytes() != 0 || barrier.landed_bytes() != 0;
  return Cat("phase ", barrier.phase(), " has ",
             barrier.expected_arrivals() - barrier.pending_arrivals(), " of ",
             Count(barrier.expected_arrivals(), "arrival"),
             has_bytes ? Cat(" and ", barrier.landed_bytes(), " of ", barrier.expected_bytes(),
                             " expected bytes")
                       : "");
}

std::string DescribeBarrier(const Turn& turn, const action::BlockBarrier& action) {
  const uint64_t id = turn.warp.registers.Value(action.id, FirstLane(turn.lanes)) % kNamedBarriers;
  if ((turn.warp.at_barrier[id] & turn.lanes) != 0 || (turn.warp.past_arrival & turn.lanes) == 0)
    return Cat("the rest of the warp, at barrier ", id);
  const NamedBarrier& barrier = turn.cta.barriers[id];
  const int64_t live_threads =
      std::ranges::count_if(turn.cta.warps, [](const Warp& warp) { return warp.live != 0; }) *
      kLanes;
  return Cat("barrier ", id, ", to which ", barrier.arrivals.size() * kLanes, " of ",
             barrier.expected_threads == 0 ? live_threads : barrier.expected_threads,
             " threads have come");
}

Wait WaitOf(Turn& turn) {
  const Operation& operation = turn.operation;
  Wait wait{turn.pc, "the rest of the warp", turn.Now(turn.lanes), std::popcount(turn.lanes)};
  if (const auto* const action = operation.As<action::MbarrierWait>()) {
    const Pointer pointer = Resolve(turn, action->address, FirstLane(turn.lanes));
    wait.mbarrier = &MbarrierAt(turn, pointer, FirstLane(turn.lanes));
    wait.what = Cat("the mbarrier at ", DescribePlace(turn.run, pointer, 1), ", whose ",
                    CountsOf(*wait.mbarrier));
  } else if (const auto* const barrier = operation.As<action::BlockBarrier>()) {
    wait.what = DescribeBarrier(turn, *barrier);
  } else if (const auto* const copy = operation.As<action::LaneCopy>();
             copy && copy->order.scope != SyncScope::kWeak) {
    wait.what =
        Cat("another write to ",
            DescribePlace(turn.run, Resolve(turn, *copy->from.address, FirstLane(turn.lanes)), 1));
  } else if (turn.lanes != turn.warp.live && operation.gathering != Gathering::kNone) {
    return wait;
  } else if (operation.As<action::ClusterWait>()) {
    int64_t missing = 0;
    for (const Warp& warp : turn.cluster.warps)
      missing += std::popcount(warp.live & ~warp.in_cluster_barrier);
    wait.what = Cat("the cluster's barrier, at which ", Count(missing, "thread"), " never arrive");
  } else if (const auto* const set = operation.As<action::SetRegisters>()) {
    wait.what =
        Cat(set->count - turn.warp.register_quota,
            " more registers each, of which other warps have given up ", turn.cta.spare_registers);
  } else if (operation.As<action::TensorColumns>()) {
    wait.what = turn.cta.awaits_peer ? "the other CTA of the pair to make the same call"
                                     : "free columns of tensor memory";
  } else if (operation.As<action::Groups>()) {
    wait.what = "a wgmma that not all four warps of the warpgroup have issued";
  }
  return wait;
}

std::vector<Wait> WaitsIn(Run& run, std::span<const std::unique_ptr<Cluster>> clusters) {
  std::vector<Wait> waits;
  for (const std::unique_ptr<Cluster>& cluster : clusters) {
    for (Warp& warp : cluster->warps) {
      for (const Path& path : warp.paths) {
        Turn turn{run,
                  *cluster,
                  cluster->ctas[warp.number / run.warps_per_cta],
                  warp,
                  run.code.operations[path.pc],
                  path.pc,
                  path.lanes};
        Wait wait = WaitOf(turn);
        const auto alike = std::ranges::find_if(waits, [&](const Wait& other) {
          return other.pc == wait.pc && other.what == wait.what;
        });
        if (alike == waits.end()) {
          waits.push_back(std::move(wait));
        } else {
          alike->threads += wait.threads;
        }
      }
    }
  }
  return waits;
}

// The likeliest cause first: a barrier that has some of what it needs.
int RankOf(const Wait& wait) {
  if (!wait.mbarrier) return 3;
  return LacksOnlyBytes(*wait.mbarrier)                                           ? 0
         : wait.mbarrier->pending_arrivals() < wait.mbarrier->expected_arrivals() ? 1
                                                                                  : 2;
}

}  // namespace

void ReportDeadlock(Run& run, std::span<const std::unique_ptr<Cluster>> clusters) {
  std::vector<Wait> waits = WaitsIn(run, clusters);
  std::ranges::stable_sort(waits, {}, RankOf);
  const Wait& first = waits.at(0);
  if (first.mbarrier && LacksOnlyBytes(*first.mbarrier)) {
    const Pc last = first.mbarrier->last_with_bytes().value().place;
    run.findings
        .Add(Rule::kExpectTx, first.pc, last,
             Cat("the mbarrier that ", run.Who(first.first), " wait on expects ",
                 first.mbarrier->expected_bytes(), " bytes, but copies bring ",
                 first.mbarrier->landed_bytes()))
        .consequence = Consequence::kHang;
  }
  std::string message = "this wait can never end";
  for (const Wait& wait : std::span(waits).first(std::min(waits.size(), kMostWaitsShown))) {
    const int64_t others = wait.threads - std::popcount(wait.first.lanes);
    message += Cat("\nline ", run.findings.LineOf(wait.pc), ": ", run.Who(wait.first),
                   others == 0 ? "" : Cat(" and ", others, " more"),
                   wait.threads == 1 ? " waits for " : " wait for ", wait.what);
  }
  if (waits.size() > kMostWaitsShown)
    message += Cat("\nand there are ", Count(waits.size() - kMostWaitsShown, "other wait"));
  const auto other =
      std::ranges::find_if(waits, [&](const Wait& wait) { return wait.pc != first.pc; });
  run.findings.Fault(Rule::kDeadlock, Consequence::kHang, first.pc, message,
                     other == waits.end() ? kNoPc : other->pc);
}

}  // namespace atomcheck
