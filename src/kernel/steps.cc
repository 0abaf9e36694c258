#include "src/kernel/steps.h"

#include <algorithm>

namespace atomcheck {
namespace {

template <typename... Actions>
bool IsOneOf(const Operation& operation) {
  return (operation.As<Actions>() || ...);
}

StepKind StepKindOf(const Operation& operation) {
  if (const auto* const copy = operation.As<action::LaneCopy>()) {
    const bool reads_data = copy->from.address && copy->from.address->window != Window::kParam;
    if (!copy->to.address) return reads_data ? StepKind::kLoad : StepKind::kOther;
    return copy->from.address || copy->mbarrier ? StepKind::kAsyncCopy : StepKind::kStore;
  }
  if (const auto* const groups = operation.As<action::Groups>())
    return groups->pending || !groups->commits ? StepKind::kWait : StepKind::kArrive;
  if (const auto* const barrier = operation.As<action::BlockBarrier>())
    return barrier->kind == action::BlockBarrier::Kind::kArrive ? StepKind::kArrive
                                                                : StepKind::kBarrier;
  if (IsOneOf<action::EngineCopy>(operation)) return StepKind::kAsyncCopy;
  if (IsOneOf<action::Atomic, action::MbarrierInit, action::ReplaceInMap>(operation))
    return StepKind::kStore;
  if (IsOneOf<action::WarpMma, action::WarpgroupMma, action::TensorMma>(operation))
    return StepKind::kMma;
  if (IsOneOf<action::Fence, action::PublishMap, action::AcquireMap>(operation))
    return StepKind::kFence;
  if (IsOneOf<action::MbarrierSignal, action::SignalCopies, action::ClusterArrive,
              action::TensorCommit>(operation))
    return StepKind::kArrive;
  if (IsOneOf<action::ClusterWait>(operation)) return StepKind::kBarrier;
  return IsOneOf<action::MbarrierWait>(operation) ? StepKind::kWait : StepKind::kOther;
}

void Tell(const Turn& turn, bool is_unfinished) {
  WarpStep step{
      turn.executed(),       StepKindOf(turn.operation), turn.cluster.number, turn.warp.number,
      turn.warp.order.now(), turn.shared_read,           turn.shared_written, {},
      is_unfinished};
  if (step.kind == StepKind::kWait || step.kind == StepKind::kBarrier) {
    const Viewpoint view = turn.warp.order.ViewOf(FirstLane(turn.lanes));
    step.follows.resize(turn.cluster.warps.size());
    for (uint32_t thread = 0; thread < step.follows.size() * kLanes; ++thread) {
      Time& latest = step.follows[thread / kLanes];
      latest = std::max(latest, view.TimeOf(Track::kExecuted, thread));
    }
  }
  turn.run.options.observer->OnStep(step, turn.run.findings.outcome.findings);
}

}  // namespace

void TellStep(const Turn& turn) { Tell(turn, false); }

void TellLastSteps(Run& run, Cluster& cluster) {
  if (!run.tells_steps) return;
  for (Warp& warp : cluster.warps) {
    for (const Path& path : warp.paths) {
      if (path.lanes == 0) continue;
      Tell({run, cluster, cluster.ctas[warp.number / run.warps_per_cta], warp,
            run.code.operations[path.pc], path.pc, path.lanes},
           true);
    }
  }
}

}  // namespace atomcheck
