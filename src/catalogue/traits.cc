#include "src/catalogue/traits.h"

#include <algorithm>

#include "src/expr/sweep.h"
#include "src/ir/tensor_memory.h"
#include "src/layout/algebra.h"
#include "src/layout/preimage.h"

namespace atomcheck {
namespace {

// Works in units of `unit_bits`, which both layouts must keep whole.
std::optional<Layout> FitOtherSide(const Instruction& instruction,
                                   const std::vector<Expr>& parameters, const Traits& traits,
                                   Side wanted, int64_t unit_bits) {
  const Route route = instruction.BoundRoute(parameters);
  const int64_t units = route.element_bits / unit_bits;
  const Expr unit = Expr::Index("unit", units);
  const Position& known = wanted == Side::kDst ? route.from : route.to;
  const Position& sought = wanted == Side::kDst ? route.to : route.from;
  const Expr number = NumberAt(instruction, parameters, traits, Opposite(wanted), known.lane,
                               (known.element * units + unit) * unit_bits);
  const int64_t lanes = instruction.lanes;
  const Expr place =
      Preimage(traits.threads, sought.lane) + (sought.element * units + unit) * lanes;
  const auto table = Tabulate({route.each.lane, route.each.element, unit},
                              {route.writes && route.reads && route.defined, place, number});
  const Operand& operand = instruction.operand(wanted);
  constexpr int64_t kUnrouted = INT64_MIN;
  std::vector<int64_t> numbers(lanes * operand.bits / unit_bits, kUnrouted);
  for (size_t i = 0; i < table[0].size(); ++i) {
    if (table[1][i] < 0 || table[1][i] >= std::ssize(numbers)) return std::nullopt;
    if (table[0][i] != 0) numbers[table[1][i]] = table[2][i];
  }
  // Lanes whose address is ignored repeat the others.
  for (int64_t i = 0; i < std::ssize(numbers); ++i) {
    if (i % lanes >= operand.lanes) numbers[i] = numbers[i - operand.lanes];
  }
  if (std::ranges::contains(numbers, kUnrouted)) return std::nullopt;
  const std::optional<Layout> fitted = FitLayout(numbers, lanes);
  if (!fitted) return std::nullopt;
  return CoalesceModes(Layout({fitted->mode(0), Layout({Layout(unit_bits, 1), fitted->mode(1)})}));
}

}  // namespace

Layout TrueValId(const Instruction& instruction, const std::vector<Expr>& parameters) {
  const Operand& operand = instruction.operand(*TensorMemorySide(instruction));
  const Runs& runs = *operand.runs;
  const std::optional<Layout> starts = FitLayout(Tabulate(
      {runs.run}, {instruction.AddressOf(operand, 0, runs.run * runs.run_bits, parameters)})[0]);
  if (!starts)
    throw InputError(
        Cat("the runs of ", instruction.name, " are no layout, so use it in a raw step"));
  return Coalesce(Layout({Layout(runs.run_bits, 1), *starts}));
}

std::optional<Side> TensorMemorySide(const Instruction& instruction) {
  if (instruction.from.space == Space::kTensorMemory) return Side::kSrc;
  if (instruction.to.space == Space::kTensorMemory) return Side::kDst;
  return std::nullopt;
}

Traits WithValId(Traits traits, const Instruction& instruction,
                 const std::vector<Expr>& parameters) {
  if (!traits.val_id && TensorMemorySide(instruction))
    traits.val_id = TrueValId(instruction, parameters);
  return traits;
}

Expr NumberAt(const Instruction& instruction, const std::vector<Expr>& parameters,
              const Traits& traits, Side side, const Expr& lane, const Expr& bit) {
  if (TensorMemorySide(instruction) != side)
    return traits.of(side)(Preimage(traits.threads, lane), bit);
  return Preimage(*traits.val_id,
                  instruction.AddressOf(instruction.operand(side), 0, bit, parameters));
}

InstructionPtr InstructionOf(const Atom& atom, const Architecture& architecture) {
  const auto rank = [&](const InstructionPtr& instruction) {
    const Layout src = atom.traits ? atom.traits->src : Layout();
    const bool fits = src.rank() == 2 && src.mode(1).size() == instruction->from.bits;
    return std::pair(!fits, !std::ranges::contains(instruction->architectures, &architecture));
  };
  return atom.instructions.empty() ? nullptr : std::ranges::min(atom.instructions, {}, rank);
}

Side LikelierAtFault(const Instruction& instruction) {
  return instruction.to.in_memory() && !instruction.from.in_memory() ? Side::kSrc : Side::kDst;
}

std::vector<std::pair<Side, Layout>> TrueLayouts(const Atom& atom,
                                                 const Architecture& architecture) {
  const InstructionPtr instruction = InstructionOf(atom, architecture);
  std::vector<std::pair<Side, Layout>> layouts;
  if (!instruction || !atom.traits || atom.traits->threads.size() != instruction->lanes)
    return layouts;
  if (instruction->reads_descriptor()) return layouts;
  const std::vector<Expr> parameters = instruction->ParameterValues(atom.operands);
  const Traits traits = WithValId(*atom.traits, *instruction, parameters);
  const Side first = LikelierAtFault(*instruction);
  for (const Side side : {first, Opposite(first)}) {
    if (TensorMemorySide(*instruction) == side) continue;
    const Operand& kept = instruction->operand(Opposite(side));
    if (atom.traits->of(Opposite(side)).mode_sizes() != std::vector{instruction->lanes, kept.bits})
      continue;
    if (const std::optional<Layout> layout =
            FitOtherSide(*instruction, parameters, traits, side, 1)) {
      layouts.emplace_back(side, *layout);
    }
  }
  return layouts;
}

Traits TrueTraits(const Instruction& instruction, const std::vector<Expr>& parameters) {
  if (instruction.by_element) return TrueTraits(*instruction.by_element, parameters);
  if (instruction.reads_descriptor())
    return WithValId(Traits::OfRun(instruction.to.bits), instruction, parameters);
  const Side plain_side = instruction.to.in_memory() ? Side::kDst : Side::kSrc;
  const Operand& operand = instruction.operand(plain_side);
  const Layout plain = CoalesceModes(Layout(
      {Layout::FromLeaves({{operand.lanes, operand.bits}, {instruction.lanes / operand.lanes, 0}}),
       Layout(operand.bits, 1)}));
  Traits traits =
      WithValId({plain, plain, plain, Layout(instruction.lanes, 1)}, instruction, parameters);
  const std::optional<Layout> other = FitOtherSide(
      instruction, parameters, traits, Opposite(plain_side), instruction.route.element_bits);
  if (!other) {
    throw InputError(Cat("the route of ", instruction.name,
                         " is not a pair of layouts, so it cannot be tiled; use it in a raw step"));
  }
  traits.ref = (plain_side == Side::kSrc ? traits.dst : traits.src) = *other;
  return traits;
}

}  // namespace atomcheck
