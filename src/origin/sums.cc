#include "src/origin/sums.h"

#include <algorithm>

#include "src/base/text.h"

namespace atomcheck {
namespace {

// Of one sum whose terms must be listed one by one.
constexpr int64_t kMostListedTerms = int64_t{1} << 24;

TermRun RunAt(const std::vector<TermRun>& runs, int64_t term) {
  const auto after = std::ranges::upper_bound(runs, term, {}, &TermRun::first);
  return after != runs.begin() && term < after[-1].first + after[-1].count ? after[-1] : TermRun{};
}

Int TermsIn(const std::vector<TermRun>& runs) {
  Int count = 0;
  for (const TermRun& run : runs)
    count += Int{run.count} * (run.times_added + run.times_subtracted);
  return count;
}

std::string Times(int64_t count) {
  return count == 1 ? "once" : count == 2 ? "twice" : Cat(count, " times");
}

// A change loses nothing if the value has been in a type that its own holds, as s8 by way of s32 to
// f32.
bool IsExact(const ValueHistory& history, const HistoryStep& change) {
  for (const HistoryStep* step = &change; step->kind == HistoryStep::Kind::kChange;) {
    if (step != &change && step->negates && IsInteger(step->type)) return false;
    step = &history[step->first];
    if (Widens(step->type, change.type)) return true;
  }
  return false;
}

}  // namespace

bool NextIndices(std::span<int64_t> values, std::span<const BoundStatement::Index> indices) {
  for (size_t i = values.size(); i-- > 0;) {
    if (++values[i] < indices[i].extent) return true;
    values[i] = 0;
  }
  return false;
}

TermCheck::TermCheck(const Quantities& quantities, const BoundStatement& statement)
    : quantities_(quantities),
      statement_(statement),
      form_(quantities.contractions()[statement.contraction]) {
  for (size_t index = 0; index < statement.free_indices; ++index) {
    const auto steers = [&](const BoundTerm& subscript) {
      return statement.IsSummed(subscript) && subscript.Mentions(index);
    };
    if (std::ranges::any_of(statement.factors, [&](const BoundTerm& factor) {
          return std::ranges::any_of(factor.subscripts, steers);
        }))
      steering_indices_.push_back(index);
  }
}

std::variant<std::vector<TermRun>, std::string> TermCheck::WantedTerms(
    std::span<const int64_t> indices) const {
  if (statement_.takes_every_term) return std::vector<TermRun>{{0, form_.terms(), 1, 0}};
  std::vector<int64_t> values(indices.begin(), indices.end()), coordinate;
  std::vector<TermRun> runs;
  do {
    if (std::ssize(runs) == kMostListedTerms)
      return Cat("its sum has more than ", kMostListedTerms, " terms to look up");
    std::array<FactorShare, 2> shares;
    for (size_t factor = 0; factor < form_.factors(); ++factor) {
      if (auto reason =
              FindCoordinate(statement_.factors[factor], values, quantities_.buffers(), coordinate))
        return *reason;
      shares[factor] = form_.ShareOf(factor, coordinate);
    }
    runs.push_back({Contraction::NumberOf(shares[0], shares[1]).term, 1, 1, 0});
  } while (NextIndices(std::span(values).subspan(statement_.free_indices),
                       std::span(statement_.indices).subspan(statement_.free_indices)));
  return MergeRuns(runs);
}

std::optional<EnsureFault> TermCheck::Compare(const Quantity& sum,
                                              std::span<const int64_t> indices) {
  if (sum.step == last_right_step_ && steering_indices_.empty()) return std::nullopt;
  std::vector<int64_t> key{sum.step};
  for (const size_t index : steering_indices_) key.push_back(indices[index]);
  if (!right_.contains(key)) {
    const auto wanted = WantedTerms(indices);
    if (const auto* reason = std::get_if<std::string>(&wanted))
      return EnsureFault{.message = " cannot be checked: " + *reason};
    const std::vector<TermRun> held = quantities_.history().TermsOf(sum.step);
    if (held != std::get<0>(wanted)) return Describe(sum, held, std::get<0>(wanted));
    right_.insert(std::move(key));
  }
  last_right_step_ = sum.step;
  return std::nullopt;
}

EnsureFault TermCheck::Describe(const Quantity& sum, const std::vector<TermRun>& held,
                                const std::vector<TermRun>& wanted) const {
  const ValueHistory& history = quantities_.history();
  const auto cancels = std::ranges::find_if(
      held, [](const TermRun& run) { return run.times_added > 0 && run.times_subtracted > 0; });
  if (cancels != held.end()) {
    return {.place = history.FirstPlaceOf(history.FirstWithSurplus(sum.step, cancels->first, 1)),
            .message = Cat(" has ", form_.NameOf({sum.position, cancels->first}),
                           " both added and subtracted, and rounding may not cancel")};
  }
  std::vector<int64_t> edges;
  for (const auto* runs : {&held, &wanted}) {
    for (const TermRun& run : *runs) edges.insert(edges.end(), {run.first, run.first + run.count});
  }
  std::ranges::sort(edges);
  const int64_t term = *std::ranges::find_if(edges, [&](int64_t edge) {
    const TermRun has = RunAt(held, edge);
    return has.times_subtracted != 0 || has.times_added != RunAt(wanted, edge).times_added;
  });
  const TermRun has = RunAt(held, term), wants = RunAt(wanted, term);

  EnsureFault fault{.rule = Rule::kWrongElement, .witness = form_.IndicesOf(term)};
  std::vector<std::string> values;
  for (const auto& [index, value] : fault.witness) values.push_back(Cat(index, " = ", value));
  const std::string name = Cat("the term ", form_.NameOf({sum.position, term}),
                               values.empty() ? "" : Cat(" (", Join(values, ", "), ')'));
  if (has.times_subtracted != 0) {
    fault.place = history.FirstPlaceOf(history.FirstThatNegates(sum.step));
    fault.message = Cat(" has ", name, " with the wrong sign");
  } else if (has.times_added > wants.times_added) {
    fault.place = history.FirstPlaceOf(history.FirstWithSurplus(sum.step, term, wants.times_added));
    fault.message = wants.times_added == 0 ? Cat(" has ", name, ", which is not in its sum")
                                           : Cat(" has ", name, ' ', Times(has.times_added),
                                                 ", and should have it ", Times(wants.times_added));
  } else {
    fault.message =
        Cat(has.times_added == 0 ? Cat(" lacks ", name)
                                 : Cat(" has ", name, ' ', Times(has.times_added),
                                       ", and should have it ", Times(wants.times_added)),
            "\nit has ", Count(TermsIn(held), "term"), ", and should have ", TermsIn(wanted));
  }
  if (form_.is_ambiguous()) fault.rule.reset();
  return fault;
}

std::vector<std::string> AssumptionsOf(const Quantities& quantities,
                                       const BoundStatement& statement,
                                       const std::vector<bool>& is_marked) {
  const ValueHistory& history = quantities.history();
  const std::string& output = quantities.buffers()[*statement.left.buffer].buffer->name;
  std::vector<std::string> assumptions;
  std::set<std::tuple<uint32_t, ValueType, ValueType>> conversions;
  uint8_t provisos = 0;
  bool sums_integers = false;
  for (uint32_t number = 1; number < is_marked.size(); ++number) {
    if (!is_marked[number]) continue;
    const HistoryStep& step = history[number];
    provisos |= step.provisos;
    sums_integers |= step.is_sum && IsInteger(step.type);
    const ValueType from = history[step.first].type;
    if (step.kind != HistoryStep::Kind::kChange || IsExact(history, step) ||
        !conversions.emplace(step.operation, from, step.type).second)
      continue;
    const PtxInstruction* place = history.FirstPlaceOf(number);
    assumptions.push_back(Cat("on the way to ", output, ", ", from, " is narrowed to ", step.type,
                              step.operation == 0 || place == nullptr
                                  ? " by dropping bits"
                                  : Cat(" by `", place->mnemonic, '`'),
                              ", and `ensure` takes that for the same value"));
  }
  if ((provisos & kZeroTimesFinite) != 0)
    assumptions.push_back(
        Cat("on the way to ", output,
            ", data are multiplied by zero, which adds nothing only if they are finite"));
  if ((provisos & kOutputGivenAsZero) != 0)
    assumptions.push_back(Cat(output, " starts at zero, as it was given"));
  if ((provisos & kSubnormalsFlushed) != 0)
    assumptions.push_back(
        Cat("on the way to ", output,
            ", subnormal numbers are flushed to zero, and `ensure` takes that for the same value"));
  if (sums_integers)
    assumptions.push_back(Cat("the integer sums and products in ", output, " do not overflow"));
  return assumptions;
}

}  // namespace atomcheck
