#include "src/contents/fills.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "src/expr/fold.h"
#include "src/expr/sweep.h"
#include "src/layout/layout.h"

namespace atomcheck {
namespace {

std::vector<std::vector<Int>> Samples(const std::vector<Expr>& place) {
  Assignment second;
  Assignment highest;
  for (const Expr& variable : VariablesIn(place)) {
    const Bounds& bounds = variable.bounds();
    second.Set(variable, std::min(bounds.low + variable.variable().step, bounds.high));
    highest.Set(variable, bounds.high);
  }
  return {Assignment()(place), second(place), highest(place)};
}

// Stages come round within a few values of their symbols.
bool LookAlikeSomewhere(const std::vector<Expr>& one, const std::vector<Expr>& other) {
  constexpr int64_t kValues = 16;
  const Expr are_equal = AllEqual(one, other);
  for (const Expr& variable : VariablesIn({are_equal})) {
    const Bounds& bounds = variable.bounds();
    for (int64_t i = 1; i < kValues; ++i) {
      Assignment at;
      at.Set(variable, std::min(bounds.low + i * variable.variable().step, bounds.high));
      if (at(are_equal) != 0) return true;
    }
  }
  return std::ranges::contains(Samples({are_equal}), std::vector<Int>{1});
}

bool IsOneTile(const View& one, const View& other) {
  return one.tensor == other.tensor && LookAlike(one.origin, other.origin);
}

bool IsStoreOfBoxes(const Contribution& contribution) {
  return contribution.manner == Manner::kBoxes && contribution.to.tensor->space == Space::kGlobal;
}

// A tile is known by its place on the chip, and for a store of boxes that is where it comes from.
bool AimAtOneTile(const Contribution& one, const Contribution& other) {
  if (one.to.tensor != other.to.tensor || one.to_cta != other.to_cta) return false;
  if (IsStoreOfBoxes(one) && IsStoreOfBoxes(other))
    return one.from_cta == other.from_cta && IsOneTile(one.from, other.from);
  return one.to.tensor->space == Space::kGlobal || IsOneTile(one.to, other.to);
}

// Such a store moves nothing, so it cannot be what a store to another place continues.
bool StoresBeyondTheEdge(const Contribution& contribution) {
  const View& to = contribution.to;
  return IsStoreOfBoxes(contribution) &&
         Folded(to.Contains(std::vector<Expr>(to.modes.size(), 0))).Is(0) &&
         std::ranges::all_of(to.origin, [](const Expr& start) { return start.bounds().low >= 0; });
}

bool RepeatsABox(std::span<const PlacedTransfer> parts, const Contribution& contribution) {
  return contribution.manner == Manner::kBoxes &&
         std::ranges::any_of(parts, [&](const PlacedTransfer& part) {
           return LookAlike({part.contribution.start}, {contribution.start});
         });
}

// Raw steps may repeat each other in any part, so this marks each piece that they reach.
bool RawStepsLookFull(const TileFill& fill) {
  const std::vector<int64_t>& shape = fill.first().tile_shape;
  const int64_t element_bits = fill.tensor().type.bits;
  int64_t piece_bits = element_bits;
  for (const PlacedTransfer& part : fill.parts)
    piece_bits = std::gcd(piece_bits, Narrow(part.transfer.index.back().variable().step));
  std::vector<int64_t> reached_bits;
  for (const PlacedTransfer& part : fill.parts) {
    const Transfer& transfer = part.transfer;
    const std::vector<Expr> outputs = {
        transfer.guard,
        Flatten(transfer.coordinate, shape) * element_bits + transfer.bit_in_element};
    Substitution least;
    for (const Expr& variable : VariablesIn(outputs)) {
      if (!Contains(transfer.index, variable)) least.emplace_back(variable, variable.bounds().low);
    }
    const auto table = Tabulate(transfer.index, Substitute(outputs, least));
    const int64_t own_bits = Narrow(transfer.index.back().variable().step);
    for (size_t i = 0; i < table[0].size(); ++i) {
      for (int64_t bit = 0; bit < own_bits && table[0][i] != 0; bit += piece_bits)
        reached_bits.push_back(table[1][i] + bit);
    }
  }
  std::ranges::sort(reached_bits);
  const int64_t pieces = std::ranges::unique(reached_bits).begin() - reached_bits.begin();
  return Int{pieces} * piece_bits >= Int{Product(shape)} * element_bits;
}

bool LooksFull(const TileFill& fill) {
  if (fill.first().by_threads()) return RawStepsLookFull(fill);
  Int missing_bits = Int{Product(fill.first().tile_shape)} * fill.tensor().type.bits;
  std::set<std::vector<std::vector<Int>>> starts;
  for (const PlacedTransfer& part : fill.parts) {
    // A box counts whole, even where the tensor's edge clips it.
    const std::vector<Expr>& index = part.transfer.index;
    if (starts.insert(Samples({part.contribution.start})).second)
      missing_bits -= CountPoints(index) * index.back().variable().step;
  }
  return missing_bits <= 0;
}

std::set<const Tensor*> RootsOfSource(const std::deque<TileFill>& fills, const Contribution& next) {
  const View& source = next.from;
  std::set<const Tensor*> roots;
  for (const TileFill& fill : fills | std::views::reverse) {
    const View& filled = fill.first().to.view;
    if (filled.tensor != source.tensor || source.tensor->space == Space::kGlobal) continue;
    if (fill.parts.front().contribution.to_cta != next.from_cta) continue;
    if (LookAlikeSomewhere(filled.origin, source.origin))
      roots.insert(fill.roots.begin(), fill.roots.end());
    if (LookAlike(filled.origin, source.origin)) return roots;
  }
  roots.insert(source.tensor);
  return roots;
}

}  // namespace

bool LookAlike(const std::vector<Expr>& one, const std::vector<Expr>& other) {
  return Samples(one) == Samples(other);
}

bool TileFill::IsOfWholeTensor() const {
  return !tensor().in_memory() || (tensor().space == Space::kGlobal && first().by_threads());
}

bool TileFill::FillsEdges() const {
  return std::ranges::any_of(parts,
                             [](const PlacedTransfer& part) { return !part.transfer.reads.Is(1); });
}

bool TileFill::RelaysGlobalOtherThan(const Tensor* tensor) const {
  return std::ranges::any_of(
      roots, [&](const Tensor* root) { return root->space == Space::kGlobal && root != tensor; });
}

Expr TileFill::Replaces(const TileFill& other) const {
  if (&tensor() != &other.tensor() || tensor().space == Space::kGlobal ||
      parts.front().contribution.to_cta != other.parts.front().contribution.to_cta)
    return false;
  return Folded(InTile(other.first().to.view.origin));
}

std::vector<Expr> TileFill::TileCoordinate(const std::vector<Expr>& element) const {
  const View& view = first().to.view;
  std::vector<Expr> coordinate(view.modes.size());
  for (size_t i = 0; i < coordinate.size(); ++i) {
    const int mode = view.modes[i];
    if (mode != View::kNoMode)
      coordinate[i] = (element.at(mode) - view.origin[mode]) / view.step[i];
  }
  return coordinate;
}

Expr TileFill::InTile(const std::vector<Expr>& element) const {
  if (IsOfWholeTensor()) return true;
  const View& view = first().to.view;
  if (tensor().space == Space::kGlobal) {
    const std::vector<Expr> coordinate = TileCoordinate(element);
    const std::vector<int64_t>& shape = first().tile_shape;
    return AllEqual(view.Locate(coordinate), element) &&
           AllBelow(coordinate, {shape.begin(), shape.end()});
  }
  // On the chip a fill must cover the modes that it walks, which leaves the stage.
  Expr in_stage = true;
  for (int mode = 0; mode < std::ssize(element); ++mode) {
    if (!std::ranges::contains(view.modes, mode))
      in_stage = in_stage && Equal(element[mode], view.origin[mode]);
  }
  return in_stage;
}

Expr TileFill::Delivers(const std::vector<Expr>& element) const {
  const View& from = first().from.view;
  const bool may_be_clipped =
      from.tensor->space == Space::kGlobal && tensor().space != Space::kGlobal;
  return InTile(element) && first().block_exists &&
         (may_be_clipped ? from.Contains(TileCoordinate(element)) : Expr(true));
}

bool Fills::IsTouchedAfter(size_t step, const Tensor& tensor, Side side) const {
  return std::ranges::any_of(fills_, [&](const TileFill& fill) {
    return fill.last_step() > step && fill.first().end(side).view.tensor == &tensor;
  });
}

bool Fills::StartsAfresh(const TileFill& fill, const Contribution& next) const {
  const Contribution& first = fill.parts.front().contribution;
  if (StoresBeyondTheEdge(first) && !IsOneTile(first.to, next.to) && RepeatsABox(fill.parts, next))
    return true;
  const bool has_same_data = IsOneTile(first.from, next.from) && IsOneTile(first.to, next.to) &&
                             first.from_cta == next.from_cta && !fill.first().has_stand_in &&
                             !IsTouchedAfter(fill.first_step(), *next.from.tensor, Side::kDst);
  const bool may_be_replaced = std::ranges::any_of(fills_, [&](const TileFill& other) {
    return other.first_step() > fill.last_step() && !other.Replaces(fill).Is(0);
  });
  if (has_same_data && !may_be_replaced) return false;
  // A tile whose source ends early is never full, but it is used and then begun again.
  const bool was_used = IsStoreOfBoxes(next)
                            ? IsTouchedAfter(fill.last_step(), *next.from.tensor, Side::kDst)
                            : IsTouchedAfter(fill.last_step(), *next.to.tensor, Side::kSrc);
  return (was_used && RepeatsABox(fill.parts, next)) || LooksFull(fill);
}

const TileFill* Fills::Continued(const Contribution& next) const {
  if (next.manner == Manner::kWhole) return nullptr;
  for (const TileFill& fill : fills_ | std::views::reverse) {
    const Contribution& first = fill.parts.front().contribution;
    if (!fill.is_open || !AimAtOneTile(first, next)) continue;
    const bool is_alike = first.manner == next.manner && first.from.tensor == next.from.tensor;
    return is_alike && !StartsAfresh(fill, next) ? &fill : nullptr;
  }
  return nullptr;
}

void Fills::Add(size_t step, const Contribution& contribution, Transfer transfer) {
  const TileFill* const continued = Continued(contribution);
  std::set<const Tensor*> roots = RootsOfSource(fills_, contribution);
  TileFill* joined = nullptr;
  for (TileFill& fill : fills_) {
    if (&fill == continued) {
      joined = &fill;
    } else if (fill.is_open && AimAtOneTile(fill.parts.front().contribution, contribution)) {
      fill.is_open = false;
    }
  }
  if (!joined) joined = &fills_.emplace_back();
  joined->parts.push_back({step, contribution, std::move(transfer)});
  joined->roots.merge(roots);
}

}  // namespace atomcheck
