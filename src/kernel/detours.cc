// Branches that could go either way, but whose ways differ only in what they leave in registers.
//
// After a branch on unknown data, all that either way writes stands for a function of the inputs.
// After a branch on a peek, the way that waits is taken, and compared with the one that does not.
#include <algorithm>
#include <ranges>

#include "src/kernel/actions.h"

namespace atomcheck {
namespace {

constexpr int kLongestShortcut = 256;

bool IsOpaque(const Turn& turn, const Lineage& lineage) {
  return lineage.is_passed_on() || (lineage.is_unknown && !turn.run.options.computes);
}

void StartOpaque(Turn& turn, Reg condition, const BranchRegion& region, LaneMask lanes) {
  RegisterFile& registers = turn.warp.registers;
  Detour detour{lanes, &region, std::nullopt, std::vector<Detour::Outcome>(region.writes.size())};
  for (const int lane : LanesOf(lanes)) {
    Lineage inputs = registers.LineageOf(condition, lane);
    inputs.Add({turn.pc});
    for (const Reg reg : region.inputs) inputs.Add(registers.LineageOf(reg, lane));
    for (size_t i = 0; i < region.writes.size(); ++i) {
      Lineage result = inputs;
      result.Add({i});
      if (std::ranges::binary_search(region.kept, region.writes[i]))
        result.Add(registers.LineageOf(region.writes[i], lane));
      detour.outcomes[i].tags[lane] = TagOf(result);
    }
  }
  for (const Reg reg : region.inputs) CheckNotHeld(turn, reg, Effect::kRead);
  for (const Reg reg : region.writes) CheckNotHeld(turn, reg, Effect::kWrite);
  if (region.has_loop)
    turn.run.findings.Assume(Cat("the loop after line ", turn.run.findings.LineOf(turn.pc),
                                 ", which only computes, always ends"));
  turn.warp.detours.push_back(std::move(detour));
}

// Follows one lane to the join, as it would go had the peek been true. False unless it only
// computes.
bool TakeShortcut(Turn& turn, int lane, Pc pc, Pc join) {
  for (int step = 0; step < kLongestShortcut && pc != join; ++step) {
    const Operation& operation = turn.run.code.operations[pc];
    const auto* const jump = operation.As<action::Jump>();
    const auto* const compute = operation.As<action::Compute>();
    if (operation.guard || (!compute && (!jump || !operation.reads.empty()))) return false;
    Turn there{turn.run, turn.cluster, turn.cta, turn.warp, operation, pc, OneLane(lane)};
    if (compute) Execute(*compute, there);
    pc = jump ? jump->targets[0] : pc + 1;
  }
  return pc == join;
}

// What a register holds, as far as two ways can be compared by it.
Tag SummaryOf(RegisterFile& registers, Reg reg, int lane) {
  return TagOf(registers.LineageOf(reg, lane));
}

bool StartPeeked(Turn& turn, const BranchRegion& region, const Peek& peek, LaneMask lanes) {
  RegisterFile& registers = turn.warp.registers;
  Detour detour{lanes, &region, peek, std::vector<Detour::Outcome>(region.writes.size())};
  const Data file{registers.bytes(), registers.tags()};
  std::vector<Scratch<kChunkBytes>> saved(region.writes.size());
  for (const int lane : LanesOf(lanes)) {
    const bool falls_through =
        (registers.Value(*turn.operation.guard, lane) != 0) != turn.operation.is_guard_negated;
    const Pc start = falls_through ? turn.pc + 1 : turn.operation.As<action::Jump>()->targets[0];
    for (size_t i = 0; i < saved.size(); ++i) {
      const Reg reg = region.writes[i];
      registers.TagsOf(reg);
      saved[i].data().CopyFrom(file + registers.ByteOf(reg, lane), registers.info(reg).pitch_bytes);
    }
    if (!TakeShortcut(turn, lane, start, region.join)) return false;
    for (size_t i = 0; i < saved.size(); ++i) {
      const Reg reg = region.writes[i];
      detour.outcomes[i].values[lane] = registers.Value(reg, lane);
      detour.outcomes[i].tags[lane] = SummaryOf(registers, reg, lane);
      (file + registers.ByteOf(reg, lane))
          .CopyFrom(saved[i].data(), registers.info(reg).pitch_bytes);
      registers.NoteTags(reg, OneLane(lane));
    }
  }
  turn.warp.detours.push_back(std::move(detour));
  return true;
}

// What is unwritten on a way that was not taken may then be written under the schedule that takes
// it.
bool IsOneScheduleOfMany(const Run& run) {
  return std::ranges::contains(run.findings.outcome.doubts, std::optional<Rule>(),
                               &KernelDoubt::rule);
}

void End(Turn& turn, const Detour& detour, int lane) {
  RegisterFile& registers = turn.warp.registers;
  for (size_t i = 0; i < detour.outcomes.size(); ++i) {
    const Reg reg = detour.region->writes[i];
    Tag other = detour.outcomes[i].tags[lane];
    if (other.kind() == Tag::Kind::kUnwritten && IsOneScheduleOfMany(turn.run))
      other = ScheduledBy(turn.pc);
    if (!detour.peek) {
      registers.Retag(reg, lane, other);
    } else if (other != SummaryOf(registers, reg, lane) || other.kind() == Tag::Kind::kScheduled ||
               (other.is_plain() &&
                detour.outcomes[i].values[lane] != registers.Value(reg, lane))) {
      registers.Retag(reg, lane,
                      other.kind() == Tag::Kind::kUnwritten ? other : ScheduledBy(detour.peek->pc));
    }
  }
}

}  // namespace

Tag PeekTag(uint32_t id, uint32_t value_if_true) {
  return {Tag::Kind::kPeek, false, uint64_t{id} << kRegisterBits | value_if_true};
}

LaneMask StartDetours(Turn& turn, Reg reg) {
  Warp& warp = turn.warp;
  const BranchRegion* const region = turn.run.flow.RegionOf(turn.pc);
  if (!region) return 0;
  LaneMask covered = 0, in_peek = 0, opaque = 0;
  for (const Detour& detour : warp.detours)
    (detour.peek ? in_peek : covered) |= detour.lanes & turn.lanes;
  for (const int lane : LanesOf(turn.lanes & ~covered)) {
    if (IsOpaque(turn, warp.registers.LineageOf(reg, lane))) opaque |= OneLane(lane);
  }
  if (!region->has_waits) {
    if (opaque != 0) StartOpaque(turn, reg, *region, opaque);
    return covered | opaque;
  }
  for (const Peek& peek : warp.peeks) {
    LaneMask lanes = 0;
    for (const int lane : LanesOf(opaque & peek.lanes & ~in_peek)) {
      const Tag tag = *warp.registers.TagsOf(reg, lane);
      if (tag.kind() == Tag::Kind::kPeek && tag.payload() >> kRegisterBits == peek.id)
        lanes |= OneLane(lane);
    }
    if (lanes != 0 && StartPeeked(turn, *region, peek, lanes)) covered |= lanes;
  }
  return covered;
}

void EndDetours(Turn& turn) {
  // The innermost first, so that an outer one has the last word.
  for (Detour& detour : turn.warp.detours | std::views::reverse) {
    if (detour.region->join != turn.pc) continue;
    for (const int lane : LanesOf(detour.lanes & turn.lanes)) End(turn, detour, lane);
    detour.lanes &= ~turn.lanes;
  }
  std::erase_if(turn.warp.detours, [](const Detour& detour) { return detour.lanes == 0; });
}

}  // namespace atomcheck
