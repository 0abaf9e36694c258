// The loops of a kernel's entry, and an order of its operations in which every way runs forwards.
#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "src/kernel/flow.h"

namespace atomcheck {

class LoopNest {
 public:
  struct Loop {
    Pc header = 0;
    size_t parent = 0;
    size_t depth = 0;
    std::vector<Pc> members;  // Its own operations, and the headers of the loops just within it.
    std::vector<Reg> writes;  // Theirs too.
  };
  // It stands for the function's body.
  static constexpr size_t kNoLoop = 0;

  // It throws Unfollowed if a loop can be entered in the middle.
  LoopNest(const Code& code, const Flow& flow);

  const Loop& operator[](size_t loop) const { return loops_[loop]; }
  // The innermost.
  size_t LoopAround(Pc pc) const { return loop_around_[pc]; }
  bool Holds(size_t loop, Pc pc) const;
  // Whether some way from there reads it before writing it.
  bool IsLive(Reg reg, Pc pc) const { return std::ranges::binary_search(live_[pc], reg); }

 private:
  void Order(const Code& code, const Flow& flow);
  void FindLoops(const Code& code);
  void FindLive(const Code& code);

  std::vector<Pc> order_;
  std::vector<std::vector<Pc>> before_;
  std::map<Pc, std::vector<Pc>> back_edges_;  // By header.
  std::vector<Loop> loops_{Loop{}};
  std::vector<size_t> loop_around_;
  std::vector<std::vector<Reg>> live_;
};

}  // namespace atomcheck
