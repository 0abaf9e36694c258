// Conversions, sums and products of quantities.
#include <algorithm>
#include <tuple>

#include "src/origin/quantity.h"

namespace atomcheck {
namespace {

using StepKind = HistoryStep::Kind;

// Details of a change that no constant operand has.
constexpr uint64_t kMirroredDetail = 2, kNegatedDetail = 3;

// So that the order of a commutative instruction's operands does not show. It puts constants first
// and lost values last.
void SortOperands(Quantity& x, Quantity& y) {
  if (std::tie(y.kind, y.step, y.position) < std::tie(x.kind, x.step, x.position)) std::swap(x, y);
}

// Of two sorted operands, the later of which is spoiled.
Quantity EarlierFault(const Quantity& x, const Quantity& y) {
  return x.kind == Quantity::Kind::kFault ? x : y;
}

}  // namespace

Quantity Quantities::Take(const HistoryStep& step, int64_t position, const PtxInstruction* place) {
  const uint32_t number = history_.Take(step, place);
  if (number == ValueHistory::kNoStep) return {};
  return {history_[number].is_sum ? Quantity::Kind::kSum : Quantity::Kind::kElement, 0, number,
          position};
}

ValueType Quantities::ResultType(ValueType type, const Quantity& x, const Quantity& y) const {
  if (!IsInteger(type)) return type;
  const auto is_signed = [&](const Quantity& operand) {
    return operand.is_followed() && IsSignedInteger(StepOf(operand).type);
  };
  return IntegerType(BitsOf(type), is_signed(x) || is_signed(y));
}

Quantity Quantities::Convert(const Quantity& x, ValueType type, const TagOperation& operation,
                             uint64_t detail) {
  if (x.kind == Quantity::Kind::kZero || x.is_spoiled()) return x;
  if (!x.is_followed() || BitsOf(type) < kByteBits) return {};
  return Take({.detail = detail,
               .first = x.step,
               .operation = operation.number,
               .subject = StepOf(x).subject,
               .kind = StepKind::kChange,
               .type = type,
               .provisos = operation.provisos},
              x.position, operation.place);
}

Quantity Quantities::Negate(const Quantity& x, const TagOperation& operation) {
  if (x.kind == Quantity::Kind::kZero) return x;
  // A fault that is subtracted may cancel itself.
  if (!x.is_followed()) return {};
  const ValueType type = StepOf(x).type;
  return Take({.detail = kNegatedDetail,
               .first = x.step,
               .operation = operation.number,
               .subject = StepOf(x).subject,
               .kind = StepKind::kChange,
               .type = IsInteger(type) ? IntegerType(BitsOf(type), true) : type,
               .negates = true,
               .provisos = operation.provisos},
              x.position, operation.place);
}

Quantity Quantities::Terms(const HistoryStep& step, int64_t position,
                           const TagOperation& operation) {
  HistoryStep terms = step;
  terms.kind = StepKind::kTerms;
  terms.operation = operation.number;
  terms.provisos |= operation.provisos;
  return Take(terms, position, operation.place);
}

std::optional<Contraction::Number> Quantities::NumberOf(size_t contraction,
                                                        std::span<const Quantity> factors) const {
  const Contraction& form = contractions_[contraction];
  if (form.factors() != factors.size()) return std::nullopt;
  std::array<FactorShare, 2> shares;
  for (size_t factor = 0; factor < factors.size(); ++factor) {
    if (StepOf(factors[factor]).subject != form.BufferOf(factor)) return std::nullopt;
    const std::optional<FactorShare> share = form.ShareOfSlot(factor, factors[factor].position);
    if (!share) return std::nullopt;
    shares[factor] = *share;
  }
  if (factors.size() == 2 && !shares[0].GoesWith(shares[1])) return std::nullopt;
  return Contraction::NumberOf(shares[0], shares[1]);
}

Quantity Quantities::Multiply(Quantity x, Quantity y, ValueType type, const TagOperation& operation,
                              const Quantity& addend) {
  SortOperands(x, y);
  if (y.kind == Quantity::Kind::kLost) return {};
  if (x.kind == Quantity::Kind::kZero) {
    if (y.is_spoiled()) return {};
    x.provisos |= y.provisos | (y.is_followed() && IsFloat(type) ? kZeroTimesFinite : 0);
    return x;
  }
  type = ResultType(type, x, y);
  if (x.is_unit()) {
    const Quantity same = Convert(y, type, operation);
    return x.kind == Quantity::Kind::kOne ? same : Negate(same, operation);
  }
  if (x.kind == Quantity::Kind::kConstant || x.kind == Quantity::Kind::kSum ||
      y.kind == Quantity::Kind::kSum)
    return {};
  if (y.is_spoiled()) return EarlierFault(x, y);

  std::optional<std::pair<HistoryStep, int64_t>> best;
  bool is_mismatch = false;
  for (size_t contraction = 0; contraction < contractions_.size(); ++contraction) {
    const Contraction& form = contractions_[contraction];
    for (const std::array<Quantity, 2>& factors : {std::array{x, y}, std::array{y, x}}) {
      if (form.factors() != 2 || StepOf(factors[0]).subject != form.BufferOf(0) ||
          StepOf(factors[1]).subject != form.BufferOf(1))
        continue;
      const std::optional<Contraction::Number> number = NumberOf(contraction, factors);
      is_mismatch |= !number && !form.is_ambiguous();
      if (!number) continue;
      const bool fits_addend = addend.kind == Quantity::Kind::kSum &&
                               addend.position == number->position &&
                               StepOf(addend).subject == contraction;
      if (best && !fits_addend) continue;
      best = {{.detail = static_cast<uint64_t>(number->term),
               .first = factors[0].step,
               .second = factors[1].step,
               .count = 1,
               .subject = static_cast<uint16_t>(contraction),
               .type = type},
              number->position};
    }
  }
  if (best) return Terms(best->first, best->second, operation);
  return {is_mismatch ? Quantity::Kind::kMismatch : Quantity::Kind::kLost};
}

Quantity Quantities::Add(Quantity x, Quantity y, ValueType type, const TagOperation& operation,
                         uint64_t detail) {
  SortOperands(x, y);
  if (y.kind == Quantity::Kind::kLost) return {};
  type = ResultType(type, x, y);
  if (x.kind == Quantity::Kind::kZero) {
    TagOperation with_zero = operation;
    with_zero.provisos |= x.provisos;
    if (y.kind == Quantity::Kind::kZero) y.provisos |= x.provisos;
    return Convert(y, type, with_zero, detail);
  }
  if (x.kind < Quantity::Kind::kElement) return {};
  // A difference may take out again what does not belong.
  const auto is_negative = [&](const Quantity& operand) {
    return operand.is_followed() && StepOf(operand).is_negative;
  };
  const bool may_cancel = is_negative(x) || is_negative(y);
  if (y.is_spoiled()) return may_cancel ? Quantity{} : EarlierFault(x, y);

  const auto are_one_sum = [&](const Quantity& first, const Quantity& second) {
    return first.kind == Quantity::Kind::kSum && first.position == second.position &&
           StepOf(first).subject == StepOf(second).subject;
  };
  if (y.kind == Quantity::Kind::kSum) {
    const std::optional<Quantity> term =
        x.kind == Quantity::Kind::kSum ? x : AsTerm(x, StepOf(y).subject);
    if (term && are_one_sum(*term, y)) return Join(*term, y, type, operation, detail);
  }
  bool is_mismatch = false, is_ambiguous = false;
  const std::vector<Quantity> second_sums = AsSums(y);
  for (const Quantity& first : AsSums(x)) {
    const Contraction& form = contractions_[StepOf(first).subject];
    for (const Quantity& second : second_sums) {
      if (are_one_sum(first, second)) return Join(first, second, type, operation, detail);
      is_mismatch |= StepOf(first).subject == StepOf(second).subject && form.terms() > 1;
      is_ambiguous |= form.is_ambiguous();
    }
  }
  const bool is_certain = is_mismatch && !is_ambiguous && !may_cancel && !history_.is_full();
  return {is_certain ? Quantity::Kind::kMismatch : Quantity::Kind::kLost};
}

Quantity Quantities::Join(const Quantity& x, const Quantity& y, ValueType type,
                          const TagOperation& operation, uint64_t detail) {
  return Take({.detail = detail,
               .first = x.step,
               .second = y.step,
               .operation = operation.number,
               .subject = StepOf(x).subject,
               .kind = StepKind::kAddition,
               .type = type,
               .provisos = operation.provisos},
              x.position, operation.place);
}

std::optional<Quantity> Quantities::AsTerm(const Quantity& element, size_t contraction) {
  const std::optional<Contraction::Number> number = NumberOf(contraction, {&element, 1});
  if (!number) return std::nullopt;
  const Quantity term = Terms({.detail = static_cast<uint64_t>(number->term),
                               .first = element.step,
                               .count = 1,
                               .subject = static_cast<uint16_t>(contraction),
                               .type = StepOf(element).type},
                              number->position, {});
  return term.is_followed() ? std::optional(term) : std::nullopt;
}

std::vector<Quantity> Quantities::AsSums(const Quantity& followed) {
  std::vector<Quantity> sums;
  const auto keep = [&](const std::optional<Quantity>& sum) {
    if (sum && sum->is_followed()) sums.push_back(*sum);
  };
  if (followed.kind == Quantity::Kind::kElement) {
    for (size_t contraction = 0; contraction < contractions_.size(); ++contraction)
      keep(AsTerm(followed, contraction));
    return sums;
  }
  keep(followed);
  const size_t own = StepOf(followed).subject;
  const Contraction& form = contractions_[own];
  const size_t last = form.factors() - 1;
  const std::optional<int64_t> mirror = form.MirrorOf(followed.position);
  if (mirror)
    keep(Convert({followed.kind, 0, followed.step, *mirror}, StepOf(followed).type, {},
                 kMirroredDetail));
  for (size_t contraction = 0; contraction < contractions_.size(); ++contraction) {
    const Contraction& rival = contractions_[contraction];
    if (rival.factors() != form.factors() || (contraction == own && mirror)) continue;
    if (contraction != own && rival.BufferOf(0) == form.BufferOf(0) &&
        rival.BufferOf(last) == form.BufferOf(last))
      keep(Restate(followed, contraction, false));
    if (last == 1 && rival.BufferOf(0) == form.BufferOf(1) && rival.BufferOf(1) == form.BufferOf(0))
      keep(Restate(followed, contraction, true));
  }
  return sums;
}

// The first term decides the position. Each later one takes whichever order of its factors fits.
std::optional<Quantity> Quantities::Restate(const Quantity& sum, size_t contraction,
                                            bool swaps_first) {
  const HistoryStep old_step = StepOf(sum);
  const Contraction& form = contractions_[old_step.subject];
  std::optional<int64_t> position;
  std::vector<TermRun> runs;
  for (const TermRun& run : history_.TermsOf(sum.step)) {
    for (int64_t term = run.first; term < run.first + run.count; ++term) {
      std::array<Quantity, 2> both;
      const std::span factors(both.data(), form.factors());
      for (size_t factor = 0; factor < factors.size(); ++factor) {
        factors[factor] = {
            Quantity::Kind::kElement, 0, FirstStepOf(form.BufferOf(factor)),
            form.SlotOf(factor, form.ShareOf(factor, Contraction::Number{sum.position, term}))};
      }
      if (swaps_first) std::ranges::reverse(factors);
      std::optional<Contraction::Number> number = NumberOf(contraction, factors);
      if (position && (!number || number->position != *position)) {
        std::ranges::reverse(factors);
        number = NumberOf(contraction, factors);
      }
      if (!number || number->position != position.value_or(number->position)) return std::nullopt;
      position = number->position;
      runs.push_back({number->term, 1, run.times_added, run.times_subtracted});
    }
  }

  // No sum that a statement asks for has a term more often than a table has entries.
  constexpr int64_t kMostRepeats = 1 << 16;
  const auto subject = static_cast<uint16_t>(contraction);
  Quantity total{Quantity::Kind::kZero};
  for (const TermRun& run : MergeRuns(runs)) {
    const int64_t times = run.times_added + run.times_subtracted;
    if (times > kMostRepeats || run.count > UINT32_MAX) return std::nullopt;
    for (int64_t repeat = 0; repeat < times; ++repeat) {
      const Quantity terms = Terms({.detail = static_cast<uint64_t>(run.first),
                                    .count = static_cast<uint32_t>(run.count),
                                    .subject = subject,
                                    .type = old_step.type,
                                    .negates = repeat >= run.times_added},
                                   *position, {});
      total = total.is_followed() && terms.is_followed() ? Join(total, terms, old_step.type, {}, 0)
                                                         : terms;
      if (!total.is_followed()) return std::nullopt;
    }
  }
  return Take({.detail = swaps_first,
               .first = total.step,
               .second = sum.step,
               .subject = subject,
               .kind = StepKind::kRestated,
               .type = old_step.type},
              *position, history_.FirstPlaceOf(sum.step));
}

}  // namespace atomcheck
