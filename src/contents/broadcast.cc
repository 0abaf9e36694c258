#include "src/contents/broadcast.h"

#include <algorithm>

#include "src/expr/multiples.h"

namespace atomcheck {
namespace {

using Digit = Broadcast::Digit;

Expr ValueOf(const Digit& digit, const std::vector<Expr>& coordinate) {
  return coordinate[digit.mode] / digit.weight % digit.extent;
}

// Whether an element's address is the same for every value of the digit.
bool Ignores(const View& view, const Digit& digit) {
  const int mode = view.modes[digit.mode];
  if (!view.tensor->in_memory() || mode == View::kNoMode || view.step[digit.mode] != 1)
    return false;
  const std::vector<SymbolicLeaf>& leaves = view.tensor->layout.modes[mode];
  const int64_t span = CheckedMul(digit.weight, digit.extent);
  Expr weight = 1;
  for (const SymbolicLeaf& leaf : leaves) {
    const Expr next_weight = weight * leaf.extent;
    const bool moves = !leaf.stride.Is(0) && !leaf.extent.Is(1);
    const bool is_lower = IsMultiple(digit.weight, next_weight).Is(1);
    const bool is_higher = IsSurelyMultiple(weight, span);
    if (moves && !((is_lower || is_higher) && IsSurelyMultiple(view.origin[mode], span)))
      return false;
    weight = next_weight;
  }
  return true;
}

// A repeat that is filled with zeros is not like one that is read, so the source's edge must not
// fall between them.
bool FillsAlike(const Transfer& transfer, const Digit& digit) {
  const View& from = transfer.from.view;
  const int mode = from.modes[digit.mode];
  const int64_t span = CheckedMul(digit.weight, digit.extent);
  return transfer.reads.Is(1) || (IsSurelyMultiple(from.origin[mode], span) &&
                                  IsSurelyMultiple(from.tensor->shape()[mode], span));
}

// One for each leaf of stride 0 that the destination has within the tile.
std::vector<Digit> DigitsOfDestination(const Transfer& transfer) {
  const View& to = transfer.to.view;
  std::vector<Digit> digits;
  for (size_t i = 0; i < to.modes.size() && to.tensor->in_memory(); ++i) {
    if (to.modes[i] == View::kNoMode) continue;
    int64_t weight = 1;
    for (const SymbolicLeaf& leaf : to.tensor->layout.modes[to.modes[i]]) {
      const int64_t extent =
          Narrow(std::min<Int>(leaf.extent.bounds().high, CeilDiv(transfer.tile_shape[i], weight)));
      if (leaf.stride.Is(0) && extent > 1) digits.push_back({i, weight, extent});
      weight = CheckedMul(weight, std::max<int64_t>(extent, 1));
    }
  }
  return digits;
}

}  // namespace

Broadcast::Broadcast(std::span<const Transfer> transfers)
    : digits_(DigitsOfDestination(transfers.front())) {
  std::erase_if(digits_, [&](const Digit& digit) {
    return !std::ranges::all_of(transfers, [&](const Transfer& t) {
      return Ignores(t.from.view, digit) && Ignores(t.to.view, digit) && FillsAlike(t, digit);
    });
  });
}

int64_t Broadcast::repeats() const {
  int64_t count = 1;
  for (const Digit& digit : digits_) count = CheckedMul(count, digit.extent);
  return count;
}

Expr Broadcast::RepeatAt(const std::vector<Expr>& coordinate) const {
  Expr repeat = 0;
  for (const Digit& digit : digits_) repeat = repeat * digit.extent + ValueOf(digit, coordinate);
  return repeat;
}

std::vector<Expr> Broadcast::FirstRepeat(std::vector<Expr> coordinate) const {
  for (const Digit& digit : digits_) {
    Expr& entry = coordinate[digit.mode];
    const int64_t span = CheckedMul(digit.weight, digit.extent);
    entry = entry / span * span + entry % digit.weight;
  }
  return coordinate;
}

}  // namespace atomcheck
