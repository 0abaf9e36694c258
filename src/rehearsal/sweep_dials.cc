#include "src/rehearsal/sweep_dials.h"

#include <numeric>

#include "src/base/text.h"
#include "src/formula/conditions.h"
#include "src/formula/division.h"

namespace atomcheck {
namespace {

constexpr int64_t kMostSteps = 48;
// More failures give a smaller size to report, and a better guess at a condition.
constexpr int kMostFailures = 8;

// For each dial, by how many of its steps at a time some rehearsals can be made longer.
using Periods = std::vector<ShownPeriod>;
constexpr int64_t kNotShown = 0;
// No sizes are there, so nothing was run.
constexpr int64_t kGap = -1;

ShownPeriod Joined(const ShownPeriod& a, const ShownPeriod& b) {
  const int64_t least = std::min(a.steps, b.steps);
  return {least <= kNotShown ? least : std::lcm(a.steps, b.steps), a.is_at_once && b.is_at_once};
}

// The last `period` steps each stand for all that are whole periods on from them. Those before
// them have been run too, since only two lengths of a loop show that what follows it keeps up.
bool CoversAllLater(const Periods& shown) {
  for (int64_t period = 1; 2 * period <= std::ssize(shown); ++period) {
    const auto divides = [&](const ShownPeriod& own) {
      return own.steps > kNotShown && period % own.steps == 0;
    };
    const bool last_speaks_for_all = shown.back().is_at_once && shown.back().steps == period;
    if ((last_speaks_for_all || std::ranges::all_of(std::span(shown).last(period), divides)) &&
        !std::ranges::contains(std::span(shown).last(2 * period), kGap, &ShownPeriod::steps))
      return true;
  }
  return false;
}

class DialSweep {
 public:
  DialSweep(const Script& script, const Dials& dials, const RunOptions& options,
            const SweepHooks& hooks)
      : script_(script),
        dials_(dials),
        all_(dials.all()),
        options_(options),
        hooks_(hooks),
        cells_(all_.size()),
        steps_(all_.size()) {}

  bool Go() {
    ChooseCells(0);
    return failures_ == 0;
  }

 private:
  struct Failure {};

  Bounds RangeOf(size_t dial) const {
    const DialCell& cell = *cells_[dial];
    const Bounds moved{cell.low + steps_[dial] * cell.step, cell.high + steps_[dial] * cell.step};
    return {cell.step < 0 ? std::max(moved.low, cell.limit) : moved.low,
            cell.step > 0 ? std::min(moved.high, cell.limit) : moved.high};
  }

  // Of the first `count` dials. The first `open` of them may also be any number of steps further
  // on.
  std::vector<Formula> Conditions(size_t count, size_t open) const {
    std::vector<Formula> conditions;
    for (size_t dial = 0; dial < count; ++dial) {
      const DialCell& cell = *cells_[dial];
      const Formula& value = all_[dial].polynomial;
      Bounds range = RangeOf(dial);
      if (dial < open && cell.step != 0) {
        (cell.step > 0 ? range.high : range.low) = cell.limit;
        conditions.push_back(FloorRemainder(value - cell.low, Abs(cell.step)) <
                             cell.high - cell.low + 1);
      }
      conditions.insert(conditions.end(), {Not(value < range.low), value < range.high + 1});
    }
    return conditions;
  }

  void ChooseCells(size_t dial) {
    if (dial == all_.size()) {
      try {
        Step(all_.size());
      } catch (const Failure&) {
        ++failures_;
      }
      return;
    }
    for (const DialCell& cell : all_[dial].cells) {
      cells_[dial] = &cell;
      std::ranges::fill(steps_, 0);
      const bool saves_work = dial + 1 < all_.size();
      if (failures_ < kMostFailures && (!saves_work || hooks_.find(Conditions(dial + 1, dial + 1))))
        ChooseCells(dial + 1);
    }
  }

  // Covers all steps of the first `open` dials, with the others where they are.
  Periods Step(size_t open) {
    if (open == 0) return RehearseHere();
    const size_t dial = open - 1;
    if (cells_[dial]->step == 0) return Step(dial);
    Periods joined(all_.size()), own;
    for (steps_[dial] = 0; RangeOf(dial).low <= RangeOf(dial).high && !CoversAllLater(own);
         ++steps_[dial]) {
      if (steps_[dial] == kMostSteps) GiveUp(dial);
      const Periods periods = Step(dial);
      own.push_back(periods[dial]);
      if (periods[dial].steps == kGap && !hooks_.find(Conditions(all_.size(), all_.size()))) break;
      std::ranges::transform(joined, periods, joined.begin(), Joined);
      if (periods[dial].steps == kGap && !hooks_.find(Conditions(all_.size(), open))) break;
    }
    steps_[dial] = 0;
    return joined;
  }

  [[noreturn]] void GiveUp(size_t dial) const {
    throw Unfollowed{unproved_ ? unproved_->header : all_[dial].pc,
                     unproved_ ? "the induction fails for this loop, since no period was found "
                                 "after which the block's state repeats"
                               : "what this does was not seen to repeat as the sizes grow"};
  }

  Growth GrowthOf(size_t dial, const Valuation& at) const {
    const DialCell& cell = *cells_[dial];
    std::map<const Induction*, Int> turns;
    Growth growth;
    for (const auto& [loop, added] : cell.growth) {
      if (at(added) == 0) continue;
      turns[loop] = at(added);
      growth.loops[loop] = {at(added),
                            dials_.SteadyTurns(*loop, at, all_[dial].variable, cell.step)};
    }
    growth.least_period = dials_.LeastPeriod(at, turns);
    if (growth.least_period == 0)
      throw Unfollowed{
          turns.begin()->first->header,
          "the induction fails for this loop, since what its turns do on the chip does not repeat"};
    return growth;
  }

  Periods RehearseHere() {
    const std::vector<Formula> conditions = Conditions(all_.size(), 0);
    std::optional<Valuation> at = hooks_.find(conditions);
    if (!at) return Periods(all_.size(), {kGap});
    for (const Dial& dial : all_) at->Set(dial.variable, (*at)(dial.polynomial));
    std::vector<Growth> growths;
    for (size_t dial = 0; dial < all_.size(); ++dial) growths.push_back(GrowthOf(dial, *at));
    Rehearsal rehearsal = Rehearse(script_, *at, growths, options_);
    if (!hooks_.judge(conditions, rehearsal.outcome)) throw Failure{};
    unproved_ = rehearsal.unproved;
    for (size_t dial = 0; dial < all_.size(); ++dial) {
      if (cells_[dial]->outgrows_loops) rehearsal.periods[dial].steps = kNotShown;
    }
    return rehearsal.periods;
  }

  const Script& script_;
  const Dials& dials_;
  const std::vector<Dial>& all_;
  const RunOptions& options_;
  const SweepHooks& hooks_;
  std::vector<const DialCell*> cells_;
  std::vector<int64_t> steps_;
  const Induction* unproved_ = nullptr;
  int failures_ = 0;
};

}  // namespace

bool SweepDials(const Script& script, const Dials& dials, const RunOptions& options,
                const SweepHooks& hooks) {
  return DialSweep(script, dials, options, hooks).Go();
}

}  // namespace atomcheck
