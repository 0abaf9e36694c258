// What a read finds: the fills that may have been the last to write each of its pieces.
#pragma once

#include <vector>

#include "src/contents/history.h"

namespace atomcheck {

// A piece of one element of a tensor.
struct Spot {
  const Tensor* tensor = nullptr;
  std::vector<Expr> element;
  Expr bit_in_element;
};

// A use, cut into pieces that no transfer of the history splits.
struct Pieces {
  std::vector<Expr> variables;  // The block's are not among them.
  Expr guard;
  Expr address_bits;
  int64_t piece_bits = 0;
  Spot spot;
};
Pieces PiecesOf(const History& history, const Use& use);

// A tensor as one CTA has it, before some step.
struct Holder {
  const Tensor* tensor = nullptr;
  Region region;
  size_t step = 0;

  static Holder Of(const Use& use) { return {use.label->tensor, use.region, use.step()}; }
};

struct Source {
  const TileFill* fill = nullptr;
  Spot spot;     // In the fill's tensor, which is the one that is read or has the same bytes.
  Expr is_last;  // Whether its tile has the spot, and no later source's does.
};

// The latest first.
std::vector<Source> SourcesOf(const History& history, const Holder& holder, const Spot& spot);
Expr IsAnyLast(const std::vector<Source>& sources);

// Whether the fill has written bytes of which the holder's tensor is just another view.
bool IsSeenThrough(const History& history, const Holder& holder, const TileFill& fill);

// Whether the two copy one tile to one place, in one manner.
Expr AreOneCopy(const TileFill& one, const TileFill& other);

// The writes of `fill` from one step up to, but not including, another.
std::vector<const Use*> WritesOf(const History& history, const TileFill& fill, size_t first_step,
                                 size_t end_step);
// The reads of the same transfers.
std::vector<const Use*> ReadsOf(const History& history, const TileFill& fill, size_t end_step);

// The claim that wherever `premise` is true, one of `writes` reaches the spot.
Claim WrittenBy(const History& history, const std::vector<Expr>& variables, const Expr& premise,
                const Spot& spot, const std::vector<const Use*>& writes);

// Whether the fill has written the spot when `step` runs. It errs only towards false.
Expr IsSurelyWritten(const History& history, const TileFill& fill, const Spot& spot, size_t step);

// Whether the fill has yet to write the spot when `step` runs. It errs only towards true.
Expr IsStillOwed(const History& history, const TileFill& fill, const Spot& spot, size_t step);

// Whether a use of a tensor reads it.
inline bool ReadsATensor(const Use& use) { return use.label && !use.access.writes(); }

// Names the spot's element.
Describe NamerOf(const Spot& spot);

}  // namespace atomcheck
