#include "src/lower/tmem_checks.h"

#include <numeric>

#include "src/ir/tensor_memory.h"
#include "src/lower/tensors.h"

namespace atomcheck {
namespace {

Expr FirstOwnedLane(const Operand& operand, const Expr& thread) {
  return thread / kWarpLanes * operand.tmem_lanes_per_warp % kTmemLanes;
}

void RequireReachable(const Instruction& instruction, const Move& move, Side side,
                      const Expr& address_bits, Location location, Part& part) {
  const Operand& operand = instruction.operand(side);
  const Expr thread = move.thread(side);
  const auto require = [&](const Expr& holds, Consequence consequence, const Describe& reason) {
    part.requirements.push_back(
        {.rule = Rule::kOutOfBounds,
         .location = location,
         .claim = Holds{VariablesIn(Concat(move.index, {move.guard})), move.guard, holds},
         .describe =
             [=](const Assignment& at) {
               return Cat("warp ", at(thread) / kWarpLanes, ' ', VerbOf(side), ' ',
                          TmemPlaceText(at(address_bits)), " of tensor memory, ", reason(at));
             },
         .shown = {{"thread", thread},
                   {"tmem_lane", address_bits / kTmemLanePitchBits},
                   {"column", address_bits % kTmemLanePitchBits / kTmemCellBits}},
         .consequence = consequence,
         .after = {Rule::kOutOfBounds}});
  };
  require(IsInTensorMemory(address_bits) && IsInTensorMemory(address_bits + (move.run_bits - 1)),
          Consequence::kIllegalAddress, [](const Assignment&) {
            return Cat("which has ", kTmemLanes, " lanes of ", kTmemColumns, " columns");
          });
  if (operand.tmem_lanes_per_warp == 0) return;
  require(IsWithinReach(operand, thread, address_bits), Consequence::kWrongResult,
          [first = FirstOwnedLane(operand, thread),
           count = operand.tmem_lanes_per_warp](const Assignment& at) {
            return Cat("but it can reach only lanes ", at(first), " to ", at(first) + count - 1);
          });
}

}  // namespace

Expr IsWithinReach(const Operand& operand, const Expr& thread, const Expr& address_bits) {
  if (operand.tmem_lanes_per_warp == 0) return true;
  return IsBelow(address_bits / kTmemLanePitchBits - FirstOwnedLane(operand, thread),
                 operand.tmem_lanes_per_warp);
}

Expr GivesLeadersAddress(const LaneIssue& issue, const Expr& thread) {
  const Instruction& instruction = *issue.instruction;
  const Expr leader = thread / instruction.lanes * instruction.lanes;
  Expr agrees = true;
  for (const Side side : kSides) {
    if (!instruction.operand(side).is_uniform) continue;
    const Expr& given = issue.given_bits(side);
    agrees = agrees && Equal(Substitute(given, {{issue.thread, thread}}),
                             Substitute(given, {{issue.thread, leader}}));
  }
  return agrees;
}

std::vector<Move> MovesOf(const Instruction& instruction, const Move& move) {
  std::vector<Move> moves = {move};
  if (const Operand& to = instruction.to; to.spoiled_bits != 0) {
    Move& spoil = moves.emplace_back(move);
    spoil.to_bit = move.to_bit / kTmemCellBits * kTmemCellBits + to.runs->run_bits;
    spoil.run_bits = to.spoiled_bits;
    spoil.reads = spoil.defined = false;
  }
  for (int64_t cta = 1; cta < instruction.ctas; ++cta) {
    Move& peer = moves.emplace_back(move);
    peer.from_bit = move.from_bit + cta * kCtaPitchBytes * kByteBits;
    peer.to_bit = move.to_bit + cta * kTmemImageBytes * kByteBits;
  }
  return moves;
}

void RequireTensorMemoryUse(const Context& context, const LaneIssue& issue, const Routed& routed,
                            Location location, Part& part) {
  const Instruction& instruction = *issue.instruction;
  if (instruction.from.is_uniform || instruction.to.is_uniform) {
    const Expr agrees = GivesLeadersAddress(issue, issue.thread);
    part.requirements.push_back(
        {.rule = Rule::kAtomShape,
         .location = location,
         .claim =
             Holds{VariablesIn({issue.thread, issue.call, issue.active}), issue.active, agrees},
         .describe =
             [thread = issue.thread, name = instruction.name](const Assignment& at) {
               return Cat("all lanes must give ", name, " the same address, but thread ",
                          at(thread), " differs from the first of its warp");
             },
         .shown = {{"thread", issue.thread}}});
  }
  if (instruction.from.space == Space::kTensorMemory)
    RequireReachable(instruction, routed.move, Side::kSrc, routed.from_address_bits, location,
                     part);
  if (instruction.to.space == Space::kTensorMemory)
    RequireReachable(instruction, routed.move, Side::kDst, routed.to_address_bits, location, part);
  if (instruction.ctas == 1) return;
  part.Require(Rule::kClusterRank, context.document.source.LocationOf("cluster"),
               context.program.cluster_ctas % instruction.ctas == 0,
               Cat(instruction.name, " needs a cluster with an even number of CTAs"),
               Consequence::kLaunchFailure);
}

void RequireNothingSpoiled(const Instruction& instruction, const Transfer& transfer, Part& part) {
  const Operand& operand = instruction.to;
  if (operand.spoiled_bits == 0) return;
  const Tensor& tensor = *transfer.to.view.tensor;
  const int64_t step_bits = std::gcd(operand.spoiled_bits, tensor.type.bits);
  const Expr offset =
      Expr::Variable({"spoiled_bit", {0, operand.spoiled_bits - step_bits}, step_bits});
  const Expr spoiled =
      transfer.to.bit / kTmemCellBits * kTmemCellBits + operand.runs->run_bits + offset;
  const std::vector<Expr> element = CoordinateAt(tensor, spoiled);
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
