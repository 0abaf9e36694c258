// What an instruction does is not written here. It is run on lanes whose bits are chosen so that
// the results tell where each bit went.
#include "src/import/header/ptx_values.h"

#include <algorithm>

namespace atomcheck {
namespace {

using Kind = BitSource::Kind;
constexpr BitSource kZero{Kind::kZero};
constexpr BitSource kOne{Kind::kOne};

bool IsKnown(const BitSource& bit) { return bit == kZero || bit == kOne; }

// An instruction's results when each unknown bit, of input i and at place b, is guess(i, b) >>
// lane.
class Trial {
 public:
  template <typename Guess>
  Trial(const ScalarInstruction& scalar, const std::vector<PtxValue>& inputs, Guess guess) {
    std::array<LaneValues, kMostScalarInputs> in{};
    for (size_t i = 0; i < inputs.size(); ++i) {
      for (int bit = 0; bit < BitsOf(scalar.inputs[i].type); ++bit) {
        const BitSource& source = inputs[i].bits[bit];
        const uint32_t by_lane = source == kZero ? 0 : source == kOne ? ~0U : guess(i, bit);
        for (int lane = 0; lane < kLanes; ++lane)
          in[i][lane] |= uint64_t{by_lane >> lane & 1} << bit;
      }
    }
    scalar.Run(in.data(), out_.data());
  }

  // Bit l is that of lane l.
  uint32_t ByLane(size_t output, int bit) const {
    uint32_t by_lane = 0;
    for (int lane = 0; lane < kLanes; ++lane) by_lane |= (out_[output][lane] >> bit & 1) << lane;
    return by_lane;
  }

  static constexpr int kLanes = 10;
  static constexpr uint32_t kAllLanes = (1 << kLanes) - 1;

 private:
  std::array<LaneValues, kMostScalarOutputs> out_{};
};

// `origin` says which bit was guessed in this way, where a result is no constant.
template <typename Guess, typename Origin>
std::vector<PtxValue> Try(const ScalarInstruction& scalar, const std::vector<PtxValue>& inputs,
                          Guess guess, Origin origin) {
  const Trial trial(scalar, inputs, guess);
  std::vector<PtxValue> outputs(scalar.outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    for (int bit = 0; bit < kWidestValueBits; ++bit) {
      const uint32_t by_lane = trial.ByLane(i, bit);
      outputs[i].bits[bit] = by_lane == 0                  ? kZero
                             : by_lane == Trial::kAllLanes ? kOne
                                                           : origin(by_lane, bit);
    }
  }
  return outputs;
}

// Where each bit of a result is a constant or a copy, each unknown bit spells out its own number.
std::vector<PtxValue> FollowWires(const ScalarInstruction& scalar,
                                  const std::vector<PtxValue>& inputs) {
  static_assert(kMostScalarInputs * kWidestValueBits < Trial::kAllLanes);
  return Try(
      scalar, inputs,
      [](size_t input, int bit) -> uint32_t { return 1 + input * kWidestValueBits + bit; },
      [&](uint32_t number, int) {
        return inputs.at((number - 1) / kWidestValueBits).bits[(number - 1) % kWidestValueBits];
      });
}

// Where each bit of the result comes from the same bit of up to three inputs, the lanes are the
// rows of a truth table.
std::vector<PtxValue> FollowLogic(const ScalarInstruction& scalar,
                                  const std::vector<PtxValue>& inputs) {
  static constexpr std::array<uint32_t, 3> kColumns = {0xF0, 0xCC, 0xAA};
  const auto column = [&](size_t input, int bit) {
    const BitSource& source = inputs[input].bits[bit];
    const bool is_one_of_a_kind = source.kind == Kind::kUnknown || source.kind == Kind::kUndefined;
    size_t first = is_one_of_a_kind ? input : 0;
    while (inputs[first].bits[bit] != source) ++first;
    return kColumns.at(first);
  };
  return Try(scalar, inputs, column, [&](uint32_t by_lane, int bit) {
    for (size_t i = 0; i < std::min(inputs.size(), kColumns.size()); ++i) {
      if (!IsKnown(inputs[i].bits[bit]) && column(i, bit) == by_lane) return inputs[i].bits[bit];
    }
    return BitSource{};
  });
}

bool IsLogic(ScalarKind kind) {
  using enum ScalarKind;
  return kind == kAnd || kind == kOr || kind == kXor || kind == kLogic3;
}

bool OnlyResizes(const ScalarInstruction& scalar) {
  return scalar.kind == ScalarKind::kConvert && scalar.is_plain_form &&
         !IsFloat(scalar.inputs[0].type) && !IsFloat(scalar.outputs[0].type);
}

// How many of the first inputs may be unknown. The others steer.
size_t DataInputs(const ScalarInstruction& scalar) {
  using enum ScalarKind;
  if (IsLogic(scalar.kind)) return 3;
  switch (scalar.kind) {
    case kMove:
      return scalar.inputs.size();
    case kSelect:
    case kPermute:
    case kFunnelShift:
    case kInsertBits:
      return 2;
    case kShiftLeft:
    case kShiftRight:
    case kExtractBits:
      return 1;
    default:
      return OnlyResizes(scalar) ? 1 : 0;
  }
}

bool IsSteeredByKnownBits(const ScalarInstruction& scalar, const std::vector<PtxValue>& inputs) {
  constexpr int kSelectorBits = 16;
  for (size_t i = DataInputs(scalar); i < inputs.size(); ++i) {
    const bool is_selector = scalar.kind == ScalarKind::kPermute;
    if (!inputs[i].AsNumber(is_selector ? kSelectorBits : BitsOf(scalar.inputs[i].type)))
      return false;
  }
  return true;
}

std::optional<TracedPointer> FollowPointer(const ScalarInstruction& scalar,
                                           const std::vector<PtxValue>& inputs) {
  const int bits = std::min(BitsOf(scalar.inputs[0].type), BitsOf(scalar.outputs[0].type));
  if (bits < kRegisterBits || scalar.outputs.size() != 1) return std::nullopt;
  if (scalar.kind == ScalarKind::kSelect) {
    const std::optional<uint64_t> choice = inputs[2].AsNumber(1);
    if (!choice || !scalar.is_plain_form) return std::nullopt;
    return inputs[*choice != 0 ? 0 : 1].pointer;
  }
  if (scalar.kind == ScalarKind::kAdd && inputs.size() == 2 && !IsFloat(scalar.inputs[0].type)) {
    const std::optional<uint64_t> bytes = inputs[1].AsNumber(bits);
    return bytes ? Advanced(inputs[0].pointer, *bytes) : std::nullopt;
  }
  const bool keeps_it = scalar.kind == ScalarKind::kMove || OnlyResizes(scalar);
  return keeps_it && inputs.size() == 1 ? inputs[0].pointer : std::nullopt;
}

}  // namespace

PtxValue PtxValue::Number(uint64_t number) {
  PtxValue value;
  for (int i = 0; i < kWidestValueBits; ++i) value.bits[i] = (number >> i & 1) != 0 ? kOne : kZero;
  return value;
}

std::optional<uint64_t> PtxValue::AsNumber(int width) const {
  uint64_t number = 0;
  for (int i = 0; i < width; ++i) {
    if (!IsKnown(bits[i])) return std::nullopt;
    number |= uint64_t{bits[i] == kOne} << i;
  }
  return number;
}

std::vector<PtxValue> FollowBits(const ScalarInstruction& scalar,
                                 const std::vector<PtxValue>& inputs) {
  if (const std::optional<TracedPointer> pointer = FollowPointer(scalar, inputs))
    return {{.pointer = pointer}};
  if (scalar.is_approximate || !IsSteeredByKnownBits(scalar, inputs))
    return std::vector<PtxValue>(scalar.outputs.size());
  return IsLogic(scalar.kind) ? FollowLogic(scalar, inputs) : FollowWires(scalar, inputs);
}

std::optional<TracedPointer> Advanced(std::optional<TracedPointer> pointer, uint64_t bytes) {
  constexpr uint64_t kFarthestBytes = 1 << 20;
  if (!pointer || bytes >= kFarthestBytes) return std::nullopt;
  pointer->offset_bytes += static_cast<int64_t>(bytes);
  return pointer;
}

PtxValue Extended(PtxValue value, int width, bool is_signed) {
  std::fill(value.bits.begin() + width, value.bits.end(),
            is_signed ? value.bits[width - 1] : kZero);
  return value;
}

}  // namespace atomcheck
