#include "src/ir/instruction.h"

#include <algorithm>

#include "src/base/error.h"
#include "src/expr/evaluate.h"
#include "src/ir/tensor_memory.h"

namespace atomcheck {

std::optional<size_t> Instruction::cta_parameter() const {
  const auto found = std::ranges::find_if(parameters, &Parameter::names_cta);
  return found == parameters.end() ? std::nullopt
                                   : std::optional<size_t>(found - parameters.begin());
}

bool Instruction::checks_range() const {
  return std::ranges::any_of(parameters,
                             [](const Parameter& p) { return !p.checked_against.empty(); });
}

std::optional<Phases> Instruction::PhasesOn(const Architecture& architecture) const {
  for (Phases candidate : phases) {
    if (candidate.architecture && candidate.architecture != &architecture) continue;
    if (candidate.banks == 0) candidate.banks = architecture.banks;
    if (candidate.banks != 0) return candidate;
  }
  return std::nullopt;
}

Expr Instruction::AddressOf(const Operand& operand, const Expr& given_bits, const Expr& bit,
                            const std::vector<Expr>& parameter_values) const {
  // A pointer to a narrow element names the byte, or the column, that holds it.
  const int64_t unit_bits = AddressUnitBits(operand.space);
  if (!operand.runs)
    return (operand.align_bits < kByteBits ? given_bits : given_bits / unit_bits * unit_bits) + bit;
  const Runs& runs = *operand.runs;
  return Substitute(Bound(runs.start, parameter_values),
                    {{runs.address, given_bits / unit_bits}, {runs.run, bit / runs.run_bits}}) *
             unit_bits +
         bit % runs.run_bits;
}

Expr Instruction::Bound(const Expr& expr, const std::vector<Expr>& parameter_values) const {
  Substitution values;
  for (size_t i = 0; i < parameter_values.size(); ++i)
    values.emplace_back(parameters[i].variable, parameter_values[i]);
  return Substitute(expr, values);
}

Route Instruction::BoundRoute(const std::vector<Expr>& parameter_values) const {
  Route bound = route;
  for (Expr* part : {&bound.from.lane, &bound.from.element, &bound.to.lane, &bound.to.element,
                     &bound.writes, &bound.reads, &bound.defined}) {
    *part = Bound(*part, parameter_values);
  }
  return bound;
}

std::vector<Expr> Instruction::ParameterValues(const Scope& operands) const {
  std::vector<Expr> values;
  std::vector<std::string> names;
  for (const Parameter& parameter : parameters) {
    const VariableInfo& info = parameter.variable.variable();
    names.push_back(info.name);
    const auto given = operands.find(info.name);
    if (given == operands.end() && !parameter.usual) {
      throw InputError(Cat(name, " needs a value for ", info.name, ", as in operands = { ",
                           info.name, " = 1 }"));
    }
    values.push_back(given == operands.end() ? Expr(*parameter.usual) : given->second);
    const Bounds& bounds = values.back().bounds();
    if (bounds.low < info.bounds.low || bounds.high > info.bounds.high) {
      throw InputError(Cat("the operand ", info.name, " must stay between ", info.bounds.low,
                           " and ", info.bounds.high, "; min() and max() can keep it there"));
    }
    if (parameter.is_immediate && !values.back().constant()) {
      throw InputError(Cat("the operand ", info.name, " is an immediate, so it must be a number"));
    }
  }
  for (const auto& [given, value] : operands) {
    if (std::ranges::contains(names, given)) continue;
    throw InputError(Cat(name, " has no operand `", given, '`', Suggestion(given, names)));
  }
  return values;
}

std::string WithRegisters(std::string assembly, const std::string& side,
                          const std::vector<std::string>& registers) {
  const std::string vector = Cat('{', Join(registers, ", "), '}');
  assembly = ReplaceAll(assembly, side + "_vector", vector);
  assembly =
      ReplaceAll(assembly, side + "_registers", registers.size() == 1 ? registers[0] : vector);
  // Downwards, so that %to1 is not found within %to10.
  for (size_t i = registers.size(); i-- > 0;)
    assembly = ReplaceAll(assembly, Cat(side, i), registers[i]);
  return assembly;
}

}  // namespace atomcheck
