#include "src/lower/tmem_checks.h"

#include <numeric>

#include "src/ir/tensor_memory.h"
#include "src/semantics/lane_routes.h"

namespace atomcheck {

void RequireNothingSpoiled(const Instruction& instruction, const Transfer& transfer, Part& part) {
  const Operand& operand = instruction.to;
  if (operand.spoiled_bits == 0) return;
  const Tensor& tensor = *transfer.to.view.tensor;
  const int64_t step_bits = std::gcd(operand.spoiled_bits, tensor.type.bits);
  const Expr offset =
      Expr::Variable({"spoiled_bit", {0, operand.spoiled_bits - step_bits}, step_bits});
  const Expr spoiled = FirstSpoiledBit(operand, transfer.to.bit) + offset;
  const std::vector<Expr> element = tensor.CoordinateAt(spoiled);
  part.requirements.push_back(
      {.rule = Rule::kWrongElement,
       .location = tensor.location,
       .claim = Holds{Concat(transfer.variables(), {offset}), transfer.guard,
                      !IsBelow(spoiled - tensor.BitAddress(element), tensor.type.bits)},
       .describe =
           [=, name = instruction.name, tensor = tensor.name](const Assignment& at) {
             return Cat(name, " leaves the high half of ", TmemPlaceText(at(spoiled)),
                        " undefined, and ", ElementName(tensor, at(element)), " lies there");
           },
       .shown = transfer.shown,
       .after = {Rule::kNotContiguous, Rule::kWrongElement}});
}

void RequireInTensorMemory(const Tensor& tensor, Part& part) {
  const std::vector<Expr> element = CoordinateVariables(tensor.shape());
  const Expr address_bits = tensor.BitAddress(element);
  part.requirements.push_back(
      {.rule = Rule::kOutOfBounds,
       .location = tensor.location,
       .claim = Holds{element, true,
                      IsInTensorMemory(address_bits) &&
                          IsInTensorMemory(address_bits + (tensor.type.bits - 1))},
       .describe =
           [=, name = tensor.name, bits = tensor.type.bits](const Assignment& at) {
             return Cat(ElementName(name, at(element)), " lies in ",
                        TmemPlaceText(at(address_bits)), ", but tensor memory has ", kTmemLanes,
                        " lanes of ", kTmemColumns, " columns\nthe next lane is ",
                        kTmemLanePitchBits / bits, " of these elements on");
           },
       .consequence = Consequence::kRefusal});
}

}  // namespace atomcheck
