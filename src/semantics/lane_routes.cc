#include "src/semantics/lane_routes.h"

#include <numeric>

#include "src/expr/evaluate.h"
#include "src/ir/tensor_memory.h"

namespace atomcheck {
namespace {

Expr GivenBy(const LaneIssue& issue, Side side, const Expr& thread, const Expr& bit) {
  return Substitute(issue.given_bits(side), {{issue.thread, thread}, {issue.bit, bit}});
}

Expr LocalBit(const LaneIssue& issue, Side side, const Expr& thread, const Expr& operand_bit) {
  const Operand& operand = issue.instruction->operand(side);
  const Expr start = GivenBy(issue, side, thread, operand_bit);
  if (!operand.in_memory()) return start;
  return issue.instruction->AddressOf(operand, start, operand_bit,
                                      Substitute(issue.parameters, {{issue.thread, thread}}));
}

// Whether the hardware promises anything about a piece that `thread` moves at this address.
Expr IsPromised(const LaneIssue& issue, Side side, const Expr& thread, const Expr& address_bits) {
  const Operand& operand = issue.instruction->operand(side);
  Expr promised = IsWithinReach(operand, thread, address_bits);
  if (operand.misalignment_faults) return promised;
  const Expr start = GivenBy(issue, side, thread, 0);
  return promised &&
         IsMultiple(operand.align_bits < kByteBits ? start : start / kByteBits * kByteBits,
                    operand.align_bits);
}

}  // namespace

Routed RouteIssue(const LaneIssue& issue, int64_t register_file_bytes) {
  const Instruction& instruction = *issue.instruction;
  const Route route = instruction.BoundRoute(issue.parameters);
  const int64_t run_bits = std::gcd(route.element_bits, issue.piece_bits);
  const Expr run = Expr::Index("run", route.element_bits / run_bits);
  const Expr group = Expr::Index("group", ExtentOf(issue.thread) / instruction.lanes);
  const Expr lane = Expr::Index("lane", ExtentOf(route.each.lane));
  const Expr element = Expr::Index("element", ExtentOf(route.each.element));
  const auto here = [&](const Expr& expr) {
    return Substitute(expr, {{route.each.lane, lane},
                             {route.each.element, element},
                             {issue.thread, group * instruction.lanes + lane}});
  };
  const auto end_at = [&](Side side, const Expr& thread, const Position& place) {
    const Expr operand_bit = here(place.element) * route.element_bits + run * run_bits;
    return RoutedEnd{operand_bit, LocalBit(issue, side, thread, operand_bit)};
  };
  const auto in_image = [&](const Operand& operand, const RoutedEnd& end, const Expr& thread) {
    return operand.in_memory() ? ImageBit(operand.space, end.local_bit)
                               : end.local_bit + thread * (register_file_bytes * kByteBits);
  };
  const Expr reader = group * instruction.lanes + here(route.from.lane);
  const Expr writer = group * instruction.lanes + here(route.to.lane);
  const RoutedEnd from = end_at(Side::kSrc, reader, route.from);
  const RoutedEnd to = end_at(Side::kDst, writer, route.to);
  const Expr register_holder = instruction.to.in_memory() ? reader : writer;
  return {
      {.index = {group, lane, issue.call, element, run},
       .guard = here(issue.active && route.writes),
       .reads = here(route.reads),
       .defined = here(route.defined) && IsPromised(issue, Side::kSrc, reader, from.local_bit) &&
                  IsPromised(issue, Side::kDst, writer, to.local_bit) &&
                  GivesLeadersAddress(issue, register_holder),
       .from = instruction.from.space,
       .to = instruction.to.space,
       .from_bit = in_image(instruction.from, from, reader),
       .to_bit = in_image(instruction.to, to, writer),
       .run_bits = run_bits,
       .reader = reader,
       .writer = writer,
       .reduction = instruction.reduction,
       .format = instruction.format},
      from,
      to,
      here(route.defined)};
}

Expr FirstOwnedLane(const Operand& operand, const Expr& thread) {
  return thread / kWarpLanes * operand.tmem_lanes_per_warp % kTmemLanes;
}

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

Expr FirstSpoiledBit(const Operand& operand, const Expr& address_bits) {
  return address_bits / kTmemCellBits * kTmemCellBits + operand.runs->run_bits;
}

}  // namespace atomcheck
