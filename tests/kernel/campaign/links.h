// The ways in which some warps tell others that a stage is full, or empty.
#pragma once

#include <vector>

#include "src/base/random.h"
#include "tests/kernel/campaign/drawn_kernel.h"

namespace atomcheck::drawn {

// A kernel whose steps are being drawn, and what they have taken so far.
struct Draft {
  Random& random;
  DrawnKernel& kernel;
  std::vector<Step> inits, steps;
  int shared_tiles = 0, global_tiles = 0, mbarriers = 0, barriers = 1, flags = 0;

  // A step that nobody takes is left out.
  void Add(const Step& step) {
    if (step.who != 0) steps.push_back(step);
  }
  std::vector<int> BlocksOf(Strands strands) const;
  int Lanes(Strands strands) const;
};

// The first of `count` more.
inline int Take(int& taken, int count) { return (taken += count) - count; }

// Round r passes through stage r % stages.
class Link {
 public:
  // Any kind that can join these warps.
  Link(Draft& draft, Strands from, Strands to, int stages);
  // Mbarriers in the blocks of `to`, which the caller signals.
  Link(Draft& draft, Strands to, int stages, int arrivals);

  void Signal(int round) const;
  void Await(int round) const;
  // Whether a round before the first can be waited for, as a new mbarrier's parity 1.
  bool HasMbarriers() const { return kind_ == Kind::kMbarrier; }
  int Id(int round) const { return first_id_ + (round + stages_) % stages_; }
  // Of the round's wait, to be taken some steps before it.
  void Peek() const;

 private:
  enum class Kind : uint8_t { kWarp, kBlock, kNamed, kCluster, kMbarrier, kFlag };

  void DrawManner();
  void Initialize(int arrivals);
  Strands Signallers() const { return leader_signals_ ? from_ & kLeaders : from_; }
  Strands Waiters() const { return leader_waits_ ? to_ & kLeaders : to_; }

  Draft* draft_;
  Strands from_ = 0, to_;
  int stages_;
  Kind kind_ = Kind::kMbarrier;
  int first_id_ = 0;
  int arrivals_each_ = 1;
  Scope scope_ = Scope::kGrid;
  bool leader_signals_ = false, leader_waits_ = false;
  bool fences_signal_ = false, fences_wait_ = false;  // A fence and a relaxed operation.
  bool peeks_ = false;
};

}  // namespace atomcheck::drawn
