#include "src/origin/tracker.h"

#include <algorithm>

#include "src/origin/outputs.h"
#include "src/origin/product_tags.h"
#include "src/origin/scalar_tags.h"

namespace atomcheck {
namespace {

ValueType TypeOfReduction(NumberFormat format, int bytes) {
  switch (format) {
    case NumberFormat::kUnsigned:
    case NumberFormat::kSigned:
      return IntegerType(bytes * 8, format == NumberFormat::kSigned);
    case NumberFormat::kF16:
      return ValueType::kF16;
    case NumberFormat::kBf16:
      return ValueType::kBf16;
    case NumberFormat::kF32:
    case NumberFormat::kF32Ftz:
      return ValueType::kF32;
    case NumberFormat::kF64:
      break;
  }
  return ValueType::kF64;
}

// The first term, the end of the last, and how many there are.
std::array<int64_t, 3> ReachOfSum(const std::vector<TermRun>& runs) {
  if (runs.empty()) return {};
  int64_t count = 0;
  for (const TermRun& run : runs) count += run.count * (run.times_added + run.times_subtracted);
  return {runs.front().first, runs.back().first + runs.back().count, count};
}

bool GrowEvenly(const ValueHistory& history, const std::array<uint32_t, 3>& sums) {
  const auto first = ReachOfSum(history.TermsOf(sums[0]));
  const auto second = ReachOfSum(history.TermsOf(sums[1]));
  const auto third = ReachOfSum(history.TermsOf(sums[2]));
  for (size_t i = 0; i < first.size(); ++i) {
    if (second[i] - first[i] != third[i] - second[i]) return false;
  }
  return std::ranges::all_of(sums, [&](uint32_t sum) {
    return history[sum].type == history[sums[0]].type &&
           history[sum].subject == history[sums[0]].subject;
  });
}

}  // namespace

struct OriginTracker::State {
  State(std::span<const GlobalBuffer> buffers, std::span<const Ensure> statements, bool computes)
      : quantities(buffers, statements), computes_products(computes) {}

  Quantities quantities;
  bool computes_products;
  ProductMemory products;
  std::unordered_map<const PtxInstruction*, ScalarTagRule> scalar_rules;
  std::map<std::tuple<const PtxInstruction*, Reduction, NumberFormat>, TagOperation> reductions;
  std::unordered_set<const PtxInstruction*> blind_reductions;
  std::vector<std::string> assumptions;
  std::map<std::array<uint32_t, 3>, bool> even_sums;  // By their steps.
};

OriginTracker::OriginTracker(std::span<const GlobalBuffer> buffers,
                             std::span<const Ensure> statements, bool computes_products)
    : state_(std::make_unique<State>(buffers, statements, computes_products)) {}

OriginTracker::OriginTracker(OriginTracker&&) noexcept = default;
OriginTracker& OriginTracker::operator=(OriginTracker&&) noexcept = default;
OriginTracker::~OriginTracker() = default;

void OriginTracker::Propagate(const PtxInstruction& place, const ScalarInstruction& instruction,
                              uint32_t lanes, const LaneValues* values, const LaneTags* tags,
                              const int* output_bytes, ResultTags* results) {
  const auto [known, is_new] = state_->scalar_rules.try_emplace(&place);
  if (is_new) {
    uint64_t negations = 0;
    for (const ScalarOperand& input : instruction.inputs)
      negations = negations << 1 | input.operand.is_negated;
    known->second = TagRuleOf(state_->quantities.OperationAt(place, negations), instruction);
  }
  PropagateScalar(state_->quantities, known->second, instruction, lanes, values, tags, output_bytes,
                  results);
}

void OriginTracker::Propagate(const ProductPlace& place, const MatrixProduct& product,
                              const ProductTags& tags) {
  PropagateProduct(state_->quantities, state_->products, state_->computes_products, place, product,
                   tags);
}

void OriginTracker::Reduce(const PtxInstruction& place, Reduction reduction, NumberFormat format,
                           uint64_t old_value, std::span<Tag> element, uint64_t operand_value,
                           const Tag* operand) {
  Quantities& quantities = state_->quantities;
  const auto [known, is_new] = state_->reductions.try_emplace({&place, reduction, format});
  if (is_new) {
    known->second = quantities.OperationAt(
        place, static_cast<uint64_t>(reduction) << 8 | static_cast<uint64_t>(format));
    if (format == NumberFormat::kF32Ftz) known->second.provisos |= kSubnormalsFlushed;
  }
  const ValueType type = TypeOfReduction(format, static_cast<int>(element.size()));
  const int bytes = type == ValueType::kOther ? static_cast<int>(element.size()) : BitsOf(type) / 8;
  for (int first = 0; first < std::ssize(element); first += bytes) {
    const std::array<TaggedNumber, 2> numbers = {
        {{&element[first], old_value >> 8 * first, type, 0, IsInteger(type)},
         {operand + first, operand_value >> 8 * first, type, 0, IsInteger(type)}}};
    const std::array lineages = {Lineage::Of(numbers[0].tags, bytes, numbers[0].value),
                                 Lineage::Of(numbers[1].tags, bytes, numbers[1].value)};
    if (lineages[0].greatest.is_plain() && lineages[1].greatest.is_plain()) continue;
    const bool adds = reduction == Reduction::kAdd && type != ValueType::kOther;
    if (adds && lineages[0].greatest.kind() == Tag::Kind::kUnwritten)
      state_->blind_reductions.insert(&place);
    Spread(adds ? FollowArithmetic(quantities, known->second, ScalarKind::kAdd, true, numbers, type)
                : quantities.DerivedTag(known->second, lineages),
           &element[first], bytes);
  }
}

bool OriginTracker::AreEvenlySpaced(Tag first, Tag second, Tag third) {
  if (first.kind() != second.kind() || first.kind() != third.kind()) return false;
  const auto are_even = [&](uint64_t mask) {
    return (first.bits() & mask) + (third.bits() & mask) == 2 * (second.bits() & mask);
  };
  if (first.kind() == Tag::Kind::kSum) {
    constexpr int kStepShift = kPositionBits + kByteNumberBits;
    const auto step_of = [](Tag tag) { return static_cast<uint32_t>(tag.payload() >> kStepShift); };
    const auto [known, is_new] =
        state_->even_sums.try_emplace({step_of(first), step_of(second), step_of(third)});
    if (is_new) known->second = GrowEvenly(state_->quantities.history(), known->first);
    return known->second && are_even((uint64_t{1} << kStepShift) - 1);
  }
  if (first.kind() < Tag::Kind::kSum) return are_even(UINT64_MAX);
  const Remarks& remarks = state_->quantities.remarks();
  return std::ranges::all_of(std::array{second, third}, [&](Tag tag) {
    return tag.is_unknown() == first.is_unknown() &&
           remarks[remarks.NumberIn(tag)].kind == remarks[remarks.NumberIn(first)].kind;
  });
}

std::vector<EnsureFault> OriginTracker::Check(const FinalMemory& memory) {
  std::vector<EnsureFault> faults;
  state_->assumptions.clear();
  for (const BoundStatement& statement : state_->quantities.statements()) {
    const OutputFindings findings = CheckOutput(state_->quantities, state_->products.odd_lines,
                                                state_->blind_reductions, statement, memory);
    faults.insert(faults.end(), findings.faults.begin(), findings.faults.end());
    for (const std::string& assumption : findings.assumptions) {
      if (!std::ranges::contains(state_->assumptions, assumption))
        state_->assumptions.push_back(assumption);
    }
  }
  return faults;
}

std::vector<std::string> OriginTracker::Assumptions() const { return state_->assumptions; }

}  // namespace atomcheck
