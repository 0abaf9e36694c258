// Which instruction may follow which, within a function. A call is a step like any other.
#pragma once

#include <map>
#include <vector>

#include "src/ptx/module.h"

namespace atomcheck {

using PtxInstructions = std::vector<const PtxInstruction*>;

class FlowGraph {
 public:
  explicit FlowGraph(const PtxModule& module) : module_(module) {}

  const PtxFunction& FunctionOf(const PtxInstruction* instruction) const;

  // All that can run after it, or before it, the nearest first. In a loop it is among them.
  PtxInstructions After(const PtxInstruction* start) { return Walk(start, kForward).order; }
  PtxInstructions Before(const PtxInstruction* start) { return Walk(start, kBackward).order; }

  // A shortest way, without `from` and with `to`. It is empty if there is none.
  PtxInstructions Path(const PtxInstruction* from, const PtxInstruction* to);

  // Whether several instructions lead to it.
  bool IsJoin(const PtxInstruction* instruction);

 private:
  enum Heading : uint8_t { kForward, kBackward };
  // For each heading, each instruction's neighbours.
  using Edges = std::array<std::vector<std::vector<uint32_t>>, 2>;
  struct Search {
    PtxInstructions order;
    std::vector<const PtxInstruction*> reached_from;  // By index in the function.
  };

  const Edges& EdgesOf(const PtxFunction& function);
  Search Walk(const PtxInstruction* start, Heading heading);

  const PtxModule& module_;
  std::map<const PtxFunction*, Edges> edges_;
};

}  // namespace atomcheck
