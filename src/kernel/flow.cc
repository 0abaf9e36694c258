#include "src/kernel/flow.h"

#include <algorithm>
#include <map>
#include <set>

namespace atomcheck {
namespace {

constexpr size_t kLargestRegion = 4096;
constexpr size_t kLongestPollingLoop = 512;
constexpr int kMostStepsToTrap = 64;

using Regs = std::set<Reg>;
using Constants = std::map<Reg, uint64_t>;

std::vector<Reg> InputsOf(const Operation& operation) {
  std::vector<Reg> inputs = operation.reads;
  if (operation.guard) inputs.push_back(*operation.guard);
  return inputs;
}

bool AnyIn(const std::vector<Reg>& registers, const Regs& set) {
  return std::ranges::any_of(registers, [&](Reg reg) { return set.contains(reg); });
}

// For each operation that is reached, the registers that every way to it has written.
template <typename Successors>
std::map<Pc, Regs> SurelyWritten(const Code& code, Pc start, const std::set<Pc>& body,
                                 Successors successors) {
  std::map<Pc, Regs> written;
  std::set<Pc> open;
  const auto pass_on = [&](Pc from, Regs after) {
    const Operation& operation = code.operations[from];
    if (!operation.guard) after.insert(operation.writes.begin(), operation.writes.end());
    for (const Pc next : successors(from)) {
      const auto [found, is_new] = written.try_emplace(next, after);
      const bool shrinks =
          std::erase_if(found->second, [&](Reg reg) { return !after.contains(reg); }) != 0;
      if ((is_new || shrinks) && body.contains(next)) open.insert(next);
    }
  };
  pass_on(start, {});
  while (!open.empty()) {
    const Pc pc = open.extract(open.begin()).value();
    pass_on(pc, written[pc]);
  }
  return written;
}

Regs ReadBeforeWritten(const Code& code, const std::set<Pc>& body, std::map<Pc, Regs>& written) {
  Regs exposed;
  for (const Pc pc : body) {
    for (const Reg reg : InputsOf(code.operations[pc])) {
      if (!written[pc].contains(reg)) exposed.insert(reg);
    }
  }
  return exposed;
}

// Adds all that the body computes from them.
void AddDependents(const Code& code, const std::set<Pc>& body, Regs& registers) {
  for (size_t before = SIZE_MAX; before != registers.size();) {
    before = registers.size();
    for (const Pc pc : body) {
      const Operation& operation = code.operations[pc];
      if (AnyIn(InputsOf(operation), registers))
        registers.insert(operation.writes.begin(), operation.writes.end());
    }
  }
}

void Fold(const Code& code, const Operation& operation, Constants& known) {
  std::array<LaneValues, kMostScalarInputs> inputs{};
  std::array<LaneValues, kMostScalarOutputs> outputs{};
  const auto* const compute = operation.As<action::Compute>();
  bool is_known = compute && !operation.guard;
  for (size_t i = 0; is_known && i < operation.reads.size(); ++i) {
    const Reg reg = operation.reads[i];
    const std::optional<uint64_t> value =
        known.contains(reg) ? known[reg] : code.registers[reg].literal;
    is_known = value.has_value();
    inputs[i][0] = value.value_or(0) & UINT64_MAX >> (64 - std::min(64, code.registers[reg].bits));
  }
  // Only what follows from the poll is kept, or a counter would make every turn a new state.
  is_known = is_known &&
             std::ranges::any_of(operation.reads, [&](Reg reg) { return known.contains(reg); });
  if (is_known) compute->scalar.Run(inputs.data(), outputs.data());
  for (size_t i = 0; i < operation.writes.size(); ++i) {
    known.erase(operation.writes[i]);
    if (is_known) known[operation.writes[i]] = outputs[i][0];
  }
}

}  // namespace

std::vector<Pc> Flow::Successors(Pc pc) const {
  const Operation& operation = code_.operations[pc];
  std::vector<Pc> next;
  if (const auto* const jump = operation.As<action::Jump>()) next = jump->targets;
  const bool leaves = operation.As<action::Jump>() || operation.As<action::Exit>() ||
                      operation.As<action::Return>() || operation.As<action::Trap>();
  if (!leaves || operation.guard) next.push_back(pc + 1);
  return next;
}

bool Flow::LeadsToTrap(Pc pc) const {
  for (int step = 0; step < kMostStepsToTrap; ++step) {
    if (code_.operations[pc].As<action::Trap>()) return !code_.operations[pc].guard;
    const std::vector<Pc> next = Successors(pc);
    if (next.size() != 1) return false;
    pc = next[0];
  }
  return false;
}

// Post-dominators, by Cooper, Harvey and Kennedy's iteration. Node `count` is the function's end.
void Flow::FindJoins(const FunctionCode& function) {
  const size_t count = function.end - function.first;
  constexpr size_t kNone = SIZE_MAX;
  std::vector<std::vector<size_t>> next(count + 1), before(count + 1);
  for (size_t node = 0; node < count; ++node) {
    const Pc pc = function.first + static_cast<Pc>(node);
    for (const Pc successor : Successors(pc)) next[node].push_back(successor - function.first);
    if (code_.operations[pc].As<action::Exit>() || code_.operations[pc].As<action::Return>())
      next[node].push_back(count);
    for (const size_t successor : next[node]) before[successor].push_back(node);
  }
  std::vector<size_t> order, rank(count + 1, kNone);
  std::vector<bool> is_seen(count + 1);
  for (std::vector<size_t> stack = {count}; !stack.empty();) {
    std::vector<size_t>& rest = before[stack.back()];
    if (rest.empty()) {
      rank[stack.back()] = order.size();
      order.push_back(stack.back());
      stack.pop_back();
      continue;
    }
    const size_t node = rest.back();
    rest.pop_back();
    if (!is_seen[node]) stack.push_back(node);
    is_seen[node] = true;
  }
  std::vector<size_t> dominator(count + 1, kNone);
  dominator[count] = count;
  const auto common = [&](size_t a, size_t b) {
    while (a != b) (rank[a] < rank[b] ? a : b) = dominator[rank[a] < rank[b] ? a : b];
    return a;
  };
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    for (size_t i = order.size() - 1; i-- > 0;) {
      size_t found = kNone;
      for (const size_t successor : next[order[i]]) {
        if (dominator[successor] != kNone)
          found = found == kNone ? successor : common(found, successor);
      }
      has_changed = std::exchange(dominator[order[i]], found) != found || has_changed;
    }
  }
  for (size_t node = 0; node < count; ++node) {
    if (dominator[node] < count) joins_[function.first + node] = function.first + dominator[node];
  }
}

std::optional<Pc> Flow::JoinOf(Pc branch) {
  joins_.resize(code_.operations.size());
  for (const std::optional<FunctionCode>& function : code_.functions) {
    if (!function || branch < function->first || branch >= function->end ||
        std::ranges::contains(joined_, &*function))
      continue;
    FindJoins(*function);
    joined_.push_back(&*function);
  }
  return joins_[branch];
}

std::optional<BranchRegion> Flow::FindRegion(Pc branch) {
  const std::optional<Pc> join = JoinOf(branch);
  if (!join) return std::nullopt;
  BranchRegion region{*join};
  std::set<Pc> body;
  Regs writes;
  for (std::vector<Pc> open = Successors(branch); !open.empty();) {
    const Pc pc = open.back();
    open.pop_back();
    if (pc == *join || !body.insert(pc).second) continue;
    const Operation& operation = code_.operations[pc];
    const bool waits = operation.As<action::MbarrierWait>() != nullptr;
    if ((!operation.IsPure() && !waits) || body.size() > kLargestRegion) return std::nullopt;
    // From there no way leads out.
    if (!JoinOf(pc)) return std::nullopt;
    region.has_waits = region.has_waits || waits;
    writes.insert(operation.writes.begin(), operation.writes.end());
    for (const Pc next : Successors(pc)) open.push_back(next);
  }
  // Taking away, again and again, what has no way on within the body leaves only its loops.
  std::set<Pc> looping = body;
  const auto is_last = [&](Pc pc) {
    return std::ranges::none_of(Successors(pc), [&](Pc next) { return looping.contains(next); });
  };
  for (size_t before = SIZE_MAX; before != looping.size();) {
    before = looping.size();
    for (const Pc pc : std::vector(looping.rbegin(), looping.rend())) {
      if (is_last(pc)) looping.erase(pc);
    }
  }
  region.has_loop = !looping.empty();
  std::map<Pc, Regs> written =
      SurelyWritten(code_, branch, body, [&](Pc pc) { return Successors(pc); });
  const Regs inputs = ReadBeforeWritten(code_, body, written);
  region.inputs.assign(inputs.begin(), inputs.end());
  region.writes.assign(writes.begin(), writes.end());
  std::ranges::set_difference(writes, written[*join], std::back_inserter(region.kept));
  return region;
}

const BranchRegion* Flow::RegionOf(Pc branch) {
  const auto [found, is_new] = regions_.try_emplace(branch);
  if (is_new) found->second = FindRegion(branch);
  return found->second ? &*found->second : nullptr;
}

// Nothing unless every way on from a failed wait comes back to it, or to a trap, and does nothing
// else.
std::optional<std::vector<Pc>> Flow::BodyAfterFailure(Pc wait) const {
  std::set<std::pair<Pc, Constants>> seen;
  std::vector<std::pair<Pc, Constants>> open = {
      {wait + 1, {{code_.operations[wait].writes[0], 0}}}};
  std::vector<Pc> body;
  bool comes_back = false;
  while (!open.empty()) {
    auto [pc, known] = std::move(open.back());
    open.pop_back();
    comes_back = comes_back || pc == wait;
    if (pc == wait || LeadsToTrap(pc) || !seen.emplace(pc, known).second) continue;
    const Operation& operation = code_.operations[pc];
    std::optional<bool> runs = operation.guard ? std::nullopt : std::optional(true);
    if (operation.guard && known.contains(*operation.guard))
      runs = (known[*operation.guard] != 0) != operation.is_guard_negated;
    if (runs != true) open.emplace_back(pc + 1, known);
    if (runs == false || operation.As<action::Trap>()) continue;
    if (!operation.IsPure() || seen.size() > kLongestPollingLoop) return std::nullopt;
    body.push_back(pc);
    Fold(code_, operation, known);
    const auto* const jump = operation.As<action::Jump>();
    for (const Pc next : jump ? jump->targets : std::vector{pc + 1}) open.emplace_back(next, known);
  }
  return comes_back ? std::optional(body) : std::nullopt;
}

std::vector<Pc> Flow::PureCycleThrough(Pc load) const {
  std::set<Pc> reached;
  for (std::vector<Pc> open = {load + 1}; !open.empty() && reached.size() < kLargestRegion;) {
    const Pc pc = open.back();
    open.pop_back();
    if (!code_.operations[pc].IsPure() || !reached.insert(pc).second) continue;
    for (const Pc next : Successors(pc)) open.push_back(next);
  }
  std::set<Pc> returning = {load};
  for (size_t before = 0; before != returning.size();) {
    before = returning.size();
    for (const Pc pc : reached) {
      if (std::ranges::any_of(Successors(pc), [&](Pc next) { return returning.contains(next); }))
        returning.insert(pc);
    }
  }
  returning.erase(load);
  return {returning.begin(), returning.end()};
}

std::optional<PollingLoop> Flow::FindLoop(Pc poll) const {
  const Operation& polling = code_.operations[poll];
  const bool is_wait = polling.As<action::MbarrierWait>() != nullptr;
  const std::vector<Pc> list =
      is_wait ? BodyAfterFailure(poll).value_or(std::vector<Pc>{}) : PureCycleThrough(poll);
  if (list.empty()) return std::nullopt;
  const std::set<Pc> body(list.begin(), list.end());

  // What the loop carries from turn to turn changes, unless it is only worked out anew from what
  // does not.
  std::map<Pc, Regs> written =
      SurelyWritten(code_, poll, body, [&](Pc pc) { return Successors(pc); });
  const Regs exposed = ReadBeforeWritten(code_, body, written);
  const auto leaves = [&](Pc next) {
    return next != poll && !body.contains(next) && !LeadsToTrap(next);
  };
  const auto may_outlive_turn = [&](Reg reg) {
    return exposed.contains(reg) || std::ranges::any_of(written, [&](const auto& place) {
             return leaves(place.first) && !place.second.contains(reg);
           });
  };
  Regs counters;
  for (const Pc pc : body) {
    const Operation& operation = code_.operations[pc];
    const auto* const compute = operation.As<action::Compute>();
    for (const Reg reg : operation.writes) {
      const bool is_carried =
          code_.registers[reg].definitions > 1 && (is_wait || may_outlive_turn(reg));
      if (is_carried || (compute && compute->reads_clock)) counters.insert(reg);
    }
  }
  AddDependents(code_, body, counters);
  if (AnyIn(InputsOf(polling), counters)) return std::nullopt;
  if (is_wait) return PollingLoop{{counters.begin(), counters.end()}};

  // A load's loop must end by what it loads, and by nothing else.
  Regs loaded(polling.writes.begin(), polling.writes.end());
  AddDependents(code_, body, loaded);
  if (AnyIn(InputsOf(polling), loaded)) return std::nullopt;
  for (const Pc pc : body) {
    if (std::ranges::any_of(Successors(pc), leaves) &&
        AnyIn(InputsOf(code_.operations[pc]), counters))
      return std::nullopt;
  }
  return PollingLoop{{counters.begin(), counters.end()}};
}

const PollingLoop* Flow::LoopOf(Pc poll) {
  const auto [found, is_new] = loops_.try_emplace(poll);
  if (is_new) found->second = FindLoop(poll);
  return found->second ? &*found->second : nullptr;
}

}  // namespace atomcheck
