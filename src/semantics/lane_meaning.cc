// The meaning of an instruction that every thread runs with operands of its own.
#include <algorithm>

#include "src/ir/tensor_memory.h"
#include "src/semantics/cluster_lanes.h"
#include "src/semantics/lane_routes.h"
#include "src/semantics/meaning.h"

namespace atomcheck {
namespace {

std::vector<Expr> EachCall(const LaneIssue& issue) {
  return VariablesIn({issue.thread, issue.call, issue.active});
}

void RequireWholeWarps(const LaneIssue& issue, Location location, Part& part) {
  const int64_t lanes = issue.instruction->lanes;
  if (issue.instruction->inactive_lanes != InactiveLanes::kRefused) return;
  if (lanes == 1 || !Contains(VariablesIn({issue.active}), issue.thread)) return;
  const Expr leader = Substitute(issue.active, {{issue.thread, issue.thread / lanes * lanes}});
  const auto describe = [=](const Assignment& at) {
    return Cat("all ", lanes, " lanes must run ", issue.instruction->name, " together, but thread ",
               at(issue.thread), " differs from the first of its warp");
  };
  part.requirements.push_back({.rule = Rule::kAtomShape,
                               .location = location,
                               .claim = Holds{EachCall(issue), true, Equal(!issue.active, !leader)},
                               .describe = describe,
                               .shown = {{"thread", issue.thread}},
                               .consequence = Consequence::kRefusal});
}

// Whether the thread's operands switch its whole read off. Measured on cp.async with ignore-src: a
// source that is ignored does not fault.
Expr IsSourceIgnored(const LaneIssue& issue) {
  const Instruction& instruction = *issue.instruction;
  const Route& route = instruction.route;
  const bool is_all_or_nothing =
      instruction.lanes == 1 && Mentioned({route.each.element}, {route.reads}).empty();
  if (!is_all_or_nothing) return false;
  return !instruction.Bound(Substitute(route.reads, {{route.each.lane, 0}}), issue.parameters);
}

// That `holds` of each address that the hardware uses. One that fails a range check is not used.
Holds OfEachUsedAddress(const LaneIssue& issue, const Move& move, Side side, const Expr& holds) {
  const Instruction& instruction = *issue.instruction;
  const Operand& operand = instruction.operand(side);
  const Expr is_given = issue.active && issue.thread % instruction.lanes < operand.lanes;
  if (!instruction.checks_range() || operand.space != Space::kGlobal)
    return {Concat(issue.block, {issue.thread, issue.call}), is_given, holds};
  return {Concat(Concat(issue.block, {issue.thread}), move.index),
          move.touches(side) && Equal(move.thread(side), issue.thread), holds};
}

void RequireAligned(const LaneIssue& issue, const Move& move, Side side,
                    const AddressSource& source, Part& part) {
  const Instruction& instruction = *issue.instruction;
  const Operand& operand = instruction.operand(side);
  if (!operand.in_memory()) return;
  const Expr& address = issue.given_bits(side);
  const int64_t align_bytes = CeilDiv(operand.align_bits, kByteBits);
  const auto describe = [=, name = instruction.name, thread = issue.thread,
                         space = operand.space](const Assignment& at) {
    const Int base_bytes = at(source.base_bytes);
    const Int offset_bits = at(address) - base_bytes * kByteBits;
    return Cat("thread ", at(thread), " gives ", name, " an address that is not a multiple of ",
               align_bytes, ": ",
               offset_bits % kByteBits == 0 ? Cat("byte ", offset_bits / kByteBits)
                                            : Cat("bit ", offset_bits),
               " of ", source.buffer.empty() ? Cat(space, " memory") : source.buffer,
               base_bytes == 0 ? "" : Cat(", which starts at ", base_bytes));
  };
  const auto require = [&](const Expr& aligned, Consequence consequence, std::vector<Rule> after,
                           std::source_location site = std::source_location::current()) {
    part.requirements.push_back({.rule = Rule::kMisaligned,
                                 .location = source.location,
                                 .claim = OfEachUsedAddress(issue, move, side, aligned),
                                 .describe = describe,
                                 .shown = {{"thread", issue.thread},
                                           {"call", issue.call},
                                           {"address", address / kByteBits}},
                                 .consequence = consequence,
                                 .after = std::move(after),
                                 .site = site});
  };
  const Expr is_ignored = side == Side::kSrc ? IsSourceIgnored(issue) : false;
  const Expr is_aligned = is_ignored || IsMultiple(address, operand.align_bits);
  if (!operand.misalignment_faults) return require(is_aligned, Consequence::kWrongResult, {});
  if (!source.may_split_bytes) return require(is_aligned, Consequence::kMisalignedAddress, {});
  // The hardware sees only the byte, so a start within an aligned byte is wrong but does not fault.
  require(is_ignored || IsMultiple(address / kByteBits, align_bytes),
          Consequence::kMisalignedAddress, {});
  require(is_aligned, Consequence::kWrongResult, {Rule::kMisaligned});
}

// Some targets form an address for every lane, even for those whose data they do not move.
void RequireIdleLanesValid(const LaneIssue& issue, Side side, const AddressSource& source,
                           const Architecture& architecture, Part& part) {
  const Instruction& instruction = *issue.instruction;
  const Operand& operand = instruction.operand(side);
  if (operand.lanes == instruction.lanes || operand.space != Space::kShared ||
      !std::ranges::contains(operand.checks_idle_lanes, &architecture)) {
    return;
  }
  const Expr& address = issue.given_bits(side);
  // Beyond a buffer that may lie anywhere, the block's memory may end.
  const bool is_placed = source.base_bytes.constant().has_value();
  const Expr first_bit = is_placed ? Expr(0) : source.first_bit;
  const Expr end_bit = is_placed ? Expr(architecture.shared_bytes * kByteBits) : source.end_bit;
  const auto require = [&](Rule rule, const Expr& holds, const std::string& fault,
                           Consequence consequence,
                           std::source_location site = std::source_location::current()) {
    const auto describe = [=, thread = issue.thread, name = instruction.name,
                           target = architecture.name](const Assignment& at) {
      return Cat("thread ", at(thread), " gives ", name, " byte ",
                 FloorDiv<Int>(at(address), kByteBits) - at(source.base_bytes), " of ",
                 source.buffer.empty() ? "shared memory" : source.buffer, ", which ", fault,
                 "\non ", target, " even a lane whose address is not used must give a valid one");
    };
    part.requirements.push_back(
        {.rule = rule,
         .location = source.location,
         .claim = Holds{Concat(issue.block, {issue.thread, issue.call}),
                        issue.active && issue.thread % instruction.lanes >= operand.lanes, holds},
         .describe = describe,
         .shown = {{"thread", issue.thread},
                   {"call", issue.call},
                   {"address", address / kByteBits}},
         .consequence = consequence,
         .after = {rule},
         .site = site});
  };
  require(Rule::kOutOfBounds, address >= first_bit && address + operand.bits <= end_bit,
          "is out of bounds", Consequence::kWrongResult);
  require(Rule::kMisaligned, IsMultiple(address, operand.align_bits),
          Cat("is not a multiple of ", operand.align_bits / kByteBits), Consequence::kWrongResult);
}

void RequireUniform(const LaneIssue& issue, Location location, Part& part) {
  const Instruction& instruction = *issue.instruction;
  if (!instruction.from.is_uniform && !instruction.to.is_uniform) return;
  const int64_t pitch_bytes =
      std::max(instruction.from.lane_pitch_bits, instruction.to.lane_pitch_bits) / kByteBits;
  const auto describe = [=, thread = issue.thread, name = instruction.name](const Assignment& at) {
    if (pitch_bytes != 0) {
      return Cat(name, " takes one address from a warp and puts its lanes ", pitch_bytes,
                 " bytes apart, but thread ", at(thread), " asks for another place");
    }
    return Cat("all lanes must give ", name, " the same address, but thread ", at(thread),
               " differs from the first of its warp");
  };
  part.requirements.push_back(
      {.rule = Rule::kAtomShape,
       .location = location,
       .claim = Holds{EachCall(issue), issue.active, GivesLeadersAddress(issue, issue.thread)},
       .describe = describe,
       .shown = {{"thread", issue.thread}}});
}

// Its bounds are the reader's business, but whether it is a multiple takes a proof.
void RequireOperandsOnTheirSteps(const LaneIssue& issue, Location location, Part& part) {
  for (size_t i = 0; i < issue.parameters.size(); ++i) {
    const VariableInfo& info = issue.instruction->parameters[i].variable.variable();
    if (info.step == 1) continue;
    const Expr& value = issue.parameters[i];
    part.requirements.push_back({.rule = Rule::kBulkSize,
                                 .location = location,
                                 .claim = Holds{Concat(issue.block, {issue.thread, issue.call}),
                                                issue.active, IsMultiple(value, info.step)},
                                 .describe =
                                     [=, name = issue.instruction->name](const Assignment& at) {
                                       return Cat("the ", info.name, " of ", name, " is ",
                                                  at(value), ", which is not a multiple of ",
                                                  info.step);
                                     },
                                 .shown = {{"thread", issue.thread}, {info.name, value}},
                                 .consequence = Consequence::kRefusal});
  }
}

// A place in tensor memory must exist, and be in the warp's own lanes.
void RequireReachable(const Operand& operand, const Access& access, Location location, Part& part) {
  const Expr& bit = access.bit;
  const auto require = [&](const Expr& holds, Consequence consequence, const Describe& reason,
                           std::source_location site = std::source_location::current()) {
    const auto describe = [=](const Assignment& at) {
      return Cat("warp ", at(access.thread) / kWarpLanes, ' ', access.effect, ' ',
                 TmemPlaceText(at(bit)), " of tensor memory, ", reason(at));
    };
    part.requirements.push_back(
        {.rule = Rule::kOutOfBounds,
         .location = location,
         .claim = Holds{VariablesIn(Concat(access.index, {access.guard})), access.guard, holds},
         .describe = describe,
         .shown = {{"thread", access.thread},
                   {"tmem_lane", bit / kTmemLanePitchBits},
                   {"column", bit % kTmemLanePitchBits / kTmemCellBits}},
         .consequence = consequence,
         .after = {Rule::kOutOfBounds},
         .site = site});
  };
  require(IsInTensorMemory(bit) && IsInTensorMemory(bit + (access.run_bits - 1)),
          Consequence::kIllegalAddress, [](const Assignment&) {
            return Cat("which has ", kTmemLanes, " lanes of ", kTmemColumns, " columns");
          });
  if (operand.tmem_lanes_per_warp == 0) return;
  require(IsWithinReach(operand, access.thread, bit), Consequence::kWrongResult,
          [first = FirstOwnedLane(operand, access.thread),
           count = operand.tmem_lanes_per_warp](const Assignment& at) {
            return Cat("but it can reach only lanes ", at(first), " to ", at(first) + count - 1);
          });
}

Access AccessOn(Side side, const Instruction& instruction, const Routed& routed) {
  const Move& move = routed.move;
  const Effect writing = move.reduction ? Effect::kReduce : Effect::kWrite;
  return {
      .effect = side == Side::kSrc ? Effect::kRead : writing,
      .space = move.space(side),
      .index = move.index,
      .guard = move.touches(side),
      .bit = instruction.operand(side).in_memory() ? routed.end(side).local_bit : move.bit(side),
      .run_bits = move.run_bits,
      .thread = move.thread(side),
      .actor = {.proxy = instruction.proxy, .completion = instruction.completion}};
}

// A store of half a column leaves the other half undefined.
void AddSpoiling(const Operand& operand, Meaning& meaning) {
  Move move = meaning.moves.front();
  move.to_bit = FirstSpoiledBit(operand, move.to_bit);
  move.run_bits = operand.spoiled_bits;
  move.reads = move.defined = false;
  meaning.moves.push_back(std::move(move));

  Access access = meaning.accesses.back();
  access.bit = FirstSpoiledBit(operand, access.bit);
  access.run_bits = operand.spoiled_bits;
  meaning.accesses.push_back(std::move(access));
}

// The other CTA of a pair does the same in its own memories.
void AddPeer(int64_t cta, Meaning& meaning) {
  Move move = meaning.moves.front();
  move.from_bit = move.from_bit + cta * kCtaPitchBytes * kByteBits;
  move.to_bit = move.to_bit + cta * kTmemImageBytes * kByteBits;
  meaning.moves.push_back(std::move(move));

  for (const Side side : kSides) {
    Access access = meaning.accesses[static_cast<size_t>(side)];
    access.cta = cta;
    meaning.accesses.push_back(std::move(access));
  }
}

// Beyond its end, some shared memory reads as zero and drops writes.
void ClipToSharedMemory(const Architecture& architecture, Move& move) {
  const Expr limit = architecture.shared_bytes * kByteBits - move.run_bits + 1;
  if (move.from == Space::kShared) move.reads = move.reads && IsBelow(move.from_bit, limit);
  if (move.to == Space::kShared) move.guard = move.guard && IsBelow(move.to_bit, limit);
}

}  // namespace

Meaning MeaningOf(const LaneIssue& issue, const Routed& routed, const Target& target,
                  const LaneSource& source, Part& part) {
  const Instruction& instruction = *issue.instruction;
  Meaning meaning{.moves = {routed.move}, .evidence = instruction.evidence};
  RequireWholeWarps(issue, source.active, part);
  for (const Side side : kSides) {
    const AddressSource& addresses = OnSide(side, source.from, source.to);
    RequireAligned(issue, routed.move, side, addresses, part);
    RequireIdleLanesValid(issue, side, addresses, *target.architecture, part);
  }
  RequireUniform(issue, source.instruction, part);
  RequireOperandsOnTheirSteps(issue, source.operands, part);
  for (const Side side : kSides) {
    const Access& access = meaning.accesses.emplace_back(AccessOn(side, instruction, routed));
    if (access.space == Space::kTensorMemory)
      RequireReachable(instruction.operand(side), access, source.instruction, part);
  }
  if (instruction.to.spoiled_bits != 0) AddSpoiling(instruction.to, meaning);
  if (instruction.cta_parameter()) SpreadOverCluster(issue, target, source, meaning, part);
  for (int64_t cta = 1; cta < instruction.ctas; ++cta) AddPeer(cta, meaning);
  if (instruction.ctas > 1) {
    part.Require(Rule::kClusterRank, source.cluster, target.cluster_ctas % instruction.ctas == 0,
                 Cat(instruction.name, " needs a cluster with an even number of CTAs"),
                 Consequence::kLaunchFailure);
  }
  if (target.architecture->clips_shared) {
    for (Move& move : meaning.moves) ClipToSharedMemory(*target.architecture, move);
  }
  return meaning;
}

void RequireLanesApart(const LaneIssue& issue, const Routed& routed, Location location,
                       Part& part) {
  const Move& move = routed.move;
  if (move.to == Space::kRegisters || move.reduction) return;
  const Expr writer = issue.instruction->to.is_uniform ? move.reader : move.writer;
  const Expr byte = Expr::Index("byte", CeilDiv(move.run_bits, kByteBits));
  const std::vector<Expr> point = Concat(move.index, {byte});
  const Expr cta = CtaReached(issue, writer);
  const Expr address = move.to_bit / kByteBits + byte;
  const Distinct claim{.point = point,
                       .other = Twins(point),
                       .guard = move.guard,
                       .key = cta.constant() ? address : address * (cta.bounds().high + 1) + cta,
                       .owner = {writer}};
  const auto describe = [=](const Assignment& at) {
    return Cat("thread ", at(writer), " and thread ", at(claim.AtOther(writer)),
               " both write byte ", at(address), " of ", move.to, " memory",
               at(cta) == 0 ? "" : Cat(" in CTA ", at(cta)));
  };
  part.requirements.push_back(
      {.rule = Rule::kWriteRace,
       .location = location,
       .claim = claim,
       .describe = describe,
       .shown = {
           {"thread", writer}, {"other_thread", claim.AtOther(writer)}, {"address", address}}});
}

}  // namespace atomcheck
