#include "src/visits/visit_claims.h"

#include "src/base/text.h"
#include "src/formula/conditions.h"
#include "src/formula/division.h"
#include "src/semantics/map_rules.h"
#include "src/semantics/meaning.h"

namespace atomcheck {
namespace {

// One claim for each instruction.
class ClaimsByPlace {
 public:
  explicit ClaimsByPlace(const ClaimContext& context) : context_(context) {}

  ClaimBuilder& operator[](Pc pc) { return builders_.try_emplace(pc, context_).first->second; }
  void Add(const Visit& visit, Formulas given, Formulas holds) {
    (*this)[visit.pc].Add(
        {std::move(given), std::move(holds), std::nullopt, visit.passage, visit.thread});
  }

  std::vector<SizeClaim> Finish(Rule rule, const std::string& words) {
    std::vector<SizeClaim> claims;
    for (auto& [pc, builder] : builders_) {
      if (!builder.empty()) claims.push_back(builder.Finish(rule, pc, words));
    }
    return claims;
  }

 private:
  const ClaimContext& context_;
  std::map<Pc, ClaimBuilder> builders_;
};

// In the order of their strides, each mode fits within one step of the next.
Formulas AreNested(const TensorView& view) {
  Formulas nested;
  Formula span = 1;
  for (const size_t mode : view.Order()) {
    const auto& [extent, stride] = view.modes[mode];
    nested.push_back(Choose(extent < 2, 1, Not(stride < span)));
    span = span + (extent - 1) * stride;
  }
  return nested;
}

TensorMap MapOf(const Visit& visit, const OpenLaunch& launch, ClaimBuilder& builder) {
  TensorMap map = visit.map->shape;
  // The tensor's address may have no more than its alignment.
  map.address_bytes = builder.Number(visit.offset_bytes + launch.tensors[visit.tensor].align_bytes);
  for (size_t i = 0; i < map.dims.size(); ++i) map.dims[i] = builder.Number(visit.map->dims[i]);
  for (size_t i = 0; i < map.strides_bytes.size(); ++i)
    map.strides_bytes[i] = builder.Number(visit.map->strides_bytes[i]);
  return map;
}

// The same rules as a document's step has. Those of its shared side are left to the rehearsals.
Part RulesOfTensorCopy(const Visit& visit, const OpenLaunch& launch, ClaimBuilder& builder) {
  const Target target{launch.sample.architecture, VolumeOf(launch.sample.cluster)};
  TensorIssue issue{MapOf(visit, launch, builder),
                    visit.effect == Effect::kRead ? Direction::kLoad : Direction::kStore};
  for (const Formula& coord : visit.coords) issue.coords.push_back(builder.Number(coord));
  Part part;
  if (visit.map->is_made_by_kernel)
    RequireDriverRules(issue.map, target, [](MapField, size_t) { return Location{}; }, part);
  const TensorMeaning meaning = MeaningOf(issue, target, {}, part);
  const Formula row_bits = visit.map->dims[0] * issue.map.type->bits;
  if (meaning.walk && !FloorRemainder(row_bits, kChunkBits).Is(0))
    RequireNoOverrun(issue, *meaning.walk, {}, part);
  return part;
}

}  // namespace

std::vector<SizeClaim> BoundsClaims(const ClaimContext& context, size_t tensor,
                                    const TensorView& view, const std::vector<Box>& boxes) {
  ClaimsByPlace claims(context);
  for (size_t i = 0; i < boxes.size(); ++i) {
    const Visit& visit = context.outline.visits[i];
    if (visit.tensor != tensor) continue;
    Formulas within = view.is_flat ? Formulas() : AreNested(view);
    for (size_t mode = 0; mode < view.modes.size(); ++mode) {
      const auto& [first, count] = boxes[i].reach()[mode];
      within.push_back(Not(first < 0));
      within.push_back(Not(view.modes[mode].extent < first + count));
    }
    claims.Add(visit, {visit.moves}, within);
  }
  return claims.Finish(Rule::kOutOfBounds,
                       Cat("it stays within ", view.is_flat ? "" : "the extents of ",
                           context.launch.tensors[tensor].name));
}

std::vector<SizeClaim> AlignmentClaims(const ClaimContext& context) {
  ClaimsByPlace claims(context);
  for (const Visit& visit : context.outline.visits) {
    const Formula address = visit.offset_bytes + context.launch.tensors[visit.tensor].align_bytes;
    claims.Add(visit, {visit.moves}, {FloorRemainder(address, visit.align_bytes) < 1});
  }
  return claims.Finish(Rule::kMisaligned, "its address is aligned");
}

std::vector<SizeClaim> TensorCopyClaims(const ClaimContext& context) {
  std::vector<SizeClaim> claims;
  for (const Visit& visit : context.outline.visits) {
    if (!visit.map) continue;
    if (visit.coords.size() != visit.map->dims.size())
      throw Unfollowed{visit.pc, "its map has another rank"};
    ClaimBuilder builder(context);
    Expr runs = builder.Condition(visit.guard);
    for (const Formula& reached : TurnsReached(visit.passage, visit.thread))
      runs = runs && builder.Condition(reached);
    std::map<Rule, std::pair<ClaimBuilder, std::vector<Expr>>> by_rule;
    for (const Requirement& rule : RulesOfTensorCopy(visit, context.launch, builder).requirements) {
      const Holds& holds = std::get<Holds>(rule.claim);
      if (rule.severity != Severity::kError || holds.conclusion.Is(1)) continue;
      auto& [own, variables] =
          by_rule.try_emplace(rule.rule, builder, std::vector<Expr>()).first->second;
      own.Add(!(runs && holds.premise) || holds.conclusion);
      variables.append_range(holds.variables);
    }
    for (auto& [rule, made] : by_rule) {
      claims.push_back(made.first.Finish(rule, visit.pc, Cat("it keeps to `", rule, '`')));
      std::get<Holds>(claims.back().requirement.claim).variables.append_range(made.second);
      for (Requirement& part : claims.back().parts)
        std::get<Holds>(part.claim).variables.append_range(made.second);
    }
  }
  return claims;
}

std::vector<SizeClaim> DemandClaims(const ClaimContext& context) {
  ClaimsByPlace traps(context), loops(context), divisions(context);
  for (const auto& [kind, site, holds] : context.outline.demands) {
    for (const size_t thread : ThreadsOf(site.guards)) {
      (kind == Demand::Kind::kNoTrap     ? traps
       : kind == Demand::Kind::kLoopEnds ? loops
                                         : divisions)[site.pc]
          .Add({{(*site.guards)[thread]}, {holds[thread]}, std::nullopt, site.passage, thread});
    }
  }
  std::vector<SizeClaim> claims = traps.Finish(Rule::kInvalidUse, "no thread comes to this trap");
  claims.append_range(divisions.Finish(Rule::kInvalidUse, "its divisor is positive"));
  claims.append_range(
      loops.Finish(Rule::kDeadlock, "this loop ends when its counter reaches the limit"));
  return claims;
}

std::vector<SizeClaim> OverflowClaims(const ClaimContext& context, const Roles& roles) {
  ClaimsByPlace claims(context);
  const auto add = [&](const Provisos* provisos, const Formula& guard, const Passage* passage,
                       size_t thread) {
    ForEachReading(provisos, [&](const Reading& reading, const Formula& when) {
      claims[reading.pc].Add(
          {{guard, when},
           {Not(reading.value < reading.range.low), Not(reading.range.high < reading.value)},
           reading,
           passage,
           thread});
    });
  };
  for (const Visit& visit : context.outline.visits)
    add(visit.provisos, visit.moves, visit.passage, visit.thread);
  for (const Usage* use : roles.exact) {
    for (const size_t thread : ThreadsOf(use->site.guards))
      add((*use->values)[thread].provisos, (*use->site.guards)[thread], use->site.passage, thread);
  }
  return claims.Finish(Rule::kOverflow, "its operand has not wrapped");
}

Formulas MeetsExtents(const Tiles& tiles, const Visit& visit, const VisitTile& tile) {
  Formulas meets;
  for (size_t place = 0; place < tile.sides.size(); ++place) {
    const auto& [first, count] = tile.sides[place];
    meets.push_back(first < tiles.axes[tiles.tensors.at(visit.tensor).axes[place]].extent);
    meets.push_back(0 < first + count);
  }
  return meets;
}

std::vector<SizeClaim> MaskClaims(const ClaimContext& context, const Roles& roles,
                                  const Tiles& tiles) {
  ClaimsByPlace claims(context);
  std::map<size_t, Int> fills;  // By tensor.
  for (const auto& [number, tile] : tiles.of_visits) {
    const Visit& visit = context.outline.visits[number];
    const TiledTensor& tensor = tiles.tensors.at(visit.tensor);
    const auto fill = roles.fills.find({visit.passage, visit.pc});
    if (fill != roles.fills.end() &&
        fills.try_emplace(visit.tensor, fill->second).first->second != fill->second)
      throw Unfollowed{visit.pc, "loads of one tensor give different values where they are masked"};
    // What is loaded only for those who share its mask is never missed.
    const bool is_missed = fill != roles.fills.end() || visit.moves != visit.guard ||
                           (visit.effect != Effect::kRead && tensor.is_stated);
    Formulas given = MeetsExtents(tiles, visit, tile);
    given.push_back(is_missed ? roles.WithMasksOpen(visit.moves) : visit.moves);
    Formulas holds = {is_missed ? visit.moves : 1, tile.is_as_meant};
    for (size_t place = 0;
         place < tile.window.size() && (tensor.is_stated || visit.effect == Effect::kRead);
         ++place) {
      if (!std::ranges::contains(tile.map_modes, place)) continue;
      holds.push_back(tile.window[place].first < 1);
      holds.push_back(Not(tile.window[place].count < tiles.axes[tensor.axes[place]].extent));
    }
    claims.Add(visit, given, holds);
  }
  std::vector<SizeClaim> made =
      claims.Finish(Rule::kWrongElement, "it leaves out no element that its tensor has");
  ClaimBuilder extents(context);
  for (const auto& [one, other] : tiles.equal_extents) extents.Add({{}, {Equal(one, other)}});
  if (!extents.empty())
    made.push_back(
        extents.Finish(Rule::kWrongElement, UINT32_MAX, "each index of `ensure` has one extent"));
  return made;
}

}  // namespace atomcheck
