#include "src/mend/mend.h"

#include <algorithm>
#include <ranges>

#include "src/base/work_limit.h"
#include "src/mend/remedies.h"

namespace atomcheck {
namespace {

constexpr int kMostRuns = 80;
// Runs that lack no order and are still wrong. After these few, order is not what is wrong.
constexpr int kMostFruitlessRuns = 3;
constexpr int kMostRemedies = 4;  // In one fix.
constexpr size_t kMostBranches = 2;
constexpr int64_t kMostPendingGroups = 7;

bool LacksOrder(const KernelFinding& finding) {
  return finding.missing != MissingOrder::kNothingKnown && finding.place != nullptr;
}

bool IsSameLack(const KernelFinding& a, const KernelFinding& b) {
  return a.missing == b.missing &&
         std::minmax(a.place, a.other, std::less()) == std::minmax(b.place, b.other, std::less());
}

// The kernel under some edits.
struct EditedRun {
  PtxEdits edits;
  std::vector<KernelFinding> lacks;  // At the original's instructions.
  bool is_finished = false;
  size_t other_faults = 0;  // Findings that no order would mend, and doubts.

  bool is_proved() const { return lacks.empty() && other_faults == 0; }
};

class MendSearch {
 public:
  MendSearch(const FaultyKernel& faulty, const RunOptions& options)
      : faulty_(faulty),
        options_(options),
        flow_(faulty.ptx.module()),
        rings_(faulty.launch, options) {
    const bool has_error =
        std::ranges::any_of(faulty.outcome.findings, [&](const KernelFinding& finding) {
          return finding.severity == Severity::kError && !IsAllowed(finding.rule);
        });
    severity_ = has_error ? Severity::kError : Severity::kWarning;
  }

  KernelMending Run() {
    const std::optional<PtxEdits> found = Complete(Judged(faulty_.outcome), kMostRemedies);
    if (!found || found->empty()) return {.is_out_of_time = is_out_of_time_};
    PtxEdits edits = Loosened(Pruned(*found));
    Fix fix{.ptx = EditedPtx(faulty_.ptx, edits).file().text()};
    std::ranges::stable_sort(edits, {},
                             [](const PtxEdit& edit) { return edit.anchor->location.line; });
    std::vector<std::string> summaries;
    for (const PtxEdit& edit : edits) {
      fix.edits.push_back(Described(edit, faulty_.ptx));
      summaries.push_back(SummaryOf(edit));
    }
    fix.summary = Join(summaries, ", and ");
    KernelMending mending{fix};
    for (const KernelFinding& finding : faulty_.outcome.findings) {
      if (finding.severity == Severity::kError ||
          (severity_ == Severity::kWarning && LacksOrder(finding)))
        mending.mended.push_back(&finding);
    }
    return mending;
  }

 private:
  bool IsAllowed(Rule rule) const { return std::ranges::contains(faulty_.allowed, rule); }

  EditedRun Judged(const KernelOutcome& outcome) const {
    EditedRun run{.is_finished = outcome.is_finished,
                  .other_faults = outcome.is_finished ? 0U : 1U};
    for (const KernelFinding& finding : outcome.findings) {
      if (IsAllowed(finding.rule) || finding.severity > severity_) continue;
      if (LacksOrder(finding)) {
        run.lacks.push_back(finding);
      } else if (finding.severity == Severity::kError) {
        ++run.other_faults;
      }
    }
    for (const KernelDoubt& doubt : outcome.doubts)
      run.other_faults += !doubt.rule || !IsAllowed(*doubt.rule);
    return run;
  }

  // Nothing once the search is spent, or if the edits make no PTX: they may name a register that is
  // out of scope.
  std::optional<EditedRun> Try(const PtxEdits& edits) {
    if (is_out_of_time_ || runs_++ >= kMostRuns) return std::nullopt;
    try {
      const EditedPtx edited(faulty_.ptx, edits);
      KernelLaunch launch = faulty_.launch;
      launch.module = &edited.file().module();
      launch.entry =
          &launch.module->functions[faulty_.launch.entry - faulty_.launch.module->functions.data()];
      EditedRun run = Judged(RunKernel(launch, options_));
      run.edits = edits;
      for (KernelFinding& lack : run.lacks) {
        lack.place = edited.OriginalOf(lack.place);
        lack.other = edited.OriginalOf(lack.other);
      }
      is_out_of_time_ = IsPast(options_.deadline.value_or(Deadline::max()));
      return run;
    } catch (const InputError&) {
      return std::nullopt;
    }
  }

  bool Proves(const PtxEdits& edits) {
    const std::optional<EditedRun> run = Try(edits);
    return run && run->is_proved();
  }

  // An instruction is replaced at most once, and nothing is inserted twice.
  static bool Clashes(const PtxEdits& made, const PtxEdits& more) {
    return std::ranges::any_of(more, [&](const PtxEdit& edit) {
      return std::ranges::any_of(made, [&](const PtxEdit& old) {
        return old == edit || (old.anchor == edit.anchor && old.kind == edit.kind &&
                               edit.kind == CodeEdit::Kind::kReplace);
      });
    });
  }

  // Tries each remedy for the first lack, and goes on from those that leave the fewest faults.
  std::optional<PtxEdits> Complete(const EditedRun& from, int remedies_left) {
    if (from.lacks.empty() || remedies_left == 0) return std::nullopt;
    std::vector<EditedRun> steps;
    for (const PtxEdits& remedy : RemediesFor(from.lacks, faulty_.ptx.module(), flow_, rings_)) {
      if (fruitless_runs_ == kMostFruitlessRuns) return std::nullopt;
      if (Clashes(from.edits, remedy)) continue;
      PtxEdits edits = from.edits;
      edits.append_range(remedy);
      const std::optional<EditedRun> run = Try(edits);
      if (!run) continue;
      if (run->is_proved()) return edits;
      fruitless_runs_ += run->is_finished && run->lacks.empty();
      const auto is_first_lack = [&](const KernelFinding& lack) {
        return IsSameLack(lack, from.lacks[0]);
      };
      if (!run->lacks.empty() && std::ranges::none_of(run->lacks, is_first_lack))
        steps.push_back(*run);
    }
    std::ranges::stable_sort(steps, {}, [](const EditedRun& run) {
      return std::pair(run.other_faults, run.lacks.size());
    });
    for (const EditedRun& step : steps | std::views::take(kMostBranches)) {
      if (std::optional<PtxEdits> whole = Complete(step, remedies_left - 1)) return whole;
    }
    return std::nullopt;
  }

  PtxEdits Pruned(PtxEdits edits) {
    runs_ = 0;
    // From the last, since a counter can go only after the wait that uses it.
    for (int64_t i = std::ssize(edits) - 1; i >= 0 && edits.size() > 1; --i) {
      PtxEdits fewer = edits;
      fewer.erase(fewer.begin() + i);
      if (Proves(fewer)) edits = fewer;
    }
    return edits;
  }

  // A wait for everything would stall the pipeline.
  PtxEdits Loosened(PtxEdits edits) {
    for (PtxEdit& edit : edits) {
      if (!CountsGroups(edit.ordering)) continue;
      const bool replaces = edit.kind == CodeEdit::Kind::kReplace;
      const uint64_t most = replaces ? edit.anchor->operands[0].bits : kMostPendingGroups;
      while (std::cmp_less(edit.count, std::min<uint64_t>(most, kMostPendingGroups))) {
        ++edit.count;
        if (Proves(edits)) continue;
        --edit.count;
        break;
      }
    }
    return edits;
  }

  const FaultyKernel& faulty_;
  const RunOptions& options_;
  FlowGraph flow_;
  MbarrierRings rings_;
  Severity severity_ = Severity::kError;  // Of the lightest findings that must go.
  int runs_ = 0, fruitless_runs_ = 0;
  bool is_out_of_time_ = false;
};

}  // namespace

KernelMending MendKernel(const FaultyKernel& faulty, const RunOptions& options) {
  return MendSearch(faulty, options).Run();
}

}  // namespace atomcheck
