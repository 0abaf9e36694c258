#include <algorithm>
#include <map>

#include "src/simulate/simulate.h"
#include "tests/support/oracle.h"

namespace atomcheck {
namespace {

// Where each destination bit comes from when the simulator runs the instruction. A place is lane +
// lanes * bit.
std::vector<std::pair<int64_t, int64_t>> SimulatedRoute(const Instruction& instruction) {
  const bool has_memory = instruction.from.in_memory() || instruction.to.in_memory();
  const Simulation simulation(
      ReadDocument(Cat("step = [{ instruction = '", instruction.name, "', launched_threads = ",
                       instruction.lanes, has_memory ? ", addresses = '16 * lane'" : "", " }]")),
      {}, {});
  const auto place = [&](Space space, int64_t bit) {
    const int64_t pitch_bits = space == Space::kRegisters
                                   ? simulation.program().register_file_bytes * kByteBits
                                   : kChunkBits;
    return bit / pitch_bits + instruction.lanes * (bit % pitch_bits);
  };
  std::vector<std::pair<int64_t, int64_t>> route;
  CompiledMove::AllOf(simulation.program()).at(0).ForEachRun(0, [&](const MovedRun& run) {
    for (int64_t bit = 0; bit < run.move.run_bits; ++bit)
      route.emplace_back(place(run.move.from, run.from_bit + bit),
                         place(run.move.to, run.to_bit + bit));
  });
  return route;
}

std::vector<int64_t> NumbersOf(const Layout& layout) {
  std::vector<int64_t> numbers = {0};
  for (const Leaf& leaf : layout.leaves()) {
    const size_t known = numbers.size();
    for (size_t i = 0; i < known * (leaf.extent - 1); ++i)
      numbers.push_back(numbers[i] + leaf.stride);
  }
  return numbers;
}

}  // namespace

std::string FaultOfTraits(const Traits& traits, const Instruction& instruction) {
  static std::map<std::string, std::vector<std::pair<int64_t, int64_t>>> routes;
  auto& route = routes[instruction.name];
  if (route.empty()) route = SimulatedRoute(instruction);
  const std::vector<int64_t> src = NumbersOf(traits.src);
  const std::vector<int64_t> dst = NumbersOf(traits.dst);
  std::vector<bool> is_moved(std::max(traits.src.cosize(), traits.dst.cosize()));
  for (const auto& [from, to] : route) {
    if (src[from] != dst[to]) return "a bit goes elsewhere";
    if (is_moved[src[from]]) return "two bits have one number";
    is_moved[src[from]] = true;
  }
  const auto moves = [&](int64_t number) { return static_cast<bool>(is_moved[number]); };
  return std::ranges::all_of(src, moves) && std::ranges::all_of(dst, moves)
             ? ""
             : "an ignored lane names a bit that never moves";
}

}  // namespace atomcheck
