// Which instructions are followed, and the arithmetic of one lane.
#include <algorithm>

#include "src/base/text.h"
#include "src/origin/scalar_tags.h"

namespace atomcheck {
namespace {

using TagMethod = ScalarTagRule::Method;

// Words that change at most how a result is rounded or how wide it is. Any other ends following.
bool OnlyRounds(const PtxInstruction& place, const ScalarInstruction& instruction) {
  constexpr std::array<std::string_view, 10> kHarmless = {
      "rn", "rz", "rm", "rp", "rna", "ftz", "noftz", "satfinite", "lo", "wide"};
  constexpr std::array<std::string_view, 5> kToInteger = {"rni", "rzi", "rmi", "rpi", "sat"};
  constexpr std::array<std::string_view, 7> kOpcodes = {"add", "sub", "mul", "mad",
                                                        "fma", "neg", "cvt"};
  const bool converts_to_integer =
      instruction.kind == ScalarKind::kConvert && !IsFloat(instruction.outputs[0].type);
  const std::vector<std::string_view> words = Split(place.mnemonic, '.');
  return std::ranges::contains(kOpcodes, words[0]) &&
         std::all_of(words.begin() + 1, words.end(), [&](std::string_view word) {
           return PtxTypeNamed(word) || std::ranges::contains(kHarmless, word) ||
                  (converts_to_integer && std::ranges::contains(kToInteger, word));
         });
}

uint32_t DataInputsOf(const ScalarInstruction& instruction) {
  const bool has_predicate = instruction.outputs[0].type == PtxType::kPred;
  switch (instruction.kind) {
    case ScalarKind::kMove:
      return instruction.is_plain_form && !has_predicate ? (1U << instruction.inputs.size()) - 1
                                                         : 0;
    case ScalarKind::kShiftLeft:
    case ScalarKind::kShiftRight:
    case ScalarKind::kExtractBits:
      return 0b01;
    case ScalarKind::kPermute:
    case ScalarKind::kFunnelShift:
    case ScalarKind::kInsertBits:
      return 0b11;
    case ScalarKind::kConvert: {
      const bool are_integers =
          !IsFloat(instruction.outputs[0].type) && !IsFloat(instruction.inputs[0].type);
      return are_integers && instruction.is_plain_form && instruction.inputs.size() == 1 ? 0b1 : 0;
    }
    default:
      return 0;
  }
}

bool IsBitwise(const ScalarInstruction& instruction) {
  const bool has_logic_kind =
      instruction.kind == ScalarKind::kAnd || instruction.kind == ScalarKind::kOr ||
      instruction.kind == ScalarKind::kXor || instruction.kind == ScalarKind::kLogic3;
  const bool moves_predicate =
      instruction.kind == ScalarKind::kMove && instruction.outputs[0].type == PtxType::kPred;
  return (has_logic_kind || moves_predicate) && instruction.outputs.size() == 1 &&
         instruction.inputs.size() <= 4;
}

void FindParts(const ScalarInstruction& instruction, ScalarTagRule& rule) {
  if (instruction.outputs.size() != 1 || PartsOf(instruction.outputs[0].type) == 1) return;
  const auto is_packed = [](const ScalarOperand& input) { return PartsOf(input.type) == 2; };
  rule.splits_inputs = std::ranges::all_of(instruction.inputs, is_packed);
  const bool packs_two = instruction.kind == ScalarKind::kConvert &&
                         instruction.inputs.size() == 2 &&
                         std::ranges::none_of(instruction.inputs, is_packed);
  // Parts that share a byte share its tag.
  if ((rule.splits_inputs || packs_two) && BytesOf(instruction.outputs[0]) >= 2) rule.parts = 2;
}

class LaneArithmetic {
 public:
  LaneArithmetic(Quantities& quantities, const TagOperation& operation,
                 std::span<const TaggedNumber> operands, std::span<const Lineage> lineages,
                 ValueType type)
      : quantities_(quantities),
        operation_(operation),
        operands_(operands),
        lineages_(lineages),
        type_(type) {}

  Quantity Result(ScalarKind kind) {
    std::array<Quantity, 3> in;
    for (size_t i = 0; i < operands_.size(); ++i) {
      in.at(i) = quantities_.Read(operands_[i], operation_.place);
      // Integer instructions on parts of numbers are how bits are picked apart.
      const bool picks_bits = in[i].kind == Quantity::Kind::kMisread &&
                              IsInteger(operands_[i].type) && kind != ScalarKind::kConvert;
      if (in[i].kind == Quantity::Kind::kLost || picks_bits) return {};
      if (in[i].kind == Quantity::Kind::kMisread) misread_ = &operands_[i];
    }
    const Quantity result = Compute(kind, in);
    if (result.kind != Quantity::Kind::kMisread) return result;
    return Fault([&] { return "is given " + quantities_.NameOf(*misread_); });
  }

 private:
  Quantity Compute(ScalarKind kind, const std::array<Quantity, 3>& in) {
    switch (kind) {
      case ScalarKind::kConvert:
        return quantities_.Convert(in[0], type_, operation_);
      case ScalarKind::kNegate:
        return quantities_.Negate(in[0], operation_);
      case ScalarKind::kAdd:
        return Sum(in[0], in[1]);
      case ScalarKind::kSubtract:
        return Sum(in[0], quantities_.Negate(in[1], operation_));
      case ScalarKind::kMultiply:
        return Product(in[0], in[1], {});
      default:
        return Sum(Product(in[0], in[1], in[2]), in[2]);
    }
  }

  Quantity Product(const Quantity& x, const Quantity& y, const Quantity& addend) {
    const Quantity product = quantities_.Multiply(x, y, type_, operation_, addend);
    if (product.kind != Quantity::Kind::kMismatch) return product;
    return Fault([&] {
      return Cat("multiplies ", quantities_.NameOf(x), " by ", quantities_.NameOf(y),
                 ", which is no term of the statement");
    });
  }

  Quantity Sum(const Quantity& x, const Quantity& y) {
    // Adding 0 and adding -0 differ.
    uint64_t constants = 0;
    for (const TaggedNumber& operand : operands_) {
      if (operand.tags[operand.bytes() - 1].is_plain())
        constants ^= operand.value >> (BitsOf(operand.type) - 1) & 1;
    }
    const Quantity sum = quantities_.Add(x, y, type_, operation_, IsFloat(type_) ? constants : 0);
    if (sum.kind != Quantity::Kind::kMismatch) return sum;
    return Fault([&] {
      return Cat("adds ", quantities_.NameOf(x), " to ", quantities_.NameOf(y),
                 ", but they belong to different sums");
    });
  }

  template <typename Deed>
  Quantity Fault(Deed deed) {
    Lineage all{operation_.hash};
    for (const Lineage& lineage : lineages_) all.Add(lineage);
    const PtxInstruction& place = *operation_.place;
    const uint32_t remark = quantities_.remarks().Fault(all.hash, place, [&] {
      return Explanation([blame = Blame{&place, nullptr, Cat('`', place.mnemonic, "` ", deed())}](
                             SumPosition) { return blame; });
    });
    return remark == 0 ? Quantity{} : Quantity{Quantity::Kind::kFault, 0, remark};
  }

  Quantities& quantities_;
  const TagOperation& operation_;
  std::span<const TaggedNumber> operands_;
  std::span<const Lineage> lineages_;
  ValueType type_;
  const TaggedNumber* misread_ = nullptr;
};

}  // namespace

ScalarTagRule TagRuleOf(const TagOperation& operation, const ScalarInstruction& instruction) {
  ScalarTagRule rule{.operation = operation};
  if (instruction.outputs.empty()) return rule;
  rule.data_inputs = DataInputsOf(instruction);
  FindParts(instruction, rule);
  rule.result_type = ValueTypeOf(instruction.outputs[0].type);
  for (size_t i = 0; i < instruction.inputs.size(); ++i)
    rule.input_types.at(i) = ValueTypeOf(instruction.inputs[i].type);
  const bool is_arithmetic =
      instruction.kind >= ScalarKind::kConvert && instruction.kind <= ScalarKind::kNegate;
  if (rule.data_inputs != 0) {
    rule.method = TagMethod::kRoute;
  } else if (instruction.kind == ScalarKind::kSelect) {
    rule.method = TagMethod::kSelect;
  } else if (IsBitwise(instruction)) {
    rule.method = TagMethod::kLogic;
    rule.truth_table = TruthTableOf(
        instruction, instruction.inputs.size() == 4 ? instruction.inputs[3].operand.bits : 0);
  } else if (is_arithmetic && instruction.outputs.size() == 1 &&
             OnlyRounds(*operation.place, instruction) &&
             rule.parts == PartsOf(instruction.outputs[0].type) &&
             BitsOf(rule.result_type) >= kByteBits &&
             !std::ranges::contains(std::span(rule.input_types).first(instruction.inputs.size()),
                                    ValueType::kOther)) {
    rule.method = TagMethod::kArithmetic;
    rule.is_integer = IsInteger(rule.result_type) && instruction.kind != ScalarKind::kConvert;
    rule.carries_only_up = rule.is_integer && rule.parts == 1;
  }
  return rule;
}

Tag FollowArithmetic(Quantities& quantities, const TagOperation& operation, ScalarKind kind,
                     bool is_commutative, std::span<const TaggedNumber> operands,
                     ValueType result_type) {
  std::array<Lineage, 3> all;
  const std::span lineages(all.data(), operands.size());
  bool is_plain = true, is_lost = !quantities.follows();
  for (size_t i = 0; i < operands.size(); ++i) {
    all.at(i) = Lineage::Of(operands[i].tags, operands[i].bytes(), operands[i].value);
    all[i].hash += operands[i].first_bit;
    is_plain &= all[i].greatest.is_plain();
    is_lost |= all[i].is_passed_on();
  }
  if (is_plain) return {};
  if (is_commutative && all[1].hash < all[0].hash) std::swap(all[0], all[1]);
  if (is_lost) return quantities.DerivedTag(operation, lineages);
  const Quantity result =
      LaneArithmetic(quantities, operation, operands, lineages, result_type).Result(kind);
  return quantities.TagOf(result, result_type, operation, lineages);
}

}  // namespace atomcheck
