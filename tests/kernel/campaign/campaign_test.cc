// The verdicts of single runs of drawn kernels, against a search of all their schedules.
// ATOMCHECK_CASES and ATOMCHECK_SEED make it a campaign. ATOMCHECK_CASE reruns one, and prints it.
#include <gtest/gtest.h>

#include <iostream>
#include <map>
#include <ranges>
#include <unordered_set>

#include "tests/kernel/campaign/draw.h"
#include "tests/kernel/campaign/print.h"
#include "tests/kernel/campaign/traps.h"
#include "tests/support/commands.h"

namespace atomcheck::drawn {
namespace {

Verdict VerdictOf(const DrawnKernel& kernel) {
  return RunOnce(PtxOf(kernel), {.target = TargetOf(kernel),
                                 .blocks = kernel.blocks(),
                                 .cluster_blocks = kernel.grid == Grid::kCluster ? 2 : 1,
                                 .block_warps = kernel.block_warps,
                                 .data_bytes = int64_t{kGlobalTiles} * TileBytes(kernel),
                                 .flag_bytes = int64_t{4} * kMostIds});
}

std::string Truth(const Exploration& exploration) {
  return exploration.harm ? atomcheck::ToString(*exploration.harm) : "correct";
}

bool Contradicts(const Verdict& run, const Exploration& exploration) {
  return run.answer == (exploration.harm ? Answer::kProved : Answer::kRefuted);
}

bool RestsOnLiberties(const Case& drawn, const Verdict& run) {
  if (run.answer != Answer::kProved || !drawn.exploration.harm) return false;
  const auto is_assumed = [&](const char* words) { return run.assumptions.contains(words); };
  if (!run.has_warning && !is_assumed("tcgen05.commit") && !is_assumed("fence.mbarrier_init") &&
      !is_assumed("the same value"))
    return false;
  const auto exploration = Explore(drawn.kernel, {.rules = Rules::kWithLiberties});
  return exploration && !exploration->harm;
}

// The smallest kernel that gets the same pair of answers.
std::string Reduced(const Case& drawn, const Verdict& run) {
  const DrawnKernel small = Shrunk(drawn.kernel, [&](const DrawnKernel& kernel) {
    const std::optional<Exploration> exploration = Explore(kernel);
    if (!exploration || exploration->harm != drawn.exploration.harm) return false;
    const Verdict again = VerdictOf(kernel);
    return again.answer == run.answer && again.rule == run.rule;
  });
  return Cat("the search says ", Truth(drawn.exploration), " and the run ", run.answer, '\n',
             VerdictOf(small).reasons, Listing(small));
}

uint64_t Seed() { return Setting("ATOMCHECK_SEED", 1); }

TEST(DrawnKernels, OneRunHasTheVerdictOfAllSchedules) {
  if (const int64_t only = Setting("ATOMCHECK_CASE", -1); only >= 0) {
    const Case drawn = DrawCase(Seed(), only);
    const Verdict run = VerdictOf(drawn.kernel);
    std::cout << PtxOf(drawn.kernel) << Listing(drawn.kernel) << Reduced(drawn, run);
    EXPECT_FALSE(Contradicts(run, drawn.exploration));
    return;
  }
  const int64_t most_shown = Setting("ATOMCHECK_SHOWN", 3);  // Of each kind of contradiction.
  const int64_t cases = Setting("ATOMCHECK_CASES", 400);
  std::map<std::string, int64_t> counts;
  std::map<Answer, int64_t> answers;
  std::unordered_set<size_t> seen;
  for (uint64_t i = 0; std::ssize(seen) < cases; ++i) {
    const Case drawn = DrawCase(Seed(), i);
    if (!seen.insert(std::hash<std::string>()(Listing(drawn.kernel))).second) continue;
    const Verdict run = VerdictOf(drawn.kernel);
    const bool takes_liberty = RestsOnLiberties(drawn, run);
    const int64_t alike = ++counts[Cat(Truth(drawn.exploration), ", and ", run.answer,
                                       takes_liberty ? " by a liberty" : "")];
    if (Contradicts(run, drawn.exploration) && !takes_liberty && alike <= most_shown)
      ADD_FAILURE() << "case " << i << ": " << Reduced(drawn, run);
    ++answers[run.answer];
    if (run.answer == Answer::kUndecided)
      ++counts[Cat("undecided, since ", Split(run.reasons, ',')[0])];
    counts["states"] += drawn.exploration.states;
    counts["steps"] += std::ssize(drawn.kernel.steps);
    counts["too large to search"] += drawn.too_large;
  }
  for (const auto& [what, count] : counts) std::cout << count << ' ' << what << '\n';
  EXPECT_GT(answers[Answer::kProved], cases / 4);
  EXPECT_GT(answers[Answer::kRefuted], cases / 4);
  EXPECT_LT(answers[Answer::kUndecided], cases / 5);
}

TEST(DrawnKernels, PrivateStepsNeedNoOtherOrder) {
  const int64_t cases = Setting("ATOMCHECK_CASES", 400) / 10;
  for (int64_t i = 0, compared = 0; compared < cases; ++i) {
    const Case drawn = DrawCase(Seed(), i);
    const auto whole = Explore(drawn.kernel, {.most_states = 3000, .is_reduced = false});
    if (!whole) continue;
    ++compared;
    ASSERT_EQ(whole->harm.has_value(), drawn.exploration.harm.has_value()) << Truth(*whole) << '\n'
                                                                           << Listing(drawn.kernel);
  }
}

TEST(Traps, NoneIsProvedAndNoRightTwinIsRefuted) {
  for (const Trap& trap : AllTraps() | std::views::stride(Setting("ATOMCHECK_STRIDE", 1))) {
    for (const Numbering numbering : {Numbering::kForwards, Numbering::kMirrored}) {
      const std::string name = trap.name + (numbering == Numbering::kMirrored ? ", mirrored" : "");
      const Verdict wrong = RunOnce(PtxOf(trap.launch, trap.wrong, numbering), trap.launch);
      const Verdict right = RunOnce(PtxOf(trap.launch, trap.right, numbering), trap.launch);
      if (Setting("ATOMCHECK_VERBOSE", 0) != 0)
        std::cout << name << ": " << ToString(wrong.answer) << '\n' << wrong.reasons;
      if (wrong.answer == Answer::kProved) ADD_FAILURE() << "false proof: " << name;
      if (right.answer == Answer::kProved) continue;
      if (right.answer == Answer::kRefuted || trap.can_be_proved)
        ADD_FAILURE() << "the right twin is " << Cat(right.answer, ": ", name, '\n', right.reasons);
    }
  }
}

}  // namespace
}  // namespace atomcheck::drawn
