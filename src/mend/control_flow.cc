#include "src/mend/control_flow.h"

#include <algorithm>

#include "src/base/text.h"

namespace atomcheck {
namespace {

void AddLabels(const std::vector<PtxOperand>& operands, std::vector<uint32_t>& targets) {
  for (const PtxOperand& operand : operands) {
    if (operand.kind == PtxOperand::Kind::kLabel) targets.push_back(operand.index);
    AddLabels(operand.parts, targets);
  }
}

bool MayFallThrough(const PtxInstruction& instruction) {
  constexpr std::array<std::string_view, 5> kLeaving = {"bra", "brx", "ret", "exit", "trap"};
  return instruction.guard || !std::ranges::contains(kLeaving, Split(instruction.mnemonic, '.')[0]);
}

bool HasInstruction(const PtxFunction& function, const PtxInstruction* instruction) {
  const PtxInstruction* const first = function.instructions.data();
  return !std::less()(instruction, first) &&
         std::less()(instruction, first + function.instructions.size());
}

}  // namespace

const PtxFunction& FlowGraph::FunctionOf(const PtxInstruction* instruction) const {
  return *std::ranges::find_if(module_.functions, [&](const PtxFunction& function) {
    return HasInstruction(function, instruction);
  });
}

const FlowGraph::Edges& FlowGraph::EdgesOf(const PtxFunction& function) {
  const auto [entry, is_new] = edges_.try_emplace(&function);
  Edges& edges = entry->second;
  if (!is_new) return edges;
  const size_t count = function.instructions.size();
  edges[kForward].resize(count);
  edges[kBackward].resize(count);
  for (uint32_t i = 0; i < count; ++i) {
    std::vector<uint32_t>& targets = edges[kForward][i];
    if (MayFallThrough(function.instructions[i])) targets.push_back(i + 1);
    AddLabels(function.instructions[i].operands, targets);
    std::erase(targets, count);
    for (const uint32_t target : targets) edges[kBackward][target].push_back(i);
  }
  return edges;
}

FlowGraph::Search FlowGraph::Walk(const PtxInstruction* start, Heading heading) {
  const PtxFunction& function = FunctionOf(start);
  const PtxInstruction* const first = function.instructions.data();
  const auto& neighbours = EdgesOf(function)[heading];
  Search search{.reached_from = PtxInstructions(function.instructions.size())};
  const auto leave = [&](const PtxInstruction* from) {
    for (const uint32_t next : neighbours[from - first]) {
      if (search.reached_from[next]) continue;
      search.reached_from[next] = from;
      search.order.push_back(first + next);
    }
  };
  leave(start);
  for (size_t done = 0; done < search.order.size();) leave(search.order[done++]);
  return search;
}

PtxInstructions FlowGraph::Path(const PtxInstruction* from, const PtxInstruction* to) {
  const PtxFunction& function = FunctionOf(from);
  if (!HasInstruction(function, to)) return {};
  const Search search = Walk(from, kForward);
  const auto previous = [&](const PtxInstruction* at) {
    return search.reached_from[at - function.instructions.data()];
  };
  if (!previous(to)) return {};
  PtxInstructions path = {to};
  while (previous(path.back()) != from) path.push_back(previous(path.back()));
  std::ranges::reverse(path);
  return path;
}

bool FlowGraph::IsJoin(const PtxInstruction* instruction) {
  const PtxFunction& function = FunctionOf(instruction);
  return EdgesOf(function)[kBackward][instruction - function.instructions.data()].size() > 1;
}

}  // namespace atomcheck
