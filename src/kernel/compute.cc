// What stays within a warp's registers.
#include <algorithm>
#include <cmath>

#include "sim/arithmetic.h"
#include "src/kernel/actions.h"

namespace atomcheck {
namespace {

constexpr uint64_t kTicksBetweenReadings = 1 << 16;

using Inputs = std::array<LaneValues, kMostScalarInputs>;
using Outputs = std::array<LaneValues, kMostScalarOutputs>;

void AdvanceClock(Turn& turn) {
  LaneValues now;
  now.fill(turn.run.clock += kTicksBetweenReadings);
  for (const Reg reg : turn.operation.reads) {
    const std::optional<SpecialRegister>& special = turn.warp.registers.info(reg).special;
    if (special && special->is_clock) turn.warp.registers.Store(reg, kAllLanes, now);
  }
}

// Compilers copy and repack a running wgmma's registers, and ptxas makes one register of both.
void NoteUses(Turn& turn, const ScalarInstruction& scalar) {
  RegisterFile& registers = turn.warp.registers;
  const Operation& operation = turn.operation;
  const bool renames = scalar.kind == ScalarKind::kMove;
  RegisterUse use =
      renames ? registers.use(operation.reads[0]) : RegisterUse{turn.pc, turn.warp.order.now()};
  for (const Reg reg : renames ? std::span(operation.reads) : std::span<const Reg>()) {
    const RegisterUse& part = registers.use(reg);
    if (std::pair(part.held_until, part.written_at) > std::pair(use.held_until, use.written_at))
      use = part;
  }
  if (turn.warp.wgmmas_done_at < turn.warp.wgmmas_issued_at &&
      use.held_until <= turn.warp.wgmmas_done_at) {
    for (const Reg reg : operation.reads) CheckNotHeld(turn, reg, Effect::kRead);
    for (const Reg reg : operation.writes) CheckNotHeld(turn, reg, Effect::kWrite);
  }
  if (renames && use.held_until > turn.warp.wgmmas_done_at)
    turn.run.findings.Assume("a move of a running wgmma's register only renames it");
  if (!renames) NoteReadsOfAccumulators(turn);
  for (const Reg reg : operation.writes) registers.use(reg) = use;
}

// An approximate result that owes nothing to data may go on to be an index.
void NoteApproximation(Run& run, const ScalarInstruction& scalar) {
  run.has_approximated = run.has_approximated || scalar.is_approximate;
  if (run.has_approximated && scalar.kind == ScalarKind::kConvert &&
      IsFloat(scalar.inputs[0].type) && !IsFloat(scalar.outputs[0].type))
    run.findings.Assume(
        "an approximate instruction gives the nearest value, where that becomes an integer");
}

// The lanes whose inputs rest on a peek. Each gets the tags of its results in `tags`, by running
// the instruction again on what it would have been given had the peek been true.
LaneMask FollowPeeks(Turn& turn, const ScalarInstruction& scalar, const Inputs& inputs,
                     const Outputs& outputs,
                     std::array<std::array<Tag, kLanes>, kMostScalarOutputs>& tags) {
  RegisterFile& registers = turn.warp.registers;
  const std::vector<Reg>& reads = turn.operation.reads;
  std::array<uint32_t, kLanes> ids{};
  std::array<Lineage, kLanes> others{};
  Inputs if_true = inputs;
  LaneMask peeked = 0;
  for (size_t i = 0; i < reads.size(); ++i) {
    for (const int lane : LanesOf(registers.IsPlain(reads[i], turn.lanes) ? 0 : turn.lanes)) {
      const Tag* const bytes = registers.TagsOf(reads[i], lane);
      const Tag* const end = bytes + (registers.info(reads[i]).bits + 7) / kByteBits;
      const auto id = static_cast<uint32_t>(bytes->payload() >> kRegisterBits);
      if (std::ranges::contains(bytes, end, Tag::Kind::kPeek, &Tag::kind)) peeked |= OneLane(lane);
      if (bytes->kind() == Tag::Kind::kPeek && std::equal(bytes + 1, end, bytes) &&
          (ids[lane] == 0 || ids[lane] == id)) {
        ids[lane] = id;
        if_true[i][lane] = static_cast<uint32_t>(bytes->payload());
      } else {
        others[lane].Add(registers.LineageOf(reads[i], lane));
      }
    }
  }
  if (peeked == 0) return 0;
  Outputs results;
  scalar.Run(if_true.data(), results.data());
  for (size_t i = 0; i < turn.operation.writes.size(); ++i) {
    const int bits = registers.info(turn.operation.writes[i]).bits;
    for (const int lane : LanesOf(peeked)) {
      others[lane].Add({0, others[lane].greatest.is_plain() ? Tag{} : ScheduledBy(turn.pc)});
      const auto result =
          static_cast<uint32_t>(results[i][lane] & UINT64_MAX >> (64 - std::min(bits, 64)));
      tags[i][lane] = !others[lane].greatest.is_plain()      ? TagOf(others[lane])
                      : results[i][lane] == outputs[i][lane] ? Tag{}
                      : bits > kRegisterBits                 ? ScheduledBy(turn.pc)
                                                             : PeekTag(ids[lane], result);
    }
  }
  return peeked;
}

void Retag(Turn& turn, const ScalarInstruction& scalar, const Inputs& inputs,
           const Outputs& outputs) {
  RegisterFile& registers = turn.warp.registers;
  const Operation& operation = turn.operation;
  thread_local std::array<std::array<Tag, kLanes>, kMostScalarOutputs> peek_tags;
  thread_local std::array<ResultTags, kMostScalarOutputs> results;
  const LaneMask peeked =
      turn.run.peeks == 0 ? 0 : FollowPeeks(turn, scalar, inputs, outputs, peek_tags);
  const LaneMask lanes = turn.lanes & ~peeked;
  std::array<LaneTags, kMostScalarInputs> tags;
  std::array<int, kMostScalarOutputs> output_bytes{};
  for (size_t i = 0; i < operation.reads.size(); ++i) {
    const Reg reg = operation.reads[i];
    if (!registers.IsPlain(reg, turn.lanes))
      tags[i] = {registers.TagsOf(reg), registers.info(reg).pitch_bytes};
  }
  for (size_t i = 0; i < operation.writes.size(); ++i)
    output_bytes[i] = (std::min(registers.info(operation.writes[i]).bits, 64) + 7) / 8;
  if (lanes != 0)
    turn.run.tracker.Propagate(*operation.text, scalar, lanes, inputs.data(), tags.data(),
                               output_bytes.data(), results.data());
  for (size_t i = 0; i < operation.writes.size(); ++i) {
    const Reg reg = operation.writes[i];
    const int pitch_bytes = registers.info(reg).pitch_bytes;
    for (const int lane : LanesOf(lanes)) {
      Tag* const stored = registers.TagsToSet(reg) + ptrdiff_t{lane} * pitch_bytes;
      for (int byte = 0; byte < pitch_bytes; ++byte)
        stored[byte] = byte < output_bytes[i] ? results[i][lane][byte] : Tag{};
    }
    registers.NoteTags(reg, lanes);
    for (const int lane : LanesOf(peeked)) registers.Retag(reg, lane, peek_tags[i][lane]);
  }
}

uint64_t Cast(Turn& turn, const action::CastAddress& cast, int lane) {
  using enum action::CastAddress::Kind;
  const RegisterFile& registers = turn.warp.registers;
  const uint64_t address = registers.Value(turn.operation.reads[0], lane);
  const uint64_t window = address >> kWindowBits << kWindowBits;
  constexpr uint64_t kRankBits = uint64_t{0xFF} << kRankBit;
  const uint64_t rank = (address & kRankBits) >> kRankBit;
  switch (cast.kind) {
    case kToGeneric:
      // A function's own parameters lie in local memory.
      if (cast.window == Window::kParam && address >= kFirstLocalAddress)
        return address + BaseOf(Window::kLocal);
      if (cast.window == Window::kShared && rank == 0)
        return address + BaseOf(cast.window) + (turn.cta.rank << kRankBit);
      return address + BaseOf(cast.window);
    case kFromGeneric:
      return address - BaseOf(cast.window);
    case kIsWithin:
      if (cast.window == Window::kGlobal) return window == 0 || window >= BaseOf(Window::kParam);
      return window == BaseOf(cast.window) &&
             (cast.window != Window::kShared || std::cmp_equal(rank, turn.cta.rank));
    case kMapToCta: {
      const uint64_t wanted = turn.Steering(turn.operation.reads[1], lane, "a CTA's rank");
      return (address & ~kRankBits) | std::min<uint64_t>(wanted, 0xFF) << kRankBit;
    }
    case kRankOf:
      break;
  }
  return rank;
}

uint64_t Combine(const action::Vote& vote, uint64_t a, uint64_t b) {
  constexpr uint32_t kCanonicalNan = 0x7FFFFFFF;
  const auto is_nan = [](uint64_t bits) {
    return std::isnan(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  };
  if (vote.passes_nan && (is_nan(a) || is_nan(b))) return kCanonicalNan;
  return static_cast<uint32_t>(Reduce(vote.reduction, vote.format, kRegisterBits, a, b));
}

// The first result of a lane, and the second.
std::pair<uint64_t, uint64_t> ResultOf(const action::Vote& vote, const LaneValues& values,
                                       LaneMask group, int lane) {
  using enum action::Vote::Kind;
  LaneMask yes = 0, alike = 0;
  for (const int other : LanesOf(group)) {
    if ((values[other] != 0) != vote.negates) yes |= OneLane(other);
    if (values[other] == values[lane]) alike |= OneLane(other);
  }
  switch (vote.kind) {
    case kAll:
      return {yes == group, 0};
    case kAny:
      return {yes != 0, 0};
    case kUniform:
      return {yes == 0 || yes == group, 0};
    case kBallot:
      return {yes, 0};
    case kMatchAny:
      return {alike, 0};
    case kMatchAll:
      return {alike == group ? group : 0, alike == group};
    case kElect:
      return {FirstLane(group), lane == FirstLane(group)};
    case kActiveMask:
      return {group, 0};
    case kReduce:
      break;
  }
  const uint64_t kept_bits = vote.takes_magnitudes ? INT32_MAX : UINT32_MAX;
  uint64_t result = values[FirstLane(group)] & kept_bits;
  for (const int other : LanesOf(group & (group - 1)))
    result = Combine(vote, result, values[other] & kept_bits);
  return {result, 0};
}

}  // namespace

void NoteReadsOfAccumulators(const Turn& turn) {
  if (turn.warp.wgmmas_issued_at == 0) return;
  for (const Reg reg : turn.operation.reads) {
    RegisterUse& use = turn.warp.registers.use(reg);
    if (use.held_for != Effect::kReduce) continue;
    use.writer = turn.pc;
    use.written_at = turn.warp.order.now();
  }
}

void CheckNotHeld(Turn& turn, Reg reg, Effect effect) {
  const RegisterUse& use = turn.warp.registers.use(reg);
  if (use.held_until <= turn.warp.wgmmas_done_at ||
      (effect == Effect::kRead && use.held_for == Effect::kRead))
    return;
  const PtxRegister* const declared = turn.warp.registers.info(reg).declared;
  // One finding does for all that is done with the wgmma's registers.
  if (!declared || !turn.run.findings.IsNew(Rule::kDataRace, Severity::kError, use.holder)) return;
  turn.run.findings
      .Add(Rule::kDataRace, turn.pc, use.holder,
           Cat(declared->name, " is ", effect == Effect::kRead ? "read" : "written", " by ",
               turn.Who(turn.lanes), " while the wgmma at line ",
               turn.run.findings.LineOf(use.holder), " may still be ",
               use.held_for == Effect::kRead ? "reading" : "writing",
               " it: no wgmma.wait_group has completed that wgmma"))
      .missing = MissingOrder::kWgmmaWait;
}

LaneMask Execute(const action::Compute& compute, Turn& turn) {
  RegisterFile& registers = turn.warp.registers;
  const Operation& operation = turn.operation;
  if (compute.reads_clock) AdvanceClock(turn);
  Inputs inputs;
  Outputs outputs;
  bool is_plain = true;
  for (size_t i = 0; i < operation.reads.size(); ++i) {
    registers.Load(operation.reads[i], inputs[i]);
    is_plain = is_plain && registers.IsPlain(operation.reads[i], turn.lanes);
  }
  compute.scalar.Run(inputs.data(), outputs.data());
  NoteUses(turn, compute.scalar);
  if (is_plain) NoteApproximation(turn.run, compute.scalar);
  if (!is_plain) Retag(turn, compute.scalar, inputs, outputs);
  for (size_t i = 0; i < operation.writes.size(); ++i) {
    registers.Store(operation.writes[i], turn.lanes, outputs[i]);
    if (is_plain) registers.MakePlain(operation.writes[i], turn.lanes);
  }
  return turn.lanes;
}

LaneMask Execute(const action::Repack& /*repack*/, Turn& turn) {
  RegisterFile& registers = turn.warp.registers;
  const Data file{registers.bytes(), registers.tags()};
  const Operation& operation = turn.operation;
  const auto bytes_of = [&](Reg reg, size_t parts) {
    return std::min<size_t>(registers.info(reg).pitch_bytes, kChunkBytes / parts);
  };
  for (const int lane : LanesOf(turn.lanes)) {
    Scratch<kChunkBytes> whole{};
    for (size_t i = 0, parts = operation.reads.size(); i < parts; ++i) {
      const Reg reg = operation.reads[i];
      registers.TagsOf(reg);
      (whole.data() + i * (kChunkBytes / parts))
          .CopyFrom(file + registers.ByteOf(reg, lane), bytes_of(reg, parts));
    }
    for (size_t i = 0, parts = operation.writes.size(); i < parts; ++i) {
      const Reg reg = operation.writes[i];
      registers.Set(reg, lane, 0);
      registers.TagsOf(reg);
      (file + registers.ByteOf(reg, lane))
          .CopyFrom(whole.data() + i * (kChunkBytes / parts), bytes_of(reg, parts));
      registers.NoteTags(reg, OneLane(lane));
    }
  }
  return turn.lanes;
}

LaneMask Execute(const action::CastAddress& cast, Turn& turn) {
  RegisterFile& registers = turn.warp.registers;
  const Reg source = turn.operation.reads[0], result = turn.operation.writes[0];
  LaneValues values{};
  for (const int lane : LanesOf(turn.lanes)) values[lane] = Cast(turn, cast, lane);
  if (registers.IsPlain(source, turn.lanes)) {
    registers.MakePlain(result, turn.lanes);
  } else {
    for (const int lane : LanesOf(turn.lanes)) {
      Lineage lineage = registers.LineageOf(source, lane);
      lineage.Add({values[lane]});
      registers.Retag(result, lane, TagOf(lineage));
    }
  }
  registers.Store(result, turn.lanes, values);
  return turn.lanes;
}

LaneMask Execute(const action::Vote& vote, Turn& turn) {
  using enum action::Vote::Kind;
  RegisterFile& registers = turn.warp.registers;
  const Operation& operation = turn.operation;
  const bool has_input = vote.kind != kElect && vote.kind != kActiveMask;
  LaneValues values{};
  if (has_input) registers.Load(operation.reads[0], values);
  if (vote.kind == kElect) turn.run.findings.Assume("elect.sync picks the lowest lane of its mask");
  if (vote.kind == kActiveMask)
    turn.run.findings.Assume("at activemask, lanes that have taken the same way are together");
  for (LaneMask left = turn.lanes; left != 0;) {
    const LaneMask group = vote.kind == kActiveMask ? left : FirstMaskGroup(turn, left);
    Lineage inputs{MixHash(turn.pc, group)};
    for (const int lane : LanesOf(has_input ? group : 0))
      inputs.Add(registers.LineageOf(operation.reads[0], lane));
    std::pair<uint64_t, uint64_t> result;
    for (const int lane : LanesOf(group)) {
      if (lane == FirstLane(group) || vote.kind == kMatchAny || vote.kind == kElect)
        result = ResultOf(vote, values, group, lane);
      for (size_t i = 0; i < operation.writes.size(); ++i) {
        Lineage own = inputs;
        own.Add({i + (vote.kind == kMatchAny ? size_t{2} * lane : 0)});
        registers.Set(operation.writes[i], lane, i == 0 ? result.first : result.second, TagOf(own));
      }
    }
    left &= ~group;
  }
  return turn.lanes;
}

}  // namespace atomcheck
