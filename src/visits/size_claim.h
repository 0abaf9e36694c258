// Claims about formulas, as Requirements for the solver.
#pragma once

#include <map>
#include <vector>

#include "src/formula/bridge.h"
#include "src/ir/requirement.h"
#include "src/outline/outline.h"

namespace atomcheck {

struct ClaimContext {
  const OpenLaunch& launch;
  const Outline& outline;
  Algebra& algebra;
  Bridge& bridge;
};

using Formulas = std::vector<Formula>;
using ClusterPlace = std::array<Formula, 3>;

struct SizeClaim {
  // Where all of `given` are true, so are all of `holds`.
  struct Case {
    Formulas given, holds;
    std::optional<Reading> reading;  // That which must not wrap.
    const Passage* passage = nullptr;
    size_t thread = 0;
  };

  Requirement requirement;
  Pc pc = UINT32_MAX;
  std::string words;  // What it says, for when it is neither proved nor seen to fail in a run.
  std::vector<Case> cases;
  std::vector<ClusterPlace> clusters;  // Those that a failure is in. With none, it is the grid's.
  // Together they are the requirement. Each is small, and mostly has a lemma with no product in it.
  std::vector<Requirement> parts;
};

class ClaimBuilder {
 public:
  explicit ClaimBuilder(const ClaimContext& context) : context_(context) {}

  // It adds that the thread comes to the turns of the loops around it.
  void Add(SizeClaim::Case added);
  // For what has no Formula. These note what they mention.
  Expr Number(const Formula& formula);
  Expr Condition(const Formula& condition);
  void Add(const Expr& holds) { others_.push_back(holds); }
  // The claim is then also about another cluster.
  void AddCluster(const ClusterPlace& place) { clusters_.push_back(place); }

  bool empty() const { return cases_.empty() && others_.empty(); }
  // What is true of all that has been mentioned: that clusters are in the grid, and so on.
  Expr Facts();
  SizeClaim Finish(Rule rule, Pc pc, std::string words);

 private:
  Formulas RangesOf(AtomId atom) const;
  std::vector<Expr> ProductsOfBounds(const SizeClaim::Case& of);

  const ClaimContext& context_;
  std::vector<SizeClaim::Case> cases_;
  std::set<std::vector<Formula::Key>> seen_;
  std::vector<Expr> others_;
  std::set<AtomId> atoms_;
  std::vector<ClusterPlace> clusters_{context_.launch.cluster};
};

// That the thread comes to the turn of each loop around the passage.
Formulas TurnsReached(const Passage* passage, size_t thread);

}  // namespace atomcheck
