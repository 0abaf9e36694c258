// shfl. Each lane has operands of its own, and so a route of its own.
#include <algorithm>

#include "src/kernel/actions.h"
#include "src/kernel/tables.h"

namespace atomcheck {
namespace {

constexpr uint64_t kLaneBits = kLanes - 1;
constexpr int kSegmentShift = 8;
constexpr int kShuffledBytes = kRegisterBits / kByteBits;

// The second result. A lane that keeps its own value may have asked for just that.
bool IsInRange(action::Shuffle::Mode mode, int lane, int b, int c) {
  using enum action::Shuffle::Mode;
  const int segment = c >> kSegmentShift & static_cast<int>(kLaneBits);
  const int limit = (lane & segment) | (c & static_cast<int>(kLaneBits) & ~segment);
  if (mode == kUp) return lane - b >= limit;
  return (mode == kDown        ? lane + b
          : mode == kButterfly ? lane ^ b
                               : (lane & segment) | (b & ~segment)) <= limit;
}

// Where data choose the lane, the result stands for a function of all that it could be.
std::optional<Tag> TagIfChosenByData(Turn& turn, const action::Shuffle& shuffle, int lane,
                                     LaneMask group) {
  RegisterFile& registers = turn.warp.registers;
  if (registers.IsPlain(shuffle.b, OneLane(lane)) && registers.IsPlain(shuffle.c, OneLane(lane)))
    return std::nullopt;
  Lineage mix = registers.LineageOf(shuffle.b, lane);
  mix.Add(registers.LineageOf(shuffle.c, lane));
  if (!mix.is_unknown && !mix.is_passed_on()) return std::nullopt;
  for (const int other : LanesOf(group)) mix.Add(registers.LineageOf(shuffle.source, other));
  mix.Add({MixHash(turn.pc, lane)});
  return TagOf(mix);
}

RouteParameters OperandsUsed(uint64_t b, uint64_t c) {
  return {b & kLaneBits, c & (kLaneBits << kSegmentShift | kLaneBits)};
}

}  // namespace

int SourceLane(RouteTables& routes, const action::Shuffle& shuffle, int lane, uint64_t b,
               uint64_t c) {
  const RouteTable& table = routes.Of(*shuffle.entry, OperandsUsed(b, c));
  const auto bit = static_cast<uint32_t>(lane * kRegisterBits);
  const auto piece =
      std::ranges::upper_bound(table.pieces, bit, {}, &RouteTable::Piece::to_bit) - 1;
  return static_cast<int>((piece->from_bit + bit - piece->to_bit) / kRegisterBits);
}

LaneMask Execute(const action::Shuffle& shuffle, Turn& turn) {
  CheckEntry(turn, *shuffle.entry);
  RegisterFile& registers = turn.warp.registers;
  const Data file{registers.bytes(), registers.tags()};
  const bool is_plain = registers.IsPlain(shuffle.source, turn.lanes);
  if (!is_plain) registers.TagsOf(shuffle.source);
  Scratch<size_t{kLanes} * kShuffledBytes> results{};
  std::array<std::array<uint64_t, kLanes>, 2> operands{};
  std::array<Tag, kLanes> choice_tags{};
  for (LaneMask left = turn.lanes; left != 0;) {
    const LaneMask group = FirstMaskGroup(turn, left);
    for (const int lane : LanesOf(group)) {
      const RouteParameters used =
          OperandsUsed(registers.Value(shuffle.b, lane), registers.Value(shuffle.c, lane));
      operands[0][lane] = used[0];
      operands[1][lane] = used[1];
      const int source = SourceLane(turn.run.tables.routes, shuffle, lane, used[0], used[1]);
      const Data result = results.data() + size_t{kShuffledBytes} * lane;
      if (const std::optional<Tag> tag = TagIfChosenByData(turn, shuffle, lane, group)) {
        result.Set(registers.Value(shuffle.source, source), choice_tags[lane] = *tag,
                   kShuffledBytes);
      } else if ((group & OneLane(source)) == 0) {
        result.Set(0, Birthplace{Birthplace::Kind::kOperation, turn.pc}.tag(), kShuffledBytes);
      } else if (is_plain) {
        result.Set(registers.Value(shuffle.source, source), {}, kShuffledBytes);
      } else {
        result.CopyFrom(file + registers.ByteOf(shuffle.source, source), kShuffledBytes);
      }
    }
    left &= ~group;
  }
  for (const int lane : LanesOf(turn.lanes)) {
    (file + registers.ByteOf(shuffle.result, lane))
        .CopyFrom(results.data() + size_t{kShuffledBytes} * lane, kShuffledBytes);
    if (shuffle.in_range)
      registers.Set(*shuffle.in_range, lane,
                    IsInRange(shuffle.mode, lane, static_cast<int>(operands[0][lane]),
                              static_cast<int>(operands[1][lane])),
                    choice_tags[lane]);
  }
  registers.NoteTags(shuffle.result, turn.lanes);
  if (turn.run.options.observer)
    turn.run.options.observer->OnLaneCopy(turn.executed(), {shuffle.entry, {}, {}, operands});
  if (turn.run.tells_landings)
    TellRegisterLandings(turn, {&shuffle.result, 1}, turn.lanes, kShuffledBytes);
  return turn.lanes;
}

}  // namespace atomcheck
