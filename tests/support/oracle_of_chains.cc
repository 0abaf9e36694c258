#include <algorithm>
#include <map>
#include <utility>

#include "sim/runs.h"
#include "src/simulate/tensor_files.h"
#include "tests/support/oracle.h"

namespace atomcheck {
namespace {

constexpr int64_t kFilled = -1;

// For each element's address, in bits, the address that it comes from.
using Sources = std::vector<std::pair<int64_t, int64_t>>;

// What the two layouts ask of a transfer whose tile starts at `corner` of the global matrix.
Sources MeantByTransfer(const Tensor& global, const Tensor& shared, const std::vector<Expr>& corner,
                        bool loads) {
  const std::vector<Expr> near = CoordinateVariables(shared.shape());
  const std::vector<Expr> far = {corner[0] + near[0], corner[1] + near[1]};
  const auto table = Tabulate(
      near, {AllBelow(far, global.shape()), global.BitAddress(far), shared.BitAddress(near)});
  Sources sources;
  for (size_t i = 0; i < table[0].size(); ++i) {
    if (loads) sources.emplace_back(table[2][i], table[0][i] != 0 ? table[1][i] : kFilled);
    if (!loads && table[0][i] != 0) sources.emplace_back(table[1][i], table[2][i]);
  }
  return sources;
}

Sources MeantByRead(const Program& program, const Tensor& shared, const Tensor& registers) {
  const ElementWalk walk = WalkElements(program, registers);
  const auto table =
      Tabulate(walk.variables, {walk.address_bits, shared.BitAddress(walk.coordinate)});
  Sources sources;
  for (size_t i = 0; i < table[0].size(); ++i) sources.emplace_back(table[0][i], table[1][i]);
  return sources;
}

Sources Meant(const Program& program, const Step& step) {
  const Tensor& from = *program.FindTensor(step.from);
  const Tensor& to = *program.FindTensor(step.to);
  const auto* issue = std::get_if<TensorIssue>(&step.issue);
  if (!issue) return MeantByRead(program, from, to);
  std::vector<Expr> corner(2);
  for (int i = 0; i < 2; ++i) corner[issue->map.tensor_modes[i]] = issue->coords[i];
  return issue->is_load() ? MeantByTransfer(from, to, corner, true)
                          : MeantByTransfer(to, from, corner, false);
}

}  // namespace

std::string FaultOfChain(const Program& program) {
  std::vector<CompiledMove> moves = CompiledMove::AllOf(program);
  // Steps between the same two tensors fill one tile together.
  std::map<std::string, std::pair<Sources, Sources>> meant_and_moved;
  int64_t unawaited_bits = 0;
  for (const Step& step : program.steps) {
    if (const auto* wait = std::get_if<WaitIssue>(&step.issue)) {
      if (!wait->expected_bytes.Is(std::exchange(unawaited_bits, 0) / kByteBits))
        return "a wait miscounts";
    }
    for (CompiledMove& move : moves) {
      if (&move.step() != &step) continue;
      const auto [entry, is_new] = meant_and_moved.try_emplace(step.to);
      if (is_new) entry->second.first = Meant(program, step);
      const int64_t element_bits = program.FindTensor(step.to)->type.bits;
      bool reads_early = false;
      move.ForEachRun(0, [&](const MovedRun& run) {
        reads_early |= run.move.from == Space::kShared && unawaited_bits != 0;
        if (run.move.to == Space::kShared) unawaited_bits += run.move.run_bits;
        for (int64_t bit = 0; bit < run.move.run_bits; bit += element_bits)
          entry->second.second.emplace_back(run.to_bit + bit,
                                            run.reads ? run.from_bit + bit : kFilled);
      });
      if (reads_early) return "a tile is read before its load is awaited";
    }
  }
  for (auto& [name, both] : meant_and_moved) {
    for (Sources* sources : {&both.first, &both.second}) std::ranges::sort(*sources);
    both.second.erase(std::ranges::unique(both.second).begin(), both.second.end());
    if (both.first != both.second) return name + " does not get what its layout says";
  }
  return "";
}

}  // namespace atomcheck
