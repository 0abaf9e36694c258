#include "src/origin/scalar_tags.h"

#include <algorithm>
#include <bit>

namespace atomcheck {
namespace {

constexpr std::array<Tag, 8> kPlainWord{};
constexpr size_t kMostKeptRoutes = 256;

struct TaggedByte {
  Tag tag;
  uint8_t value = 0;

  bool is_zero() const { return tag.is_plain() && value == 0; }
  // Whether it was worked out from given data alone, as a mask may be.
  bool is_given_result() const { return tag.kind() == Tag::Kind::kDerived && !tag.is_unknown(); }
  Lineage lineage() const { return Lineage::Of(&tag, 1, value); }
};

// One instruction in one lane at a time.
class ScalarLane {
 public:
  ScalarLane(Quantities& quantities, ScalarTagRule& rule, const ScalarInstruction& instruction)
      : quantities_(quantities),
        rule_(rule),
        instruction_(instruction),
        count_(instruction.inputs.size()) {
    for (size_t i = 0; i < count_; ++i) bytes_[i] = BytesOf(instruction.inputs[i]);
    for (const ScalarOperand& output : instruction.outputs) result_bytes_ += BytesOf(output);
  }

  void Load(int lane, const LaneValues* values, const LaneTags* tags) {
    for (size_t i = 0; i < count_; ++i) {
      tags_[i] = tags[i].tags == nullptr ? kPlainWord.data()
                                         : tags[i].tags + ptrdiff_t{lane} * tags[i].lane_pitch;
      values_[i] = values[i][lane] & (~uint64_t{0} >> (64 - 8 * bytes_[i]));
    }
  }

  // The routes of all these lanes, if they only copy bytes or clear them, and all alike.
  const ByteRoutes* SharedCopies(uint32_t lanes, const LaneValues* values, const LaneTags* tags) {
    if (rule_.method != ScalarTagRule::Method::kRoute) return nullptr;
    std::array<uint64_t, kMostScalarInputs> controls{};
    for (size_t i = 0; i < count_; ++i) {
      if ((rule_.data_inputs >> i & 1) != 0) continue;
      const uint64_t first = values[i][std::countr_zero(lanes)];
      if (tags[i].tags != nullptr ||
          !std::ranges::all_of(values[i], [&](uint64_t value) { return value == first; }))
        return nullptr;
      controls[i] = first & (~uint64_t{0} >> (64 - 8 * bytes_[i]));
    }
    const ByteRoutes& routes = RoutesFor(rule_.data_inputs, controls);
    const auto only_copies = [](const ByteRoute& route) {
      return route.kind <= ByteRoute::Kind::kCopy;
    };
    return std::ranges::all_of(routes, only_copies) ? &routes : nullptr;
  }

  // The outputs' bytes, one after another.
  const Tag* Results() {
    switch (rule_.method) {
      case ScalarTagRule::Method::kRoute:
        if (!Route(rule_.data_inputs)) Mix();
        break;
      case ScalarTagRule::Method::kSelect:
        Select();
        break;
      case ScalarTagRule::Method::kLogic:
        for (int byte = 0; byte < result_bytes_; ++byte) results_[byte] = Logic(byte);
        break;
      case ScalarTagRule::Method::kArithmetic:
        if (rule_.carries_only_up && Pack()) break;
        for (int part = 0; part < rule_.parts; ++part) Compute(part);
        if (rule_.carries_only_up && results_[0].kind() == Tag::Kind::kUnwritten) KeepLowBytes();
        break;
      case ScalarTagRule::Method::kMix:
        Mix();
        break;
    }
    return results_.data();
  }

 private:
  TaggedByte ByteOf(size_t input, int byte) const {
    return {tags_[input][byte], static_cast<uint8_t>(values_[input] >> 8 * byte)};
  }
  bool IsPlain(size_t input) const {
    return std::all_of(tags_[input], tags_[input] + bytes_[input], std::mem_fn(&Tag::is_plain));
  }

  // `variant` tells apart what one instruction makes of the same inputs.
  Tag Derive(uint64_t variant, std::span<Lineage> inputs, bool is_commutative) {
    if (std::ranges::all_of(inputs, [](const Lineage& input) { return input.greatest.is_plain(); }))
      return {};
    if (is_commutative && inputs[1].hash < inputs[0].hash) std::swap(inputs[0], inputs[1]);
    inputs[0].hash = MixHash(inputs[0].hash, variant);
    return quantities_.DerivedTag(rule_.operation, inputs);
  }

  // The bytes of an input that a part of the result is made of, as the first and how many.
  std::pair<int, int> PartOfInput(size_t input, int part) const {
    if (rule_.parts == 1) return {0, bytes_[input]};
    if (!rule_.splits_inputs) return {0, input + part == 1 ? bytes_[input] : 0};
    return {bytes_[input] * part / 2, CeilDiv(bytes_[input], 2)};
  }

  void Mix() {
    int next = 0;
    for (size_t output = 0; output < instruction_.outputs.size(); ++output) {
      const int part_bytes = BytesOf(instruction_.outputs[output]) / rule_.parts;
      for (int part = 0; part < rule_.parts; ++part, next += part_bytes) {
        std::array<Lineage, kMostScalarInputs> inputs;
        for (size_t i = 0; i < count_; ++i) {
          const auto [first, bytes] = PartOfInput(i, part);
          if (bytes > 0) inputs[i] = Lineage::Of(tags_[i] + first, bytes, values_[i] >> 8 * first);
          if (bytes_[i] == 1) inputs[i].hash += part;
        }
        Spread(Derive(output, {inputs.data(), count_}, instruction_.is_commutative),
               &results_[next], part_bytes);
      }
    }
  }

  const ByteRoutes& RoutesFor(uint32_t data_inputs,
                              const std::array<uint64_t, kMostScalarInputs>& controls) {
    if (routes_ != nullptr && controls == controls_) return *routes_;
    if (rule_.routes.size() > kMostKeptRoutes) rule_.routes.clear();
    const auto [known, is_new] = rule_.routes.try_emplace(controls);
    if (is_new) known->second = FindRoutes(instruction_, data_inputs, controls);
    controls_ = controls;
    routes_ = &known->second;
    return *routes_;
  }

  // An input in `zeroed` counts as zero. False if data steers.
  bool Route(uint32_t data_inputs, uint32_t zeroed = 0) {
    std::array<TaggedByte, kMostRoutedBytes> sources;
    std::array<uint64_t, kMostScalarInputs> controls{};
    int next = 0;
    for (size_t i = 0; i < count_; ++i) {
      if ((data_inputs >> i & 1) != 0) {
        for (int byte = 0; byte < bytes_[i]; ++byte) sources[next++] = ByteOf(i, byte);
      } else if ((zeroed >> i & 1) == 0) {
        if (!IsPlain(i)) return false;
        controls[i] = values_[i];
      }
    }
    const ByteRoutes& routes = RoutesFor(data_inputs, controls);
    for (int byte = 0; byte < result_bytes_; ++byte) results_[byte] = Routed(routes[byte], sources);
    return true;
  }

  Tag Routed(const ByteRoute& route, const std::array<TaggedByte, kMostRoutedBytes>& sources) {
    if (route.kind == ByteRoute::Kind::kZero) return {};
    if (route.kind == ByteRoute::Kind::kCopy) return sources[route.source].tag;
    if (route.kind == ByteRoute::Kind::kSign) return SignFill(sources[route.source].tag);
    Lineage all;
    for (uint32_t rest = route.sources; rest != 0; rest &= rest - 1)
      all.Add(sources[std::countr_zero(rest)].lineage());
    return Derive(route.pattern, {&all, 1}, false);
  }

  void Select() {
    const TaggedByte condition = ByteOf(2, 0);
    const bool is_known =
        !condition.tag.is_unknown() && condition.tag.kind() <= Tag::Kind::kDerived;
    const size_t chosen =
        (condition.value != 0) != instruction_.inputs[2].operand.is_negated ? 0 : 1;
    for (int byte = 0; byte < result_bytes_; ++byte) {
      const TaggedByte first = ByteOf(0, byte), second = ByteOf(1, byte);
      const Tag tag = tags_[chosen][byte];
      const bool are_same =
          first.tag == second.tag &&
          (tag.is_plain() ? first.value == second.value : tag.kind() <= Tag::Kind::kDerived);
      if (condition.tag.is_plain() || are_same || (is_known && !tag.is_plain())) {
        results_[byte] = tag;
      } else if (is_known) {
        // A constant that data has chosen is no longer free of data.
        std::array inputs = {ByteOf(chosen, byte).lineage(), condition.lineage()};
        results_[byte] = ByteOf(chosen, byte).is_zero() ? quantities_.ClearedTag(inputs)
                                                        : Derive(0, inputs, false);
      } else {
        std::array inputs = {first.lineage(), second.lineage(), condition.lineage()};
        results_[byte] = Derive(0, inputs, false);
      }
    }
  }

  Tag Logic(int byte) {
    const size_t count = std::min<size_t>(count_, 3);
    const uint8_t all_ones = instruction_.outputs[0].type == PtxType::kPred ? 1 : 0xFF;
    std::array<TaggedByte, 3> in;
    for (size_t i = 0; i < count; ++i) in[i] = ByteOf(i, byte);
    const bool masks_data = std::ranges::any_of(in, [](const TaggedByte& input) {
      return !input.tag.is_plain() && !input.is_given_result();
    });
    const auto is_fixed = [&](size_t i) {
      return in[i].tag.is_plain() || (masks_data && in[i].is_given_result());
    };
    // The result where each input that is not fixed is all zeros or all ones, as `row` says.
    const auto result_at = [&](int row) {
      std::array<uint8_t, 3> bits{};
      for (size_t i = 0; i < 3; ++i) bits[i] = is_fixed(i) ? in[i].value : (row >> i & 1) * 0xFF;
      const auto choose = [](int by, int if_set, int if_clear) {
        return (by & if_set) | (~by & if_clear);
      };
      const auto entry = [&](int at) { return -(rule_.truth_table >> at & 1); };
      const auto by_last_two = [&](int at) {
        return choose(bits[1], choose(bits[2], entry(at + 3), entry(at + 2)),
                      choose(bits[2], entry(at + 1), entry(at)));
      };
      return choose(bits[0], by_last_two(4), by_last_two(0)) & all_ones;
    };
    std::array<int, 8> results{};
    for (int row = 0; row < 1 << count; ++row) results[row] = result_at(row);
    std::array<Lineage, 3> inputs;
    for (size_t i = 0; i < count; ++i) {
      bool matters = false, is_copied = true;
      for (int row = 0; row < 1 << count; ++row) {
        matters |= results[row] != results[row ^ 1 << i];
        is_copied &= results[row] == (row >> i & 1) * all_ones;
      }
      if (is_copied) return in[i].tag;
      if (matters || is_fixed(i)) inputs[i] = in[i].lineage();
    }
    if (masks_data && results == std::array<int, 8>{} &&
        std::ranges::any_of(in, &TaggedByte::is_given_result))
      return quantities_.ClearedTag(inputs);
    return Derive(rule_.truth_table, inputs, instruction_.is_commutative);
  }

  // Compilers pack bytes by multiplying by 256 or 65536, and by adding where the other byte is
  // zero.
  bool Pack() {
    const ScalarKind kind = instruction_.kind;
    if (kind == ScalarKind::kAdd) {
      std::copy_n(tags_[0], result_bytes_, results_.begin());
      return AddsWithoutCarry(1, values_[0]);
    }
    if (kind != ScalarKind::kMultiply && kind != ScalarKind::kMultiplyAdd) return false;
    const size_t factor = IsPlain(1) ? 1 : 0, data = 1 - factor;
    const int shift_bits = std::countr_zero(values_[factor]);
    if (!std::has_single_bit(values_[factor]) || shift_bits % 8 != 0 || !Route(1U << data, 0b100))
      return false;
    if (kind == ScalarKind::kMultiply) return true;
    const bool is_extended =
        IsSigned(instruction_.inputs[data].type) && (values_[data] >> (8 * bytes_[data] - 1)) != 0;
    const uint64_t extension = is_extended ? ~uint64_t{0} << (8 * bytes_[data] - 1) : 0;
    return AddsWithoutCarry(2, (values_[data] | extension) << shift_bits);
  }

  // Onto the results so far, whose plain bytes are those of `value`.
  bool AddsWithoutCarry(size_t input, uint64_t value) {
    for (int byte = 0; byte < result_bytes_; ++byte) {
      const TaggedByte mine{results_[byte], static_cast<uint8_t>(value >> 8 * byte)},
          added = ByteOf(input, byte);
      if (!mine.is_zero() && !added.is_zero()) return false;
      if (mine.is_zero()) results_[byte] = added.tag;
    }
    return true;
  }

  void Compute(int part) {
    std::array<TaggedNumber, 3> operands;
    size_t count = 0;
    for (size_t i = 0; i < count_; ++i) {
      const auto [first, bytes] = PartOfInput(i, part);
      if (bytes == 0) continue;
      const ValueType type = rule_.input_types[i];
      const bool shares_byte = rule_.parts == 2 && bytes_[i] == 1;
      operands.at(count++) = {tags_[i] + first, values_[i] >> 8 * first, type,
                              shares_byte ? part * BitsOf(type) : 0,
                              rule_.is_integer && BitsOf(type) == BitsOf(rule_.result_type)};
    }
    const int part_bytes = result_bytes_ / rule_.parts;
    Spread(
        FollowArithmetic(quantities_, rule_.operation, instruction_.kind,
                         instruction_.is_commutative, {operands.data(), count}, rule_.result_type),
        &results_[size_t{1} * part * part_bytes], part_bytes);
  }

  // Those below the first unwritten byte of any input are written.
  void KeepLowBytes() {
    std::array<Lineage, 3> inputs;
    for (int byte = 0; byte < result_bytes_; ++byte) {
      for (size_t i = 0; i < count_; ++i) {
        if (byte < bytes_[i]) inputs.at(i).Add(ByteOf(i, byte).lineage());
      }
      std::array so_far = inputs;
      results_[byte] = Derive(byte, so_far, instruction_.is_commutative);
    }
  }

  Quantities& quantities_;
  ScalarTagRule& rule_;
  const ScalarInstruction& instruction_;
  size_t count_;
  std::array<int, kMostScalarInputs> bytes_{};
  int result_bytes_ = 0;
  std::array<const Tag*, kMostScalarInputs> tags_{};
  std::array<uint64_t, kMostScalarInputs> values_{};
  std::array<Tag, 8 * kMostScalarOutputs> results_;
  const ByteRoutes* routes_ = nullptr;  // Of the lane before, which had `controls_`.
  std::array<uint64_t, kMostScalarInputs> controls_{};
};

// What most instructions on data do, a byte at a time for the whole warp.
void CopyBytes(const ByteRoutes& routes, uint32_t data_inputs, const ScalarInstruction& instruction,
               uint32_t lanes, const LaneTags* tags, ResultTags* results) {
  constexpr LaneTags kPlainByte{kPlainWord.data(), 0};
  std::array<LaneTags, kMostRoutedBytes> sources;
  for (size_t i = 0, next = 0; i < instruction.inputs.size(); ++i) {
    if ((data_inputs >> i & 1) == 0) continue;
    for (int byte = 0; byte < BytesOf(instruction.inputs[i]); ++byte)
      sources[next++] =
          tags[i].tags == nullptr ? kPlainByte : LaneTags{tags[i].tags + byte, tags[i].lane_pitch};
  }
  const ByteRoute* route = routes.data();
  for (size_t output = 0; output < instruction.outputs.size(); ++output) {
    for (int byte = 0; byte < BytesOf(instruction.outputs[output]); ++byte, ++route) {
      const LaneTags source =
          route->kind == ByteRoute::Kind::kCopy ? sources[route->source] : kPlainByte;
      for (uint32_t rest = lanes; rest != 0; rest &= rest - 1) {
        const ptrdiff_t lane = std::countr_zero(rest);
        results[output][lane][byte] = source.tags[lane * source.lane_pitch];
      }
    }
  }
}

// Into a register that is wider than the result's type.
void Extend(const ScalarOperand& output, int register_bytes, uint32_t lanes, ResultTags& results) {
  const int bytes = BytesOf(output);
  if (register_bytes <= bytes) return;
  for (; lanes != 0; lanes &= lanes - 1) {
    Tag* const word = results[std::countr_zero(lanes)].data();
    std::fill(word + bytes, word + register_bytes,
              IsSigned(output.type) ? SignFill(word[bytes - 1]) : Tag());
  }
}

}  // namespace

void PropagateScalar(Quantities& quantities, ScalarTagRule& rule,
                     const ScalarInstruction& instruction, uint32_t lanes, const LaneValues* values,
                     const LaneTags* tags, const int* output_bytes, ResultTags* results) {
  if (lanes == 0) return;
  ScalarLane scalar(quantities, rule, instruction);
  if (const ByteRoutes* routes = scalar.SharedCopies(lanes, values, tags)) {
    CopyBytes(*routes, rule.data_inputs, instruction, lanes, tags, results);
  } else {
    for (uint32_t rest = lanes; rest != 0; rest &= rest - 1) {
      const int lane = std::countr_zero(rest);
      scalar.Load(lane, values, tags);
      const Tag* next = scalar.Results();
      for (size_t output = 0; output < instruction.outputs.size(); ++output) {
        const int bytes = BytesOf(instruction.outputs[output]);
        for (int byte = 0; byte < bytes; ++byte) results[output][lane][byte] = *next++;
      }
    }
  }
  for (size_t output = 0; output < instruction.outputs.size(); ++output)
    Extend(instruction.outputs[output], output_bytes[output], lanes, results[output]);
}

}  // namespace atomcheck
