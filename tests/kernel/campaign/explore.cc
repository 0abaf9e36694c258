#include "tests/kernel/campaign/explore.h"

#include <string_view>
#include <unordered_set>

#include "tests/kernel/campaign/machine.h"

namespace atomcheck::drawn {
namespace {

size_t Fingerprint(const State& state) {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(&state), sizeof state});
}

void TakePrivateSteps(Machine& machine, int strands, State& state) {
  for (int strand = 0, idle = 0; idle < strands; strand = (strand + 1) % strands, ++idle) {
    for (; machine.HasPrivateStep(state, strand); idle = 0)
      machine.Make({Move::Kind::kStep, strand}, state);
  }
}

}  // namespace

std::optional<Exploration> Explore(const DrawnKernel& kernel, const Search& search) {
  const std::optional<Script> script = ScriptOf(kernel, search.rules);
  if (!script) return std::nullopt;
  Machine machine(kernel, *script);
  std::unordered_set<size_t> visited;
  std::vector<State> open;
  const auto visit = [&](State& state) {
    if (search.is_reduced) TakePrivateSteps(machine, kernel.strands(), state);
    if (visited.insert(Fingerprint(state)).second) open.push_back(state);
  };
  try {
    State initial = machine.Initial();
    visit(initial);
    while (!open.empty()) {
      if (std::ssize(visited) > search.most_states) return std::nullopt;
      const State state = open.back();
      open.pop_back();
      const std::vector<Move> moves = machine.Moves(state);
      if (moves.empty() && !machine.IsFinished(state)) throw Fault{Harm::kDeadlock};
      for (const Move move : moves) {
        State next = state;
        machine.Make(move, next);
        visit(next);
      }
    }
  } catch (const Fault& fault) {
    return Exploration{fault.harm, std::ssize(visited)};
  }
  return Exploration{std::nullopt, std::ssize(visited)};
}

}  // namespace atomcheck::drawn
