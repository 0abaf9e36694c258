#include "src/visits/patch_cover.h"

#include "src/base/text.h"
#include "src/formula/conditions.h"
#include "src/formula/division.h"
#include "src/visits/inverse.h"
#include "src/visits/patch_races.h"
#include "src/visits/visit_claims.h"

namespace atomcheck {
namespace {

// If the clusters have different tiles of the tensor, and are as many as those are, then each tile
// is some cluster's, in whatever order. There are no lemmas unless the patch is one whole tile.
std::vector<Holds> CountingLemmas(const ClaimContext& context, const Tiles& tiles,
                                  const TiledTensor& tensor, const Patch& patch) {
  if (patch.spans.size() != 1 || !patch.turns.empty() || !patch.common->empty()) return {};
  ClaimBuilder builder(context);
  Formula clusters = 1, count = 1;
  for (const Formula& along : context.launch.clusters) clusters = clusters * along;
  for (size_t side = 0; side < patch.origin.size(); ++side) {
    const auto [first, width] = patch.spans[0][side];
    if (first != 0 || ContentOf(patch.origin[side]) % width != 0) return {};
    const Formula across = FloorQuotient(tiles.axes[tensor.axes[side]].extent + width - 1, width);
    builder.Add(builder.Condition(IsWithin(TermsOver(patch.origin[side], width), across)));
    count = count * across;
  }
  builder.Add(builder.Condition(Not(clusters < count)));
  return {std::get<Holds>(builder.Finish(Rule::kNotCovered, 0, "").requirement.claim),
          OriginsDiffer(context, patch)};
}

// The same condition, with ways for it to be true that need no product. `row * across + column` is
// below `rows * across` if each of its two digits is below its bound.
Expr DigitByDigit(const Formula& condition, const Formulas& bases, ClaimBuilder& builder) {
  Expr holds = builder.Condition(condition);
  if (LiteralsOf(condition) != Formulas{condition}) return holds;
  for (const Formula& base : bases) {
    if (base.constant()) continue;
    const auto [high, low] = DivideTerms(SlackOf(condition), base);
    for (const int borrowed : {0, 1})
      holds = holds || builder.Condition(Not(high < borrowed) * Not(low + base * borrowed < 0));
  }
  return holds;
}

// The patch of the one cluster and turn that should have the element.
Expr Reaches(const ClaimContext& context, const Patch& patch, const Formulas& element,
             ClaimBuilder& builder) {
  std::vector<AtomId> variables;
  for (const Formula& part : context.launch.cluster) {
    if (!part.constant()) variables.push_back(*part.atom());
  }
  for (const Passage* body : context.outline.inductions) variables.push_back(body->induction->turn);
  Formulas targets;
  for (size_t side = 0; side < element.size(); ++side) {
    const auto first = [&](const PatchSpan& span) { return span[side].first; };
    targets.push_back(element[side] - std::ranges::min(patch.spans | std::views::transform(first)));
  }
  const std::map<AtomId, Formula> guess = GuessInstance(variables, patch.origin, targets);
  Replacement instance;
  for (const auto& [atom, value] : guess) instance.Set(atom, value);
  Formulas origin, divisors;
  for (const Formula& part : patch.origin) origin.push_back(instance(part));
  Expr reaches = patch.Has(element, origin, builder);
  for (const auto& [id, value] : guess) {
    const FormulaAtom& atom = context.algebra[id];
    if (atom.is_variable()) {
      // The grid bounds a cluster's place.
      const bool is_place = std::ranges::contains(context.launch.cluster, context.algebra.Of(id));
      reaches = reaches && builder.Condition(is_place ? Not(value < 0)
                                                      : IsWithin(value, atom.bounds.high + 1));
    } else if (atom.kind == FormulaAtom::Kind::kQuotient) {
      const Formula& divisor = divisors.emplace_back(instance(atom.second));
      reaches =
          reaches && builder.Condition(IsWithin(instance(atom.first) - value * divisor, divisor));
    } else {
      return false;
    }
  }
  for (const Formula& literal : *patch.common)
    reaches = reaches && DigitByDigit(instance(literal), divisors, builder);
  for (size_t axis = 0; axis < context.launch.cluster.size(); ++axis)
    reaches = reaches &&
              DigitByDigit(instance(context.launch.cluster[axis]) < context.launch.clusters[axis],
                           divisors, builder);
  return reaches;
}

}  // namespace

std::vector<SizeClaim> CoverClaims(const ClaimContext& context, const Roles& roles,
                                   const Tiles& tiles) {
  std::vector<SizeClaim> claims;
  for (const auto& [tensor, tiled] : tiles.tensors) {
    if (!tiled.is_output) continue;
    std::map<SiteKey, Patch> sites;
    std::vector<std::pair<const Visit*, const VisitTile*>> stores;
    for (const auto& [number, tile] : tiles.of_visits) {
      const Visit& visit = context.outline.visits[number];
      if (visit.tensor != tensor || visit.effect == Effect::kRead) continue;
      const auto is_open = [](const Box::Side& side) { return !side.count.constant(); };
      if (tile.cuts_elements || std::ranges::any_of(tile.sides, is_open))
        throw Unfollowed{visit.pc, "it does not write a fixed number of whole elements"};
      stores.emplace_back(&visit, &tile);
      sites[{visit.passage, visit.pc}].Add(
          visit, tile, LiteralsOfVisit(visit, roles.WithMasksOpen(visit.moves)));
    }
    // First: where a store's threads have what they all need, each that has an element stores it.
    ClaimBuilder whole(context);
    std::map<PatchKey, Patch> patches;
    for (const auto& [visit, tile] : stores) {
      const FormulaSet& common = *sites[{visit->passage, visit->pc}].common;
      Formulas given = MeetsExtents(tiles, *visit, *tile),
               holds = TurnsReached(visit->passage, visit->thread);
      given.append_range(common);
      holds.push_back(visit->moves);
      whole.Add({given, holds});
      PatchKey key;
      key.append_range(common | std::views::transform(&Formula::key));
      PatchOf(patches, key, *visit, *tile).Add(*visit, *tile, common);
    }
    const std::string words =
        Cat("every element of ", context.launch.tensors[tensor].name, " is written");
    const Pc pc = stores.empty() ? UINT32_MAX : stores[0].first->pc;
    ClaimBuilder builder(context);
    const auto [element, is_there] = AnyElement(context, tiles, tiled, builder);
    std::vector<Expr> misses = {is_there};
    for (auto& [key, patch] : patches) {
      patch.JoinSpans();
      misses.push_back(!Reaches(context, patch, element, builder));
    }
    builder.Add(!AllOf(misses));
    for (ClaimBuilder* made : {&whole, &builder}) {
      if (made->empty()) continue;
      claims.push_back(made->Finish(Rule::kNotCovered, pc, words));
      claims.back().clusters.clear();
    }
    const auto has_choice = [&](const Formula& part) {
      return std::ranges::any_of(part.all_atoms(),
                                 [&](AtomId atom) { return context.algebra[atom].is_condition(); });
    };
    if (patches.size() == 1 && std::ranges::any_of(patches.begin()->second.origin, has_choice))
      claims.back().parts[0].lemmas =
          CountingLemmas(context, tiles, tiled, patches.begin()->second);
  }
  return claims;
}

}  // namespace atomcheck
