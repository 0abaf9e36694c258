// Stand-ins for the tensors, on which a rehearsal's cluster finds whole tiles whatever the sizes.
//
// Along a summed axis a stand-in is as the tensor is. Along another, each origin that a tile can
// have gets a stretch of its own. So two visits meet there only if their formulas are the same, and
// what is true of a stand-in is true wherever the tiles really lie. A tensor that is only read, and
// that no statement names, needs no stand-in: each visit gets bytes that are all its own.
#pragma once

#include <map>
#include <vector>

#include "src/rehearsal/script.h"
#include "src/rehearsal/whereabouts.h"

namespace atomcheck {

// The map at these sizes.
TensorMap MapAt(const OpenMap& map, const Valuation& at);

class Scenery {
 public:
  Scenery(const Script& script, const Valuation& sizes);

  // With the cluster that `sizes` name. It points into this object.
  KernelLaunch Launch();

  // `at` has the thread's turns too.
  uint64_t AddressOf(size_t visit, const Valuation& at);
  void Redirect(size_t visit, const Valuation& at, TensorIssue& issue);

 private:
  struct Stretch {
    Int least = kUnbounded, end = -kUnbounded;  // Of the distances from its origin.
    Int origin = 0;                             // Where that is in the stand-in.
  };
  struct StandIn {
    std::vector<int64_t> extents, strides;  // In elements.
  };
  using Turns = std::vector<std::pair<AtomId, Int>>;

  const Formula& OriginIn(const Formula& origin, const Turns& turns);
  void LayOutAxes();
  void Reserve(size_t axis, const Formula& origin, const Bounds& distances,
               const std::vector<const Induction*>& loops, Turns& turns);
  GlobalBuffer BufferOf(size_t tensor);
  std::vector<Int> PlaceOf(size_t visit, const Valuation& at);
  uint64_t SpareBytes(const Visit& visit, const Valuation& at, int64_t size_bytes);

  const Script& script_;
  const Valuation& sizes_;
  std::vector<int64_t> extents_;  // By axis.
  std::map<std::pair<const FormulaNode*, Turns>, Formula> origins_;
  std::map<std::pair<size_t, Formula::Key>, Stretch> stretches_;
  std::vector<std::pair<size_t, Stretch*>> in_order_;
  std::map<size_t, StandIn> stand_ins_;
  std::map<std::vector<Formula::Key>, uint64_t> spare_;
  uint64_t next_spare_ = 0;
  std::deque<std::string> stored_maps_;
};

}  // namespace atomcheck
