#include "src/outline/loop_nest.h"

#include <algorithm>
#include <set>

#include "src/outline/open_launch.h"

namespace atomcheck {

LoopNest::LoopNest(const Code& code, const Flow& flow)
    : before_(code.operations.size()), loop_around_(code.operations.size(), kNoLoop) {
  Order(code, flow);
  FindLoops(code);
  FindLive(code);
}

bool LoopNest::Holds(size_t loop, Pc pc) const {
  size_t around = loop_around_[pc];
  while (loops_[around].depth > loops_[loop].depth) around = loops_[around].parent;
  return around == loop;
}

// Reverse postorder. An edge to an operation that is still on the stack closes a loop.
void LoopNest::Order(const Code& code, const Flow& flow) {
  enum class Seen : uint8_t { kNot, kOnStack, kDone };
  std::vector<Seen> seen(code.operations.size(), Seen::kNot);
  std::vector<std::pair<Pc, std::vector<Pc>>> stack;
  const auto enter = [&](Pc pc) {
    seen[pc] = Seen::kOnStack;
    std::vector<Pc> next = flow.Successors(pc);
    // The last in the text is finished first, which keeps the order near to the text's.
    std::ranges::sort(next);
    stack.emplace_back(pc, std::move(next));
  };
  for (enter(code.start); !stack.empty();) {
    auto& [pc, left] = stack.back();
    if (left.empty()) {
      seen[order_.emplace_back(pc)] = Seen::kDone;
      stack.pop_back();
      continue;
    }
    const Pc next = left.back();
    left.pop_back();
    before_[next].push_back(pc);
    if (seen[next] == Seen::kOnStack) back_edges_[next].push_back(pc);
    if (seen[next] == Seen::kNot) enter(next);
  }
  std::ranges::reverse(order_);
}

// An outer loop's header comes first, so each loop takes its operations from the one around it.
void LoopNest::FindLoops(const Code& code) {
  for (const Pc header : order_) {
    const size_t parent = loop_around_[header];
    loops_[parent].members.push_back(header);
    if (!back_edges_.contains(header)) continue;
    const size_t number = loops_.size();
    std::set<Reg> writes;
    const auto take = [&](Pc pc) {
      if (loop_around_[pc] != parent || (pc == code.start && pc != header))
        throw Unfollowed{header, "this loop can be entered in its middle"};
      loop_around_[pc] = number;
      writes.insert(code.operations[pc].writes.begin(), code.operations[pc].writes.end());
    };
    take(header);
    for (std::vector<Pc> open = back_edges_[header]; !open.empty();) {
      const Pc pc = open.back();
      open.pop_back();
      if (loop_around_[pc] == number) continue;
      take(pc);
      open.append_range(before_[pc]);
    }
    loops_.push_back(
        {header, parent, loops_[parent].depth + 1, {header}, {writes.begin(), writes.end()}});
  }
}

void LoopNest::FindLive(const Code& code) {
  live_.resize(code.operations.size());
  std::vector<std::vector<Pc>> readers(code.registers.size());
  for (const Pc pc : order_) {
    const Operation& operation = code.operations[pc];
    for (const Reg reg : operation.reads) readers[reg].push_back(pc);
    if (operation.guard) readers[*operation.guard].push_back(pc);
  }
  for (Reg reg = 0; reg < readers.size(); ++reg) {
    if (code.registers[reg].definitions == 0) continue;
    for (std::vector<Pc>& open = readers[reg]; !open.empty();) {
      const Pc pc = open.back();
      open.pop_back();
      if (!live_[pc].empty() && live_[pc].back() == reg) continue;
      live_[pc].push_back(reg);
      for (const Pc from : before_[pc]) {
        const Operation& earlier = code.operations[from];
        if (earlier.guard || !std::ranges::contains(earlier.writes, reg)) open.push_back(from);
      }
    }
  }
}

}  // namespace atomcheck
