#include "src/visits/patch_races.h"

#include "src/base/text.h"

namespace atomcheck {
namespace {

// Each pair of a tensor's patches needs a claim.
constexpr size_t kMostPatches = 32;

Expr Touches(const Patch& patch, Replacement& instance, const Formulas& element,
             ClaimBuilder& builder) {
  Formulas origin;
  for (const Formula& part : patch.origin) origin.push_back(instance(part));
  Expr touches = patch.Has(element, origin, builder);
  for (const Formula& literal : *patch.common)
    touches = touches && builder.Condition(instance(literal));
  return touches;
}

// A second cluster, and a second turn of each loop.
struct OtherInstance {
  Replacement twin;
  Expr is_same = true;  // As far as the patch can tell.

  OtherInstance(const ClaimContext& context, const Patch& patch, ClaimBuilder& builder) {
    Algebra& algebra = context.algebra;
    const auto add_twin = [&](AtomId variable, bool tells_apart) {
      const Formula made = algebra.Of(
          algebra.NewVariable("other_" + algebra[variable].name, algebra[variable].bounds));
      twin.Set(variable, made);
      if (tells_apart)
        is_same = is_same && Equal(builder.Number(made), builder.Number(algebra.Of(variable)));
      return made;
    };
    ClusterPlace place = context.launch.cluster;
    for (Formula& part : place) part = part.constant() ? part : add_twin(*part.atom(), true);
    builder.AddCluster(place);
    for (const Passage* body : context.outline.inductions)
      add_twin(body->induction->turn, std::ranges::contains(patch.turns, body->induction->turn));
  }
};

// Products of equal factors are equal. Told that, the solver needs only linear arithmetic.
Expr ProductsAgree(const Formulas& formulas, Replacement& twin, ClaimBuilder& builder) {
  Formulas sums = formulas;
  for (const Formula& formula : formulas) {
    for (const AtomId id : formula.all_atoms()) {
      const FormulaAtom& atom = formula.algebra()[id];
      if (atom.kind == FormulaAtom::Kind::kQuotient)
        sums.append_range(Formulas{atom.first, formula.algebra().Of(id) * atom.second});
    }
  }
  const auto agrees = [&](const Formula& own) {
    return Equal(builder.Number(own), builder.Number(twin(own)));
  };
  std::vector<Expr> facts;
  for (const Formula& sum : sums) {
    for (const Term& term : sum.terms()) {
      Expr factors_agree = true;
      for (const AtomId factor : term.monomial)
        factors_agree = factors_agree && agrees(sum.algebra().Of(factor));
      if (term.monomial.size() > 1)
        facts.push_back(!factors_agree || agrees(sum.algebra().Of(term.monomial, 1)));
    }
  }
  return AllOf(facts);
}

SizeClaim ApartClaim(const ClaimContext& context, const Tiles& tiles, size_t tensor,
                     const Patch& one, const Patch& other) {
  ClaimBuilder builder(context);
  Replacement as_is;
  OtherInstance second(context, one, builder);
  const auto [element, is_there] = AnyElement(context, tiles, tiles.tensors.at(tensor), builder);
  builder.Add(!(is_there && Touches(one, as_is, element, builder) &&
                Touches(other, second.twin, element, builder)) ||
              (Expr(&one == &other) && second.is_same));
  SizeClaim claim =
      builder.Finish(other.writes ? Rule::kWriteRace : Rule::kDataRace, one.pc,
                     Cat("no two blocks, and no two turns of a loop, share an element of ",
                         context.launch.tensors[tensor].name, " that it writes"));
  if (&one == &other && one.FitsBetweenOrigins())
    claim.parts[0].lemmas = {OriginsDiffer(context, one)};
  return claim;
}

}  // namespace

Holds OriginsDiffer(const ClaimContext& context, const Patch& patch) {
  ClaimBuilder builder(context);
  OtherInstance other(context, patch, builder);
  Expr meet = true;
  for (const Formula& part : patch.origin) {
    const Formula own = TermsOver(part, std::max<Int>(ContentOf(part), 1));
    meet = meet && Equal(builder.Number(own), builder.Number(other.twin(own)));
  }
  builder.Add(!(meet && ProductsAgree(patch.origin, other.twin, builder)) || other.is_same);
  const Requirement made = builder.Finish(Rule::kWriteRace, 0, "").parts.at(0);
  return made.lemmas.empty() ? std::get<Holds>(made.claim) : made.lemmas[0];
}

std::vector<SizeClaim> RaceClaims(const ClaimContext& context, const Tiles& tiles) {
  std::map<size_t, std::map<PatchKey, Patch>> by_tensor;
  for (const auto& [number, tile] : tiles.of_visits) {
    const Visit& visit = context.outline.visits[number];
    if (tiles.tensors.at(visit.tensor).is_written)
      PatchOf(by_tensor[visit.tensor], {}, visit, tile)
          .Add(visit, tile, LiteralsOfVisit(visit, visit.moves));
  }
  std::vector<SizeClaim> claims;
  for (auto& [tensor, patches] : by_tensor) {
    if (patches.size() > kMostPatches)
      throw Unfollowed{patches.begin()->second.pc,
                       Cat("the places that it writes in ", context.launch.tensors[tensor].name,
                           " are not a few tiles")};
    for (auto& [key, patch] : patches) patch.JoinSpans();
    for (const auto& [key, one] : patches) {
      for (const auto& [other_key, other] : patches) {
        const bool commute = one.only_reduces && other.only_reduces;
        if (one.writes && !commute && (!other.writes || key <= other_key))
          claims.push_back(ApartClaim(context, tiles, tensor, one, other));
      }
    }
  }
  return claims;
}

}  // namespace atomcheck
