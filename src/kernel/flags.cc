// Atomics, and strong loads and stores. They do not race, but the schedule may decide what they
// give.
//
// A loop that polls is shown a location's writes one by one, from the first that it need not have
// seen, so it ends as early as it could. That speaks for every schedule if the values come in the
// same order in all of them, and if no other write can come before the loop has ended.
#include <algorithm>

#include "src/kernel/actions.h"

namespace atomcheck {
namespace {

constexpr size_t kMostFlagWrites = 1024;
constexpr std::array kStrongScopes = {SyncScope::kCta, SyncScope::kCluster, SyncScope::kGpu};

size_t IndexOf(SyncScope scope) { return static_cast<size_t>(scope) - 1; }

bool IsShareable(const Pointer& pointer) {
  return pointer.window == Window::kGlobal || pointer.window == Window::kShared;
}
bool KeepsFlags(const Run& run) { return run.code.loads_flags || run.lessons.schedule_steers; }
Tag SummaryTag(const Data& data, uint64_t count) {
  return TagOf(Lineage::Of(data.tags, static_cast<int>(count), data.Value(count)));
}
std::pair<uint32_t, uint32_t> ThreadOf(const Instant& instant) {
  return {instant.cluster, instant.slot + FirstLane(instant.lanes)};
}

// Polls that this write need not come after could have seen it.
void OvertakePolls(Run& run, Flag& flag, const Viewpoint& view) {
  std::erase_if(flag.polls, [&](const Instant& poll) {
    const bool is_overtaken = !view.Knows(poll);
    if (is_overtaken) run.hasty_polls.emplace(ThreadOf(poll), poll);
    return is_overtaken;
  });
}

// A write that is not listed leaves the lists of these bytes incomplete.
void DisturbFlags(Turn& turn, const Viewpoint& view, const Pointer& pointer, uint64_t count,
                  const Flag* spared) {
  const auto [flags, first] = FlagsAt(turn, pointer);
  for (auto flag = flags.lower_bound(first - std::min(first, sizeof(uint64_t)));
       flag != flags.end() && flag->first < first + count; ++flag) {
    if (&flag->second == spared || flag->first + flag->second.size_bytes <= first) continue;
    flag->second.is_orderly = false;
    OvertakePolls(turn.run, flag->second, view);
  }
}

// Null for what is not followed as one. `held` is what memory holds there.
Flag* FlagAt(Turn& turn, const Pointer& pointer, uint64_t count, const Data& held) {
  if (count > sizeof(uint64_t)) return nullptr;
  const auto [flags, key] = FlagsAt(turn, pointer);
  const auto [found, is_new] = flags.try_emplace(key);
  if (is_new)
    found->second = {.number = ++turn.run.flags_made,
                     .first_value = held.Value(count),
                     .first_tag = SummaryTag(held, count),
                     .size_bytes = count,
                     .is_orderly = !turn.meets_strong_write};
  return found->second.size_bytes == count ? &found->second : nullptr;
}

bool HasPolledAll(const Turn& turn, int lane, const Flag* flag) {
  const PollCursor& cursor = turn.warp.cursors[lane];
  return flag && flag->is_orderly && cursor.flag == flag->number &&
         cursor.writes == flag->writes.size();
}

void AcquireWrite(Turn& turn, int lane, const Flag::Write& write, const MemoryOrder& order) {
  const SyncScope scope = turn.run.detector.ScopeBetween(write.instant, turn.Now(OneLane(lane)));
  Clock released;
  released.JoinAcross(write.released[IndexOf(scope)], write.instant.cluster, turn.cluster.number);
  if (order.acquires) {
    turn.warp.order.Acquire(OneLane(lane), released);
  } else {
    turn.warp.order.AcquireRelaxed(OneLane(lane), released, scope);
  }
  turn.warp.lacks_tensor_fence = true;
}

// `continues` is for an atomic, which passes on what the write before it released.
void Publish(Turn& turn, int lane, Flag& flag, Flag::Write write, const MemoryOrder& order,
             bool continues) {
  WarpOrder& own = turn.warp.order;
  write.instant = turn.Now(OneLane(lane), Track::kExecuted);
  for (const SyncScope scope : kStrongScopes) {
    Clock& released = write.released[IndexOf(scope)];
    if (scope <= order.scope)
      released =
          order.releases ? own.Release(OneLane(lane)) : own.ReleaseRelaxed(OneLane(lane), scope);
    if (!continues || flag.writes.empty()) continue;
    const Flag::Write& before = flag.writes.back();
    const SyncScope needed =
        std::max(scope, turn.run.detector.ScopeBetween(before.instant, write.instant));
    released.JoinAcross(before.released[IndexOf(needed)], before.instant.cluster,
                        turn.cluster.number);
  }
  const Viewpoint view = own.ViewOf(lane);
  const auto may_change_values = [&](const Flag::Write& earlier) {
    return (!write.addend || earlier.addend != write.addend) && !view.Knows(earlier.instant);
  };
  const bool is_full = flag.writes.size() >= (turn.run.code.loads_flags ? kMostFlagWrites : 1);
  if (is_full ||
      (!HasPolledAll(turn, lane, &flag) && std::ranges::any_of(flag.writes, may_change_values)))
    flag.is_orderly = false;
  if (!flag.is_orderly) flag.writes.clear();
  flag.writes.push_back(std::move(write));
  OvertakePolls(turn.run, flag, view);
}

void DoubtLoad(Run& run, Pc load) {
  run.findings.Doubt(load,
                     "what this load gives depends on the schedule, since nothing orders it with a "
                     "write to the same place");
}

// False if it has seen every write already.
bool Poll(Turn& turn, int lane, Flag& flag, const MemoryOrder& order, const Data& data) {
  Warp& warp = turn.warp;
  PollCursor& cursor = warp.cursors[lane];
  const Instant now = turn.Now(OneLane(lane), Track::kExecuted);
  const bool turns_again = cursor.pc == turn.pc && cursor.flag == flag.number &&
                           cursor.writes <= flag.writes.size() && (warp.busy & OneLane(lane)) == 0;
  const Time last_time = cursor.time;
  const auto has_ended_loop = [&](const Instant& poll) {
    return !turns_again || poll.time != last_time;
  };
  const auto [first, end] = turn.run.hasty_polls.equal_range(ThreadOf(now));
  for (auto hasty = first; hasty != end; ++hasty) {
    if (has_ended_loop(hasty->second)) DoubtPoll(turn.run, hasty->second.place);
  }
  turn.run.hasty_polls.erase(first, end);
  if (turns_again && cursor.writes == flag.writes.size()) return false;
  const Viewpoint view = warp.order.ViewOf(lane);
  const auto is_known = [&](const Flag::Write& write) {
    return view.Unseen(write.instant, Track::kThreads) == 0;
  };
  const size_t seen_before =
      cursor.flag == flag.number ? std::min(cursor.writes, flag.writes.size()) : 0;
  cursor = {turn.pc, flag.number,
            turns_again
                ? cursor.writes + 1
                : std::max<size_t>(seen_before, std::ranges::count_if(flag.writes, is_known)),
            now.time};
  if (cursor.writes > 0) AcquireWrite(turn, lane, flag.writes[cursor.writes - 1], order);
  if (cursor.writes < flag.writes.size()) {
    turn.run.hasty_polls.emplace(ThreadOf(now), now);
    const Flag::Write* const shown = cursor.writes == 0 ? nullptr : &flag.writes[cursor.writes - 1];
    data.Set(shown ? shown->value : flag.first_value, shown ? shown->tag : flag.first_tag,
             static_cast<int>(flag.size_bytes));
  }
  // A new loop makes do with the end of the last, and a new turn takes the place of the last.
  const auto own = [&](const Instant& poll) { return ThreadOf(poll) == ThreadOf(now); };
  if (turns_again) {
    std::erase_if(flag.polls,
                  [&](const Instant& poll) { return own(poll) && !has_ended_loop(poll); });
  } else if (std::ranges::count_if(flag.polls, own) > 1) {
    flag.polls.erase(std::ranges::find_if(flag.polls, own));
  }
  flag.polls.push_back(now);
  return true;
}

// A polling loop that has not ended on a value never will, so it waits for another.
bool ReadsSameAgain(Turn& turn, int lane, uint64_t value) {
  PollCursor& cursor = turn.warp.cursors[lane];
  const bool turns_again = cursor.pc == turn.pc && (turn.warp.busy & OneLane(lane)) == 0;
  const bool is_same = turns_again && cursor.value == value;
  cursor = {.pc = turn.pc, .value = value};
  return is_same;
}

struct Combination {
  Reduction reduction;
  NumberFormat format = NumberFormat::kUnsigned;
  bool operator==(const Combination&) const = default;
};

std::optional<Combination> CombinationOf(const Operation& operation) {
  if (const auto* const atomic = operation.As<action::Atomic>();
      atomic && atomic->kind == action::Atomic::Kind::kReduce) {
    const bool ignores_sign =
        atomic->reduction == Reduction::kAdd && atomic->format == NumberFormat::kSigned;
    return Combination{atomic->reduction, ignores_sign ? NumberFormat::kUnsigned : atomic->format};
  }
  if (const auto* const copy = operation.As<action::LaneCopy>();
      copy && copy->entries[0]->reduction)
    return Combination{*copy->entries[0]->reduction, copy->entries[0]->format};
  if (const auto* const copy = operation.As<action::EngineCopy>(); copy && copy->reduction)
    return Combination{*copy->reduction};
  return std::nullopt;
}

// Changes one register's worth of memory.
void Apply(Turn& turn, const action::Atomic& atomic, const Accessor& accessor,
           const Pointer& pointer, Reg operand_reg, int lane) {
  RegisterFile& registers = turn.warp.registers;
  registers.TagsOf(operand_reg);
  const Data operand =
      Data{registers.bytes(), registers.tags()} + registers.ByteOf(operand_reg, lane);
  const int count = static_cast<int>(atomic.register_bytes);
  if (atomic.kind == action::Atomic::Kind::kReduce) {
    const bool flushes = atomic.format == NumberFormat::kF32 && pointer.window == Window::kGlobal;
    return ReduceMemory(turn, accessor, pointer, count, operand, atomic.reduction,
                        flushes ? NumberFormat::kF32Ftz : atomic.format, atomic.element_bytes);
  }
  const Data memory = UpdateMemory(turn, accessor, pointer, count);
  if (pointer.window == Window::kGlobal) CheckWritten(turn, accessor, pointer, count, operand.tags);
  Lineage choice;
  bool swaps = true;
  if (atomic.kind == action::Atomic::Kind::kCompareAndSwap) {
    choice = Lineage::Of(memory.tags, count, memory.Value(count));
    choice.Add(registers.LineageOf(atomic.compared, lane));
    swaps = std::memcmp(memory.bytes, registers.BytesOf(atomic.compared, lane), count) == 0;
  }
  if (swaps) memory.CopyFrom(operand, count);
  if (choice.is_unknown || choice.is_passed_on()) {
    choice.Add(registers.LineageOf(operand_reg, lane));
    Spread(TagOf(choice), memory.tags, count);
  }
  if (turn.is_contended) Spread(ScheduledBy(turn.pc), memory.tags, count);
}

void RunAtomic(Turn& turn, const action::Atomic& atomic, int lane) {
  RegisterFile& registers = turn.warp.registers;
  const Pointer pointer = Resolve(turn, atomic.address, lane);
  const uint64_t count = atomic.operands.size() * atomic.register_bytes;
  if (!IsShareable(pointer))
    turn.Misuse(OneLane(lane), "gives an atomic an address that is neither global nor shared");
  RequireAligned(turn, pointer, static_cast<int64_t>(count), lane);
  const Accessor accessor =
      AccessorOf(turn, lane, {Effect::kReduce, Channel::kGeneric, atomic.order.scope});
  const Data memory = UpdateMemory(turn, accessor, pointer, count);
  Scratch<kChunkBytes> old;
  old.data().CopyFrom(memory, count);
  const bool adds =
      atomic.kind == action::Atomic::Kind::kReduce && atomic.reduction == Reduction::kAdd;
  const std::optional<uint64_t> addend =
      adds ? std::optional(registers.Value(atomic.operands[0], lane)) : std::nullopt;
  for (size_t i = 0; i < atomic.operands.size(); ++i)
    Apply(turn, atomic, accessor, pointer + i * atomic.register_bytes, atomic.operands[i], lane);
  for (size_t i = 0; i < turn.operation.writes.size(); ++i) {
    const Data result = old.data() + i * atomic.register_bytes;
    Lineage lineage = Lineage::Of(result.tags, static_cast<int>(atomic.register_bytes), 0);
    lineage.Add({0, ScheduledBy(turn.pc)});
    registers.Set(turn.operation.writes[i], lane, result.Value(atomic.register_bytes),
                  TagOf(lineage));
  }
  if (!KeepsFlags(turn.run)) return;
  Flag* const flag =
      atomic.format < NumberFormat::kF16 ? FlagAt(turn, pointer, count, old.data()) : nullptr;
  DisturbFlags(turn, accessor.view, pointer, count, flag);
  if (!flag) return;
  // Which write it follows is the schedule's choice, so it acquires only once that choice is
  // doubted.
  const bool acquires =
      !turn.operation.writes.empty() && turn.run.lessons.schedule_steers && !flag->writes.empty();
  if (acquires) AcquireWrite(turn, lane, flag->writes.back(), atomic.order);
  Publish(turn, lane, *flag,
          {.value = memory.Value(count), .tag = SummaryTag(memory, count), .addend = addend},
          atomic.order, true);
}

}  // namespace

void DoubtPoll(Run& run, Pc poll) {
  run.findings.Doubt(
      poll,
      "which write ends this loop depends on the schedule, so only one schedule has been checked");
}

void NoteUnorderedStrong(Turn& turn, const Clash& clash) {
  const Pc place = clash.earlier.instant.place;
  if (!clash.earlier.manner.writes()) {
    if (!turn.run.flow.LoopOf(place)) DoubtLoad(turn.run, place);
    return;
  }
  const std::optional<Combination> earlier = CombinationOf(turn.run.code.operations[place]);
  const bool wraps =
      earlier && (earlier->reduction == Reduction::kInc || earlier->reduction == Reduction::kDec);
  const bool commutes =
      earlier && earlier == CombinationOf(turn.operation) && (!wraps || place == turn.pc);
  turn.meets_strong_write = true;
  turn.is_contended = turn.is_contended || !commutes;
}

LaneMask Execute(const action::Atomic& atomic, Turn& turn) {
  for (const int lane : LanesOf(turn.lanes)) RunAtomic(turn, atomic, lane);
  turn.cluster.scheduled_reads += turn.run.lessons.schedule_steers ? 1 : 0;
  return turn.lanes;
}

bool ObserveFlag(Turn& turn, int lane, const Pointer& pointer, uint64_t count,
                 const MemoryOrder& order, const Data& data) {
  if (!IsShareable(pointer)) return true;
  Warp& warp = turn.warp;
  Flag* const flag = FlagAt(turn, pointer, count, data);
  const PollingLoop* const loop = turn.run.flow.LoopOf(turn.pc);
  warp.waits_for_flag &= ~OneLane(lane);
  const bool is_in_order = loop && flag && flag->is_orderly;
  if (is_in_order ? !Poll(turn, lane, *flag, order, data)
                  : loop && flag && ReadsSameAgain(turn, lane, data.Value(count))) {
    if (pointer.window == Window::kGlobal) warp.waits_for_flag |= OneLane(lane);
    return false;
  }
  if (is_in_order) {
    for (const Reg reg : loop->counters) {
      if (!std::ranges::contains(turn.operation.writes, reg))
        warp.registers.Retag(reg, lane, ScheduledBy(turn.pc));
    }
    return true;
  }
  ++turn.cluster.scheduled_reads;
  const bool is_scheduled = loop || (turn.meets_strong_write && !HasPolledAll(turn, lane, flag));
  if (is_scheduled) {
    DoubtLoad(turn.run, turn.pc);
    for (uint64_t i = 0; i < count; ++i)
      data.tags[i] = TagOf({0,
                            std::max(data.tags[i], ScheduledBy(turn.pc),
                                     [](Tag a, Tag b) { return a.kind() < b.kind(); }),
                            data.tags[i].is_unknown()});
  }
  if (flag && !flag->writes.empty() && (!is_scheduled || turn.run.lessons.schedule_steers))
    AcquireWrite(turn, lane, flag->writes.back(), order);
  return true;
}

void StoreFlag(Turn& turn, const Accessor& accessor, const Pointer& pointer, uint64_t count,
               const MemoryOrder& order, const Data& data) {
  if (!IsShareable(pointer)) return WriteMemory(turn, accessor, pointer, count, data);
  const int lane = FirstLane(accessor.instant.lanes);
  Scratch<sizeof(uint64_t)> old;
  old.data().CopyFrom(MemoryAt(turn, accessor, pointer, std::min(count, sizeof(uint64_t))),
                      std::min(count, sizeof(uint64_t)));
  WriteMemory(turn, accessor, pointer, count, data);
  Flag* const flag = KeepsFlags(turn.run) ? FlagAt(turn, pointer, count, old.data()) : nullptr;
  if (turn.is_contended && !HasPolledAll(turn, lane, flag)) {
    for (uint64_t i = 0; i < count; ++i)
      *MemoryAt(turn, accessor, pointer + i, 1).tags = ScheduledBy(turn.pc);
  }
  DisturbFlags(turn, accessor.view, pointer, count, flag);
  if (flag)
    Publish(turn, lane, *flag, {.value = data.Value(count), .tag = SummaryTag(data, count)}, order,
            false);
}

}  // namespace atomcheck
