// Watches the replay of a failed claim. It skips the turns of long loops that come before the one
// that matters, and finds the instruction at which a value first wraps.
#pragma once

#include <map>

#include "src/kernel/guide.h"
#include "src/rehearsal/whereabouts.h"
#include "src/sizes/attempt.h"

namespace atomcheck {

class WitnessGuide : public Guide {
 public:
  // The suspect must have a failing case.
  WitnessGuide(const SizeAttempt& attempt, const Suspect& suspect);

  // What the kernel writes is then not what a whole run would.
  bool skips_turns() const { return !skips_.empty(); }
  // Adds the wrap, and takes out what only the skipping may have caused.
  void Conclude(KernelOutcome& outcome) const;

 private:
  // A register whose bits are no longer the number that was meant.
  struct Wrap {
    Int meant = 0;
    Pc first_pc = 0;  // Where that began, and what the result should have been there.
    Int first_meant = 0;
  };

  void OnStart(Run& run) override;
  bool Before(Turn& turn) override;
  void SkipTurns(Turn& turn);
  void Watch(Turn& turn, int lane);
  std::optional<Wrap> WrapOf(const Turn& turn, int lane) const;

  const SizeAttempt& attempt_;
  const Suspect& suspect_;
  const SizeClaim::Case& failing_;
  std::map<const Induction*, Int> skips_;
  Whereabouts threads_;
  std::map<Reg, Wrap> wraps_;  // Of the failing thread.
  std::optional<KernelFinding> overflow_;
  int64_t tries_since_overflow_ = 0;
};

}  // namespace atomcheck
