#include "src/lower/traits.h"

#include <algorithm>

#include "src/expr/sweep.h"
#include "src/layout/algebra.h"
#include "src/layout/preimage.h"

namespace atomcheck {
namespace {

const Operand& OperandOn(const Instruction& instruction, Side side) {
  return side == Side::kSrc ? instruction.from : instruction.to;
}

// Works in units of `unit_bits`, which both layouts must keep whole.
std::optional<Layout> FitOtherSide(const Instruction& instruction, const Route& route,
                                   const Traits& traits, Side wanted, int64_t unit_bits) {
  const int64_t units = route.element_bits / unit_bits;
  const Expr unit = Expr::Index("unit", units);
  const Position& known = wanted == Side::kDst ? route.from : route.to;
  const Position& sought = wanted == Side::kDst ? route.to : route.from;
  const Expr number = traits.of(Opposite(wanted))(Preimage(traits.threads, known.lane),
                                                  (known.element * units + unit) * unit_bits);
  const int64_t lanes = instruction.lanes;
  const Expr place =
      Preimage(traits.threads, sought.lane) + (sought.element * units + unit) * lanes;
  const auto table = Tabulate({route.each.lane, route.each.element, unit},
                              {route.writes && route.reads && route.defined, place, number});
  const Operand& operand = OperandOn(instruction, wanted);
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

std::vector<Expr> ParameterValues(const Instruction& instruction, const Scope& operands) {
  std::vector<Expr> values;
  std::vector<std::string> names;
  for (const Parameter& parameter : instruction.parameters) {
    const VariableInfo& info = parameter.variable.variable();
    names.push_back(info.name);
    const auto given = operands.find(info.name);
    if (given == operands.end() && !parameter.usual) {
      throw InputError(Cat(instruction.name, " needs a value for ", info.name,
                           ", as in operands = { ", info.name, " = 1 }"));
    }
    values.push_back(given == operands.end() ? Expr(*parameter.usual) : given->second);
    const Bounds& bounds = values.back().bounds();
    if (bounds.low < info.bounds.low || bounds.high > info.bounds.high) {
      throw InputError(Cat("the operand ", info.name, " must stay between ", info.bounds.low,
                           " and ", info.bounds.high, "; min() and max() can keep it there"));
    }
  }
  for (const auto& [name, value] : operands) {
    if (std::ranges::contains(names, name)) continue;
    throw InputError(
        Cat(instruction.name, " has no operand `", name, '`', Suggestion(name, names)));
  }
  return values;
}

Route BoundRoute(const Instruction& instruction, const std::vector<Expr>& parameter_values) {
  Substitution values;
  for (size_t i = 0; i < parameter_values.size(); ++i) {
    values.emplace_back(instruction.parameters[i].variable, parameter_values[i]);
  }
  Route route = instruction.route;
  for (Expr* part : {&route.from.lane, &route.from.element, &route.to.lane, &route.to.element,
                     &route.writes, &route.reads, &route.defined}) {
    *part = Substitute(*part, values);
  }
  return route;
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
  const Route route = BoundRoute(*instruction, ParameterValues(*instruction, atom.operands));
  const Side first = LikelierAtFault(*instruction);
  for (const Side side : {first, Opposite(first)}) {
    const Operand& kept = OperandOn(*instruction, Opposite(side));
    if (atom.traits->of(Opposite(side)).mode_sizes() != std::vector{instruction->lanes, kept.bits})
      continue;
    if (const std::optional<Layout> layout =
            FitOtherSide(*instruction, route, *atom.traits, side, 1)) {
      layouts.emplace_back(side, *layout);
    }
  }
  return layouts;
}

Traits TrueTraits(const Instruction& instruction, const Route& route) {
  const Side plain_side = instruction.to.in_memory() ? Side::kDst : Side::kSrc;
  const Operand& operand = OperandOn(instruction, plain_side);
  const Layout plain = CoalesceModes(Layout(
      {Layout::FromLeaves({{operand.lanes, operand.bits}, {instruction.lanes / operand.lanes, 0}}),
       Layout(operand.bits, 1)}));
  Traits traits{plain, plain, plain, Layout(instruction.lanes, 1)};
  const std::optional<Layout> other =
      FitOtherSide(instruction, route, traits, Opposite(plain_side), route.element_bits);
  if (!other) {
    throw InputError(Cat("the route of ", instruction.name,
                         " is not a pair of layouts, so it cannot be tiled; use it in a raw step"));
  }
  traits.ref = (plain_side == Side::kSrc ? traits.dst : traits.src) = *other;
  return traits;
}

}  // namespace atomcheck
