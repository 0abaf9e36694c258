// A patch is the visits to a tensor that have one origin, such as (64 * x, 64 * y), and lie at
// fixed distances from it. Within a patch, in one cluster and turn, a rehearsal sees the races.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "src/visits/size_claim.h"
#include "src/visits/tiles.h"

namespace atomcheck {

// For each side, its first distance from the origin and the one after its last.
using PatchSpan = std::vector<std::pair<Int, Int>>;

struct Patch {
  Formulas origin;
  std::vector<PatchSpan> spans;
  std::optional<FormulaSet> common;  // The literals that are true of all its visits.
  std::vector<AtomId> turns;         // Of the loops around it that move it.
  Pc pc = 0;                         // Of a write, if it has one.
  bool writes = false, only_reduces = true;

  void Add(const Visit& visit, const VisitTile& tile, const FormulaSet& literals);
  // Joins those that adjoin or overlap along one side and agree on the others.
  void JoinSpans();
  // Whether no two origins are so near that what lies about them could meet.
  bool FitsBetweenOrigins() const;
  // Whether the point is at one of its distances from `start`.
  Expr Has(const Formulas& point, const Formulas& start, ClaimBuilder& builder) const;
};

FormulaSet LiteralsOfVisit(const Visit& visit, const Formula& guard);

using PatchKey = std::vector<Formula::Key>;
// The one that has this key and the visit's origin. It is made if there is none.
Patch& PatchOf(std::map<PatchKey, Patch>& patches, PatchKey key, const Visit& visit,
               const VisitTile& tile);

// Variables for an element, and that it is in the tensor.
std::pair<Formulas, Expr> AnyElement(const ClaimContext& context, const Tiles& tiles,
                                     const TiledTensor& tensor, ClaimBuilder& builder);

}  // namespace atomcheck
