#include "src/copies/timeline.h"

#include <algorithm>
#include <deque>
#include <map>
#include <optional>

#include "src/kernel/code.h"
#include "src/launch/kernel_report.h"

namespace atomcheck {
namespace {

constexpr size_t kMostSteps = 1 << 15;
constexpr size_t kStepsAfterError = 1 << 12;

struct StepRecording {
  std::deque<WarpStep> steps;
  bool is_cut = false;
};

class StepRecorder : public KernelObserver {
 public:
  void OnRestart() override { *this = {}; }
  bool WantsSteps() const override { return true; }

  void OnStep(const WarpStep& step, std::span<const KernelFinding> findings) override {
    if (step.cluster == 0) Keep(first_, step, kMostSteps);
    const bool is_other_cluster =
        !latest_.steps.empty() && latest_.steps[0].cluster != step.cluster;
    if (error_) {
      if (!is_other_cluster) Keep(latest_, step, step_of_error_ + kStepsAfterError);
      return;
    }
    const auto error = std::ranges::find(findings, Severity::kError, &KernelFinding::severity);
    if (error != findings.end()) error_ = *error;
    // A fault at a block's exit is first seen from the next block.
    if (is_other_cluster && error_ && !step.is_unfinished &&
        error_->place != step.executed.instruction) {
      step_of_error_ = latest_.steps.size() - 1;
      return;
    }
    if (is_other_cluster) latest_ = {};
    if (latest_.steps.size() == kMostSteps) latest_.steps.pop_front(), latest_.is_cut = true;
    step_of_error_ = latest_.steps.size();
    latest_.steps.push_back(step);
  }

  const StepRecording& recording() const { return error_ ? latest_ : first_; }

  std::vector<bool> StepsAtFault() const {
    const std::deque<WarpStep>& steps = recording().steps;
    std::vector<bool> is_at_fault(steps.size());
    if (!error_) return is_at_fault;
    for (size_t i = step_of_error_; i < steps.size(); ++i) {
      const bool is_there = steps[i].executed.instruction == error_->place;
      is_at_fault[i] = steps[i].is_unfinished
                           ? is_there || error_->consequence == Consequence::kHang
                           : is_there && i == step_of_error_;
    }
    for (size_t i = step_of_error_ + 1; i-- > 0;) {
      if (!IsOtherAccess(steps[i])) continue;
      is_at_fault[i] = true;
      break;
    }
    return is_at_fault;
  }

 private:
  static void Keep(StepRecording& recording, const WarpStep& step, size_t most) {
    recording.is_cut = recording.is_cut || recording.steps.size() >= most;
    if (recording.steps.size() < most) recording.steps.push_back(step);
  }

  bool IsOtherAccess(const WarpStep& step) const {
    const std::optional<Instant>& when = error_->other_instant;
    return step.executed.instruction == error_->other &&
           (!when ||
            (when->cluster == step.cluster && when->warp == step.warp && step.time <= when->time));
  }

  StepRecording first_, latest_;
  std::optional<KernelFinding> error_;
  size_t step_of_error_ = 0;  // In `latest_`.
};

// Gives each step its column, and joins those that a reader would take for one.
class TimelineBuilder {
 public:
  TimelineBuilder(const PtxFile& ptx, KernelTimeline& timeline) : ptx_(ptx), timeline_(timeline) {}

  void Add(const WarpStep& step, bool is_at_fault) {
    if (step.kind == StepKind::kOther && !is_at_fault && !step.is_unfinished) return;
    Row& row = rows_[step.warp];
    if (is_at_fault || !Continues(row, step)) {
      timeline_.steps.push_back({.kind = step.kind,
                                 .warp = step.warp,
                                 .column = ColumnOf(step),
                                 .count = 0,
                                 .place = PlaceOf(*step.executed.instruction),
                                 .is_at_fault = is_at_fault,
                                 .is_unfinished = step.is_unfinished});
      row.steps_by_time[step.time] = timeline_.steps.size() - 1;
      row.last = step.executed.instruction;
    }
    TimelineStep& shown = timeline_.steps[row.steps_by_time.rbegin()->second];
    ++shown.count;
    for (const auto& [first, end] : step.read.spans) shown.read.Add(first, end);
    for (const auto& [first, end] : step.written.spans) shown.written.Add(first, end);
  }

 private:
  struct Row {
    std::map<int32_t, size_t> steps_by_time;
    const PtxInstruction* last = nullptr;
  };

  bool Continues(const Row& row, const WarpStep& step) const {
    if (!row.last || step.is_unfinished || !step.follows.empty()) return false;
    const TimelineStep& last = timeline_.steps[row.steps_by_time.rbegin()->second];
    return last.kind == step.kind && !last.is_at_fault &&
           row.last->source == step.executed.instruction->source;
  }

  // Null if the warp had made none by then.
  const TimelineStep* LastStep(int64_t warp, int32_t time) {
    const std::map<int32_t, size_t>& steps = rows_[warp].steps_by_time;
    const auto after = steps.upper_bound(time);
    return after == steps.begin() ? nullptr : &timeline_.steps[std::prev(after)->second];
  }

  int64_t ColumnOf(const WarpStep& step) {
    const TimelineStep* const own = LastStep(step.warp, INT32_MAX);
    int64_t column = own ? own->column + 1 : 0;
    for (int64_t warp = 0; warp < std::ssize(step.follows); ++warp) {
      // Warps pass one barrier side by side.
      if (const TimelineStep* const theirs = LastStep(warp, step.follows[warp]))
        column = std::max(column, theirs->column + (theirs->kind == StepKind::kBarrier ? 0 : 1));
    }
    return column;
  }

  size_t PlaceOf(const PtxInstruction& instruction) {
    const auto [place, is_new] = places_.try_emplace(&instruction, timeline_.places.size());
    if (is_new) timeline_.places.push_back(ptx_.PlaceOf(instruction));
    return place->second;
  }

  const PtxFile& ptx_;
  KernelTimeline& timeline_;
  std::map<int64_t, Row> rows_;
  std::map<const PtxInstruction*, size_t> places_;
};

}  // namespace

KernelTimeline RecordTimeline(const PtxFile& ptx, const KernelLaunch& launch, RunOptions options) {
  StepRecorder recorder;
  options.observer = &recorder;
  RunPtx(ptx, launch, options);
  const auto& [steps, is_cut] = recorder.recording();
  KernelTimeline timeline{steps.empty() ? 0 : steps[0].executed.block,
                          CeilDiv<int64_t>(VolumeOf(launch.block), kWarpLanes), is_cut};
  TimelineBuilder builder(ptx, timeline);
  const std::vector<bool> is_at_fault = recorder.StepsAtFault();
  for (size_t i = 0; i < steps.size(); ++i) builder.Add(steps[i], is_at_fault[i]);
  return timeline;
}

}  // namespace atomcheck
