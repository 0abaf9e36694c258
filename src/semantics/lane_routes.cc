#include "src/semantics/lane_routes.h"

#include <numeric>

#include "src/expr/evaluate.h"
#include "src/expr/tighten.h"
#include "src/ir/tensor_memory.h"

namespace atomcheck {
namespace {

Expr GivenBy(const LaneIssue& issue, Side side, const Expr& thread, const Expr& bit) {
  return Substitute(issue.given_bits(side), {{issue.thread, thread}, {issue.bit, bit}});
}

Expr LocalBit(const LaneIssue& issue, Side side, const Expr& thread, const Expr& operand_bit) {
  const Operand& operand = issue.instruction->operand(side);
  if (!operand.in_memory()) return GivenBy(issue, side, thread, operand_bit);
  const int64_t lanes = issue.instruction->lanes;
  const Expr start = operand.lane_pitch_bits == 0
                         ? GivenBy(issue, side, thread, operand_bit)
                         : GivenBy(issue, side, thread / lanes * lanes, operand_bit) +
                               thread % lanes * operand.lane_pitch_bits;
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

Expr IsActive(const LaneIssue& issue, const Expr& thread) {
  return Substitute(issue.active, {{issue.thread, thread}});
}

// A route whose lanes choose where to send, as the lane `issue.thread` that receives sees it.
Route Gathered(const LaneIssue& issue, const Route& scatter) {
  const int64_t lanes = issue.instruction->lanes;
  Expr senders = 0, sender = 0, is_data = false, is_defined = true;
  for (int64_t lane = 0; lane < lanes; ++lane) {
    const Expr thread = issue.thread / lanes * lanes + lane;
    const auto there = [&](const Expr& expr) {
      return Substitute(expr, {{scatter.each.lane, lane}, {issue.thread, thread}});
    };
    const Expr sends =
        there(issue.active && scatter.writes) && Equal(there(scatter.to.lane), scatter.each.lane);
    senders = senders + sends;
    sender = Select(sends, lane, sender);
    is_data = is_data || (sends && there(scatter.reads));
    is_defined = is_defined && (!sends || there(scatter.defined));
  }
  return {.each = scatter.each,
          .element_bits = scatter.element_bits,
          .from = {sender, scatter.each.element},
          .to = scatter.each,
          .reads = is_data,
          .defined = is_defined && senders <= 1};
}

// An operand whose size the issue chooses is described at its largest, and written only in part.
int64_t ElementsWalked(const Route& route) {
  return ExtentOf(Substitute(route.each.element, Tighten(route.writes)));
}

}  // namespace

Routed RouteIssue(const LaneIssue& issue, int64_t register_file_bytes) {
  const Instruction& instruction = *issue.instruction;
  Route route = instruction.BoundRoute(issue.parameters);
  if (route.lanes_may_collide) route = Gathered(issue, route);
  const int64_t run_bits = std::gcd(route.element_bits, issue.piece_bits);
  const Expr run = Expr::Index("run", route.element_bits / run_bits);
  const Expr group = Expr::Index("group", ExtentOf(issue.thread) / instruction.lanes);
  const Expr lane = Expr::Index("lane", ExtentOf(route.each.lane));
  const Expr element = Expr::Index("element", ElementsWalked(route));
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
  // The guard speaks for the lane that the route walks, so only the other end is left to ask.
  const auto takes_part = [&](const Position& place, const Expr& thread) {
    const bool is_other_lane = place.lane.id() != route.each.lane.id();
    return instruction.inactive_lanes == InactiveLanes::kSkipped && is_other_lane
               ? IsActive(issue, thread)
               : Expr(true);
  };
  const Expr reads = here(route.reads) && takes_part(route.from, reader);
  // An address that fails a range check goes nowhere, so it may be anything.
  const Expr is_unused = instruction.checks_range() ? !reads : Expr(false);
  return {{.index = {group, lane, issue.call, element, run},
           .guard = here(issue.active && route.writes) && takes_part(route.to, writer),
           .reads = reads,
           .defined = here(route.defined) &&
                      (is_unused || IsPromised(issue, Side::kSrc, reader, from.local_bit)) &&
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

int64_t ThreadsInWholeWarps(const Instruction& instruction, int64_t launched) {
  return instruction.inactive_lanes == InactiveLanes::kRefused
             ? launched
             : RoundUp(launched, instruction.lanes);
}

Expr RunningThreads(const LaneIssue& issue, int64_t launched, const Expr& is_active) {
  const Instruction& instruction = *issue.instruction;
  const Expr reaches =
      launched < ExtentOf(issue.thread) ? issue.thread < launched && is_active : is_active;
  if (instruction.inactive_lanes != InactiveLanes::kRun ||
      !Contains(VariablesIn({reaches}), issue.thread)) {
    return reaches;
  }
  const Expr leader = issue.thread / instruction.lanes * instruction.lanes;
  Expr any_reaches = false;
  for (int64_t lane = 0; lane < instruction.lanes; ++lane)
    any_reaches = any_reaches || Substitute(reaches, {{issue.thread, leader + lane}});
  return any_reaches;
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
    const Operand& operand = instruction.operand(side);
    if (!operand.is_uniform) continue;
    const Expr& given = issue.given_bits(side);
    const Expr own = Substitute(given, {{issue.thread, thread}});
    const Expr leaders = Substitute(given, {{issue.thread, leader}});
    const Expr is_own_place =
        operand.lane_pitch_bits == 0
            ? Expr(false)
            : IsActive(issue, leader) &&
                  Equal(own, leaders + thread % instruction.lanes * operand.lane_pitch_bits);
    agrees = agrees && (Equal(own, leaders) || is_own_place);
  }
  return agrees;
}

Expr FirstSpoiledBit(const Operand& operand, const Expr& address_bits) {
  return address_bits / kTmemCellBits * kTmemCellBits + operand.runs->run_bits;
}

}  // namespace atomcheck
