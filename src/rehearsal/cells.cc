// Cutting a dial's range into cells. The cuts are guesses, and each cell is then checked whole.
#include "src/base/text.h"
#include "src/formula/conditions.h"
#include "src/rehearsal/dials.h"

namespace atomcheck {
namespace {

constexpr size_t kMostCells = 4096;

// The first value of (low, high] at which `is_past` is true, or high + 1. It must be monotone.
template <typename Predicate>
Int FirstPast(Int low, Int high, Predicate is_past) {
  Int reach = 1;
  for (; low + reach <= high && !is_past(low + reach); reach *= 2) low += reach;
  for (high = std::min(high + 1, low + reach); high - low > 1;) {
    const Int middle = low + (high - low) / 2;
    (is_past(middle) ? high : low) = middle;
  }
  return high;
}

// Where comparisons of the dial alone change their value for good.
void AddThresholds(const Formula& formula, AtomId dial, std::set<Int>& thresholds) {
  for (const AtomId id : ConditionsIn(formula)) {
    Algebra& algebra = formula.algebra();
    const Formula comparison = algebra.Of(id);
    const auto is_other = [&](AtomId atom) { return atom != dial && algebra[atom].is_variable(); };
    if (std::ranges::any_of(comparison.all_atoms(), is_other)) continue;
    if (Replacement(dial, algebra.Of(dial) + PeriodIn(comparison, dial))(algebra[id].first) ==
        algebra[id].first)
      continue;
    const auto value_at = [&](Int setting) {
      Valuation at;
      at.Set(dial, setting);
      return at(comparison);
    };
    const auto [low, high] = algebra[dial].bounds;
    const Int at_first = value_at(low);
    thresholds.insert(
        FirstPast(low, high, [&](Int setting) { return value_at(setting) != at_first; }));
  }
}

}  // namespace

std::vector<Dials::Steering> Dials::SteeredBy(const Dial& dial) const {
  std::set<size_t> axes;
  std::set<const Induction*> loops;
  for (const Steering& steering : steering_) {
    if (!steering.formula.Mentions(dial.variable)) continue;
    if (steering.drift >= Drift::kSummedExtent) axes.insert(steering.axis);
    if (steering.loop) loops.insert(steering.loop);
  }
  std::vector<Steering> steered;
  for (const Steering& steering : steering_) {
    const auto has_turn = [&](const Induction* loop) {
      return steering.formula.Mentions(loop->turn);
    };
    if (steering.drift == Drift::kSummedIndex && std::ranges::any_of(loops, has_turn))
      axes.insert(steering.axis);
  }
  std::ranges::copy_if(steering_, std::back_inserter(steered), [&](const Steering& steering) {
    return steering.formula.Mentions(dial.variable) || loops.contains(steering.loop) ||
           (steering.drift >= Drift::kSummedExtent && axes.contains(steering.axis));
  });
  return steered;
}

bool Dials::IsAlikeThrough(const Dial& dial, const std::vector<Steering>& steered,
                           const Bounds& range) {
  if (range.low == range.high) return true;
  const AtomId any = algebra_.NewVariable("dial", range);
  Replacement within(dial.variable, algebra_.Of(any));
  return std::ranges::none_of(
      steered, [&](const Steering& steering) { return within(steering.formula).Mentions(any); });
}

// A step adds turns to some loops. Each flip stays, or moves with its loop's end. A summed index
// moves as its extent does, by a step or by the turns that it adds. Nothing else changes.
std::optional<DialCell> Dials::Stepping(const Dial& dial, const std::vector<Steering>& steered,
                                        const Bounds& range, Int step) {
  const Formula any =
      algebra_.Of(algebra_.NewVariable("dial", {range.low, range.high - Abs(step)}));
  Replacement here(dial.variable, any + std::max<Int>(-step, 0)),
      next(dial.variable, any + std::max<Int>(step, 0));
  const auto change = [&](const Steering& steering) {
    return next(steering.formula) - here(steering.formula);
  };
  DialCell cell{.step = step, .limit = step > 0 ? range.high : range.low};
  std::map<size_t, Formula> extents;
  for (const Steering& steering : steered) {
    const Formula by = change(steering);
    if (by.Mentions(*any.atom()) || (steering.drift == Drift::kNone && !by.Is(0)))
      return std::nullopt;
    if (steering.drift == Drift::kSummedExtent) extents[steering.axis] = by;
    if (steering.drift != Drift::kLastTurn) continue;
    if (by.bounds().low < 0 || cell.growth.try_emplace(steering.loop, by).first->second != by)
      return std::nullopt;
  }
  std::map<size_t, bool> keeps_up;  // By axis: whether some loop goes along it as it grows.
  for (const Steering& steering : steered) {
    const Formula by = change(steering);
    if (steering.drift == Drift::kFlip && !by.Is(0) && by != cell.growth[steering.loop])
      return std::nullopt;
    if (steering.drift != Drift::kSummedIndex) continue;
    Formula moved = by;
    for (const auto& [loop, turns] : cell.growth) {
      const Formula along =
          Replacement(loop->turn, algebra_.Of(loop->turn) + turns)(steering.formula) -
          steering.formula;
      if (!along.Is(0) && !moved.Is(0)) return std::nullopt;
      moved = moved + along;
      keeps_up[steering.axis] |= !along.Is(0);
    }
    if (!moved.Is(0) && moved != extents[steering.axis]) return std::nullopt;
  }
  const auto is_left_behind = [&](const auto& extent) {
    return !extent.second.Is(0) && !keeps_up[extent.first];
  };
  cell.outgrows_loops = std::ranges::any_of(extents, is_left_behind);
  std::erase_if(cell.growth, [](const auto& entry) { return entry.second.Is(0); });
  return cell;
}

void Dials::Cut(Dial& dial) try {
  const std::vector<Steering> steered = SteeredBy(dial);
  const Bounds whole = algebra_[dial.variable].bounds;
  std::set<Int> thresholds = {whole.high + 1};
  Int period = 1;
  for (const Steering& steering : steered) {
    AddThresholds(steering.formula, dial.variable, thresholds);
    const Int own = PeriodIn(steering.formula, dial.variable);
    period = CheckedMul(period / Gcd(period, own), own);
  }
  Int low = whole.low;
  for (const Int end : thresholds) {
    Bounds range{std::exchange(low, end), end - 1};
    std::optional<DialCell> model;
    if (range.high - range.low >= 2 * period && !IsAlikeThrough(dial, steered, range)) {
      model = Stepping(dial, steered, range, period);
      if (!model) model = Stepping(dial, steered, range, -period);
    }
    if (model)
      range = model->step > 0 ? Bounds{range.low, range.low + period - 1}
                              : Bounds{range.high - period + 1, range.high};
    for (Int first = range.low; first <= range.high; first = dial.cells.back().high + 1) {
      if (dial.cells.size() == kMostCells)
        throw Unfollowed{dial.pc, Cat("the sizes steer this in more than ", kMostCells,
                                      " ways, and it does not repeat")};
      DialCell& cell = dial.cells.emplace_back(model.value_or(DialCell{}));
      cell.low = first;
      cell.high = IsAlikeThrough(dial, steered, {first, range.high})
                      ? range.high
                      : FirstPast(first, range.high, [&](Int last) {
                          return !IsAlikeThrough(dial, steered, {first, last});
                        }) - 1;
    }
  }
} catch (const NoFormula&) {
  throw Unfollowed{dial.pc, "too many conditions on the sizes meet here"};
}

}  // namespace atomcheck
