// Fills: the transfers that write one tile between them, in one stage and from one source.
#pragma once

#include <deque>
#include <set>
#include <vector>

#include "src/contents/transfer.h"

namespace atomcheck {

// How a step writes: a tiled copy is a fill by itself, while raw steps and boxes join each other.
enum class Manner : uint8_t { kWhole, kRaw, kBoxes };

// What a step knows of its part in a fill before it has made its transfer.
struct Contribution {
  Manner manner = Manner::kWhole;
  View from, to;
  int64_t from_cta = 0, to_cta = 0;
  Expr start;  // Of a box, where it starts on the chip.

  const View& view(Side side) const { return OnSide(side, from, to); }
};

struct PlacedTransfer {
  size_t step = 0;
  Contribution contribution;
  Transfer transfer;
};

struct TileFill {
  std::vector<PlacedTransfer> parts;
  std::set<const Tensor*> roots;  // The tensors that its data may have come from first.
  bool is_open = true;

  const Transfer& first() const { return parts.front().transfer; }
  const Tensor& tensor() const { return *first().to.view.tensor; }
  size_t first_step() const { return parts.front().step; }
  size_t last_step() const { return parts.back().step; }

  // The blocks of a grid write all of a global tensor between them.
  bool IsOfWholeTensor() const;
  // Whether it writes zeros where its source has no element.
  bool FillsEdges() const;
  bool RelaysGlobalOtherThan(const Tensor* tensor) const;
  // Whether its tile on the chip is or includes that of `other`. A stage may have symbols.
  Expr Replaces(const TileFill& other) const;

  // These take an element of its tensor.
  std::vector<Expr> TileCoordinate(const std::vector<Expr>& element) const;
  Expr InTile(const std::vector<Expr>& element) const;
  // Whether the element gets one of the source's, which it does not beyond the source's edge.
  Expr Delivers(const std::vector<Expr>& element) const;
};

// Whether two places are the same, as far as a few values of the symbols show.
bool LookAlike(const std::vector<Expr>& one, const std::vector<Expr>& other);

// Sorts transfers into fills. That only guesses the author's intent: each fill is then proved.
class Fills {
 public:
  // The fill that this continues, if any.
  const TileFill* Continued(const Contribution& contribution) const;
  void Add(size_t step, const Contribution& contribution, Transfer transfer);

  const std::deque<TileFill>& all() const { return fills_; }

 private:
  bool StartsAfresh(const TileFill& fill, const Contribution& contribution) const;
  // Whether a step after `step` has `tensor` on this side.
  bool IsTouchedAfter(size_t step, const Tensor& tensor, Side side) const;

  std::deque<TileFill> fills_;
};

}  // namespace atomcheck
