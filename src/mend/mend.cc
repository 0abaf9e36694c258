#include "src/mend/mend.h"

#include <algorithm>
#include <ranges>

#include "src/mend/remedies.h"

namespace atomcheck {
namespace {

constexpr int kMostRuns = 80;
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
  size_t other_faults = 0;           // Findings that no order would mend, and doubts.

  bool is_proved() const { return lacks.empty() && other_faults == 0; }
};

std::string SummaryOf(const std::vector<CodeEdit>& edits) {
  std::vector<std::string> parts;
  for (const CodeEdit& edit : edits) {
    const int line = edit.place.location.line;
    parts.push_back(edit.kind == CodeEdit::Kind::kReplace
                        ? Cat("change line ", line, " of the PTX to `", edit.ptx, '`')
                        : Cat("insert `", edit.ptx, "` ",
                              edit.kind == CodeEdit::Kind::kInsertBefore ? "before" : "after",
                              " line ", line, " of the PTX"));
  }
  return Join(parts, ", and ");
}

class MendSearch {
 public:
  MendSearch(const FaultyKernel& faulty, const RunOptions& options)
      : faulty_(faulty), options_(options), flow_(faulty.ptx.module()) {
    const bool has_error =
        std::ranges::any_of(faulty.outcome.findings, [&](const KernelFinding& finding) {
          return finding.severity == Severity::kError && !IsAllowed(finding.rule);
        });
    severity_ = has_error ? Severity::kError : Severity::kWarning;
  }

  KernelMending Run() {
    const std::optional<PtxEdits> found = Complete(Judged(faulty_.outcome), kMostRemedies);
    if (!found || found->empty()) return {.is_out_of_time = is_out_of_time_};
    const PtxEdits edits = Loosened(Pruned(*found));
    Fix fix{.ptx = EditedPtx(faulty_.ptx, edits).file().text()};
    for (const PtxEdit& edit : edits) fix.edits.push_back(Described(edit, faulty_.ptx));
    std::ranges::stable_sort(fix.edits, {},
                             [](const CodeEdit& edit) { return edit.place.location.line; });
    fix.summary = SummaryOf(fix.edits);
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
    EditedRun run{.other_faults = outcome.is_finished ? 0U : 1U};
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
      is_out_of_time_ = options_.deadline && std::chrono::steady_clock::now() > *options_.deadline;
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
    for (const PtxEdits& remedy : RemediesFor(from.lacks, faulty_.ptx.module(), flow_)) {
      if (Clashes(from.edits, remedy)) continue;
      PtxEdits edits = from.edits;
      edits.append_range(remedy);
      const std::optional<EditedRun> run = Try(edits);
      if (!run) continue;
      if (run->is_proved()) return edits;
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
    for (size_t i = 0; i < edits.size() && edits.size() > 1;) {
      PtxEdits fewer = edits;
      fewer.erase(fewer.begin() + static_cast<ptrdiff_t>(i));
      if (Proves(fewer)) {
        edits = fewer;
      } else {
        ++i;
      }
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
  Severity severity_ = Severity::kError;  // Of the lightest findings that must go.
  int runs_ = 0;
  bool is_out_of_time_ = false;
};

}  // namespace

KernelMending MendKernel(const FaultyKernel& faulty, const RunOptions& options) {
  return MendSearch(faulty, options).Run();
}

}  // namespace atomcheck
