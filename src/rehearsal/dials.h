// The few numbers through which the sizes steer a kernel.
//
// A pipelined product depends on K only through `K / 16`, and a persistent one on its block only
// through `tiles - block`. Each such polynomial is a dial. All that steers is rewritten over the
// dials and the turns of loops, and each dial's range is cut into cells that are alike.
#pragma once

#include <map>
#include <vector>

#include "src/outline/roles.h"
#include "src/visits/tiles.h"

namespace atomcheck {

// Values of a dial that steer alike. If it has a step, so do those a whole number of steps on, up
// to `limit`, but for loops that turn more often.
struct DialCell {
  Int low = 0, high = 0;
  Int step = 0, limit = 0;
  std::map<const Induction*, Formula> growth;  // How many turns a step adds, over the dials.
  bool outgrows_loops = false;  // A step adds terms to a sum that no further turn can add up.
};

struct Dial {
  Formula polynomial;
  AtomId variable = 0;
  Pc pc = 0;  // A place that it steers.
  std::vector<DialCell> cells;
};

// The turn at which a comparison within a loop changes its value.
struct Flip {
  const Induction* loop = nullptr;
  Formula turn;
};

class Dials {
 public:
  // It throws Unfollowed.
  Dials(const OpenLaunch& launch, const Outline& outline, const Roles& roles, const Tiles& tiles,
        Algebra& algebra);

  const std::vector<Dial>& all() const { return dials_; }

  // The rest are for these values of the dials' variables.
  // The least number of steps after which all that steers within the loops repeats, or 0.
  int64_t LeastPeriod(const Valuation& at, const std::map<const Induction*, Int>& growth) const;
  // The turns of a loop that lie after every flip that stays where it is when the dial moves by a
  // step, and before every one that moves with the loop's end.
  Bounds SteadyTurns(const Induction& loop, const Valuation& at, AtomId dial, Int step) const;

 private:
  // How it may change from one step to the next.
  enum class Drift : uint8_t { kNone, kLastTurn, kFlip, kSummedExtent, kSummedIndex };
  struct Steering {
    Formula formula;
    Drift drift = Drift::kNone;
    const Induction* loop = nullptr;
    size_t axis = 0;
    Pc pc = 0;
  };

  // dials.cc
  const Induction* LoopOf(AtomId atom) const;
  bool MentionsTurn(const Formula& formula) const;
  Formula CoreOf(const Formula& polynomial) const;
  Formula OverDial(const Formula& polynomial, const Formula& core, Pc pc);
  Formula Rewritten(const Formula& formula, Pc pc);
  void Add(Steering steering);
  void AddRepeating(const Formula& formula, const Formula& when, Pc pc);
  void AddSums(const Tiles& tiles);

  // cells.cc
  std::vector<Steering> SteeredBy(const Dial& dial) const;
  void Cut(Dial& dial);
  std::optional<DialCell> Stepping(const Dial& dial, const std::vector<Steering>& steered,
                                   const Bounds& range, Int step);
  bool IsAlikeThrough(const Dial& dial, const std::vector<Steering>& steered, const Bounds& range);

  const OpenLaunch& launch_;
  const Outline& outline_;
  Algebra& algebra_;
  std::vector<Dial> dials_;
  std::vector<Steering> steering_;
  std::set<std::tuple<Formula::Key, Drift, const Induction*, size_t>> seen_;
};

// After this much, each quotient by a number that has the atom has grown by a whole number.
Int PeriodIn(const Formula& formula, AtomId atom);

}  // namespace atomcheck
