#include "src/visits/patch.h"

#include "src/base/text.h"
#include "src/formula/conditions.h"

namespace atomcheck {

void Patch::Add(const Visit& visit, const VisitTile& tile, const FormulaSet& literals) {
  PatchSpan& span = spans.emplace_back();
  for (const auto& [first, count] : tile.sides)
    span.emplace_back(first.offset(), first.offset() + count.bounds().high);
  if (!common) common = literals;
  std::erase_if(*common, [&](const Formula& literal) { return !literals.contains(literal); });
  if (!writes) pc = visit.pc;
  writes = writes || visit.effect != Effect::kRead;
  only_reduces = only_reduces && visit.is_atomic_in_grid;
}

void Patch::JoinSpans() {
  for (size_t before = SIZE_MAX; spans.size() < before;) {
    before = spans.size();
    for (size_t side = 0; side < spans[0].size(); ++side) {
      const auto others = [&](PatchSpan span) {
        return span.erase(span.begin() + static_cast<ptrdiff_t>(side)), span;
      };
      std::ranges::sort(spans, {},
                        [&](const PatchSpan& span) { return std::pair(others(span), span[side]); });
      std::vector<PatchSpan> joined;
      for (const PatchSpan& span : spans) {
        PatchSpan* const last = joined.empty() ? nullptr : &joined.back();
        if (last && others(*last) == others(span) && span[side].first <= (*last)[side].second) {
          (*last)[side].second = std::max((*last)[side].second, span[side].second);
        } else {
          joined.push_back(span);
        }
      }
      spans = std::move(joined);
    }
  }
}

bool Patch::FitsBetweenOrigins() const {
  for (size_t side = 0; side < origin.size(); ++side) {
    Int first = kUnbounded, end = -kUnbounded;
    for (const PatchSpan& span : spans) {
      first = std::min(first, span[side].first);
      end = std::max(end, span[side].second);
    }
    if (!origin[side].constant() && end - first > ContentOf(origin[side])) return false;
  }
  return true;
}

Expr Patch::Has(const Formulas& point, const Formulas& start, ClaimBuilder& builder) const {
  std::vector<Expr> misses;
  for (const PatchSpan& span : spans) {
    Expr within = true;
    for (size_t side = 0; side < span.size(); ++side) {
      const Expr distance = builder.Number(point[side] - start[side]);
      within = within && distance >= Expr(span[side].first) && distance < Expr(span[side].second);
    }
    misses.push_back(!within);
  }
  return !AllOf(misses);
}

FormulaSet LiteralsOfVisit(const Visit& visit, const Formula& guard) {
  FormulaSet literals;
  Formulas conditions = TurnsReached(visit.passage, visit.thread);
  conditions.push_back(guard);
  for (const Formula& condition : conditions) {
    const Formulas own = LiteralsOf(condition);
    literals.insert(own.begin(), own.end());
    if (!condition.constant() && own.empty()) literals.insert(condition);
  }
  return literals;
}

Patch& PatchOf(std::map<PatchKey, Patch>& patches, PatchKey key, const Visit& visit,
               const VisitTile& tile) {
  for (const Box::Side& side : tile.sides) key.push_back(side.first.varying().key());
  Patch& patch = patches[key];
  if (!patch.origin.empty()) return patch;
  for (const Box::Side& side : tile.sides) patch.origin.push_back(side.first.varying());
  for (const Induction* induction : InductionsAround(visit.passage)) {
    const auto moves = [&](const Formula& part) { return part.Mentions(induction->turn); };
    if (std::ranges::any_of(patch.origin, moves)) patch.turns.push_back(induction->turn);
  }
  return patch;
}

std::pair<Formulas, Expr> AnyElement(const ClaimContext& context, const Tiles& tiles,
                                     const TiledTensor& tensor, ClaimBuilder& builder) {
  Formulas element;
  Expr is_there = true;
  for (const size_t axis : tensor.axes) {
    const Formula& extent = tiles.axes[axis].extent;
    element.push_back(context.algebra.Of(context.algebra.NewVariable(
        Cat('i', element.size()), {0, std::max<Int>(extent.bounds().high - 1, 0)})));
    is_there = is_there && builder.Condition(element.back() < extent);
  }
  return {element, is_there};
}

}  // namespace atomcheck
