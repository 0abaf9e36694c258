#include "src/trial/observe.h"

#include <algorithm>
#include <numeric>

#include "sim/bits.h"
#include "src/base/random.h"

namespace atomcheck {
namespace {

using Kind = BitSource::Kind;
constexpr int kFreshRounds = 8;
// Between the lanes' operands, where a stray access would show.
constexpr int64_t kGapBytes = 32;

// Where each lane's operands lie. Registers are stood in for by global memory.
class Arena {
 public:
  Arena(const TracedOperation& operation, bool in_place)
      : in_place_(in_place),
        pitch_bytes_(
            RoundUp(std::max(operation.source_bytes, operation.destination_bytes), kGapBytes) +
            kGapBytes),
        slots_(2 * kWarpLanes) {
    const auto space_for = [](const Operand& operand) {
      return operand.space == Space::kShared ? Space::kShared : Space::kGlobal;
    };
    from = space_for(operation.trace.route.from);
    to = space_for(operation.trace.route.to);
    std::iota(slots_.begin(), slots_.end(), 0);
  }

  void Shuffle(Random& random) {
    for (int64_t i = 1; i < std::ssize(slots_); ++i)
      std::swap(slots_[i], slots_[random.Between(0, i)]);
  }

  int64_t SourceBit(int64_t lane, int64_t bit) const {
    return slots_[lane] * pitch_bytes_ * kByteBits + bit;
  }
  int64_t DestinationBit(int64_t lane, int64_t bit) const {
    return SourceBit(in_place_ ? lane : lane + kWarpLanes, bit);
  }

  Words Addresses() const {
    Words addresses;
    for (int64_t lane = 0; lane < kWarpLanes; ++lane)
      addresses.insert(addresses.end(),
                       {SourceBit(lane, 0) / kByteBits, DestinationBit(lane, 0) / kByteBits});
    return addresses;
  }

  Images Noise(Random& random) const {
    Images images;
    for (const Space space : {Space::kGlobal, Space::kShared}) {
      images[space].resize(std::ssize(slots_) * pitch_bytes_);
      for (char& byte : images[space]) byte = static_cast<char>(random.Next());
    }
    return images;
  }

  Space from, to;

 private:
  bool in_place_;
  int64_t pitch_bytes_;
  std::vector<int64_t> slots_;
};

class Observer {
 public:
  Observer(const TracedOperation& operation, bool in_place, const CallRunner& run)
      : in_place_(in_place), run_(run), arena_(operation, in_place) {
    Operand from = operation.trace.route.from;
    Operand to = operation.trace.route.to;
    from.lanes = to.lanes = kWarpLanes;
    from.bits = operation.source_bytes * kByteBits;
    to.bits = operation.destination_bytes * kByteBits;
    for (Operand* operand : {&from, &to})
      operand->align_bits = std::max(operand->align_bits, kByteBits);
    result_.route = BitRoute::Idle(kWarpLanes, from, to);
  }

  Observation Run() {
    Tag();
    for (int round = 0; round < kFreshRounds && result_.failure.empty(); ++round) Confirm();
    return std::move(result_);
  }

 private:
  std::optional<Images> Call(const Images& before) {
    DeviceState state = run_(arena_.from, arena_.to, arena_.Addresses(), before);
    if (state.error == 0) return std::move(state.images);
    result_.failure = Cat("it faults with CUDA error ", state.error);
    return std::nullopt;
  }

  // Numbers start at 1 and never have every bit set, which leaves those two patterns for constants.
  void Tag() {
    BitRoute& route = result_.route;
    const int64_t source_bits = kWarpLanes * route.from.bits;
    const int64_t result_bits = std::ssize(route.sources);
    const int rounds = BitLength(source_bits + result_bits + 1);
    std::vector<int64_t> numbers(result_bits);
    for (int round = 0; round < rounds; ++round) {
      Images images = arena_.Noise(random_);
      for (int64_t i = 0; i < result_bits; ++i)
        SetBit(images[arena_.to].data(),
               arena_.DestinationBit(i / route.to.bits, i % route.to.bits),
               ((1 + source_bits + i) >> round & 1) != 0);
      for (int64_t i = 0; i < source_bits; ++i)
        SetBit(images[arena_.from].data(),
               arena_.SourceBit(i / route.from.bits, i % route.from.bits),
               ((1 + i) >> round & 1) != 0);
      const std::optional<Images> after = Call(images);
      if (!after) return;
      for (int64_t i = 0; i < result_bits; ++i)
        numbers[i] |= int64_t{GetBit((*after)[arena_.to].data(),
                                     arena_.DestinationBit(i / route.to.bits, i % route.to.bits))}
                      << round;
    }
    for (int64_t i = 0; i < result_bits; ++i) {
      const int64_t source = numbers[i] - 1;
      const int64_t kept = source - source_bits;
      route.sources[i] = source < 0 ? BitSource{Kind::kZero}
                         : kept < 0
                             ? BitRoute::Source(source / route.from.bits, source % route.from.bits)
                         : kept < result_bits && !in_place_
                             ? BitRoute::Kept(kept / route.to.bits, kept % route.to.bits)
                             : BitSource{Kind::kOne};
    }
  }

  void Confirm() {
    const BitRoute& route = result_.route;
    arena_.Shuffle(random_);
    const Images before = arena_.Noise(random_);
    Images expected = before;
    for (int64_t i = 0; i < std::ssize(route.sources); ++i) {
      const BitSource& source = route.sources[i];
      const bool value =
          source.kind == Kind::kSource
              ? GetBit(before[arena_.from].data(), arena_.SourceBit(source.lane, source.bit))
          : source.kind == Kind::kKept
              ? GetBit(before[arena_.to].data(), arena_.DestinationBit(source.lane, source.bit))
              : source.kind == Kind::kOne;
      SetBit(expected[arena_.to].data(),
             arena_.DestinationBit(i / route.to.bits, i % route.to.bits), value);
    }
    const std::optional<Images> after = Call(before);
    if (after && ((*after)[Space::kGlobal] != expected[Space::kGlobal] ||
                  (*after)[Space::kShared] != expected[Space::kShared])) {
      result_.failure =
          "on fresh data it does not do what it did with tagged bits, so it is no plain copy: it "
          "computes, depends on its addresses, or reaches beyond its arguments";
    }
  }

  bool in_place_;
  const CallRunner& run_;
  Arena arena_;
  Random random_{1};
  Observation result_;
};

// An operation in which no lane sees another is one for a single thread.
void KeepFirstLaneIfAlone(BitRoute& route) {
  for (int64_t i = 0; i < std::ssize(route.sources); ++i) {
    BitSource expected = route.sources[i % route.to.bits];
    if (expected.kind == Kind::kSource || expected.kind == Kind::kKept)
      expected.lane = static_cast<int8_t>(i / route.to.bits);
    if (route.sources[i] != expected) return;
  }
  route.lanes = route.from.lanes = route.to.lanes = 1;
  route.sources.resize(route.to.bits);
}

}  // namespace

Observation Observe(const TracedOperation& operation, bool in_place, const CallRunner& run) {
  Observation observation = Observer(operation, in_place, run).Run();
  if (!operation.traits || operation.traits->threads.size() == 1)
    KeepFirstLaneIfAlone(observation.route);
  observation.route.DropIgnoredLanes();
  return observation;
}

}  // namespace atomcheck
