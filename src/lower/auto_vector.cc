#include "src/lower/auto_vector.h"

#include <algorithm>
#include <numeric>

#include "src/expr/sweep.h"
#include "src/layout/algebra.h"
#include "src/lower/cute_limits.h"

namespace atomcheck {
namespace {

// No tile on the chip has more.
constexpr int64_t kMostReorderedElements = int64_t{1} << 21;

// How many elements a swizzle leaves together in every row. CuTe never vectorizes beyond that.
std::optional<int64_t> UnswizzledRun(const Tensor& tensor) {
  const TensorLayout& layout = tensor.layout;
  if (layout.swizzle.bits == 0) return std::nullopt;
  const int64_t units = int64_t{1} << layout.swizzle.base;
  return layout.pointer_bits == 0 ? units
                                  : CeilDiv(CheckedMul(units, kByteBits), layout.pointer_bits);
}

// A thread's slots are its values, and then the repeats of the tiling.
std::vector<Expr> CoordinateOfSlot(const Tiling& tiling, const Tile& tile, const Expr& thread,
                                   const Expr& slot) {
  return tiling.Coordinate(thread, slot % tiling.values(), slot / tiling.values(),
                           tiling.Repeats(tile.shape));
}

// Whether each thread's slice is all its slots, which registers then hold in order.
bool CopiesWholeSlices(const CopyStep& copy, const Tiling& tiling, const Tile& tile) {
  const std::vector<int64_t> tiler = tiling.TilerOfRank(tile.shape.size());
  const bool divides = std::ranges::equal(
      tile.shape, tiler, [](int64_t extent, int64_t width) { return extent % width == 0; });
  const bool has_fragment = !tile.from.tensor->tiling.inner_repeats.empty() ||
                            !tile.to.tensor->tiling.inner_repeats.empty();
  return divides && !has_fragment && !copy.predicated && copy.repeats.empty() &&
         copy.launched_threads.value_or(0) <= tiling.threads();
}

// Position in the run -> slot, for the run that starts at thread 0's first element.
Layout RunOfSlots(const Tiling& tiling, const Tile& tile, const Expr& slot) {
  if (!tile.from.tensor->in_memory() || !tile.to.tensor->in_memory()) return {ExtentOf(slot), 1};
  Tensor plain = *tile.to.tensor;
  plain.layout.swizzle = {};
  plain.layout.offset = 0;
  const Expr offset = StaticOffset({.tensor = &plain}, CoordinateOfSlot(tiling, tile, 0, slot));
  return RightInverse(FitLayout(Tabulate({slot}, {offset})[0]).value_or(Layout()));
}

// One tiling for the whole tile, whose values are the slots with `run` first.
std::optional<Tiling> WithRunFirst(const Layout& run, const Tiling& tiling, const Tile& tile,
                                   const Expr& slot) {
  const Layout order({run, Complement(run, ExtentOf(slot))});
  if (order.size() != ExtentOf(slot)) return std::nullopt;
  const Expr thread = Expr::Index("thread", tiling.threads());
  const Expr index = Flatten(CoordinateOfSlot(tiling, tile, thread, order(slot)), tile.shape);
  const std::optional<Layout> tv =
      FitLayout(Tabulate({slot, thread}, {index})[0], tiling.threads());
  if (!tv) return std::nullopt;
  return Tiling{*tv, tile.shape};
}

}  // namespace

int64_t CommonVectorBits(const Tiling& tiling, const Tile& tile, int64_t limit_bits) {
  const int64_t element_bits = tile.to.tensor->type.bits;
  const std::vector<int64_t> repeats = tiling.Repeats(tile.shape);
  const Expr value = Expr::Index("value", tiling.values());
  const Expr repeat = Expr::Index("repeat", Product(repeats));
  // Under a formula, the first thread does not speak for the others.
  const bool has_map = tiling.map || tile.from.tensor->layout.map || tile.to.tensor->layout.map;
  const Expr thread = Expr::Index("thread", has_map ? tiling.threads() : 1);
  const std::vector<Expr> coordinate = tiling.Coordinate(thread, value, repeat, repeats);
  int64_t width = std::gcd(tiling.values(), int64_t{1} << BitLength(limit_bits / element_bits / 2));
  for (const View* view : {&tile.from, &tile.to}) {
    if (!view->tensor->in_memory()) continue;
    width = std::gcd(width, UnswizzledRun(*view->tensor).value_or(width));
    const std::vector<int64_t> offsets =
        Tabulate({thread, repeat, value}, {StaticOffset(*view, coordinate)})[0];
    const auto is_run_everywhere = [&] {
      for (int64_t i = 0; i < std::ssize(offsets); ++i) {
        const int64_t first = offsets[i - i % width];
        if (offsets[i] != first + i % width || first % width != 0) return false;
      }
      return true;
    };
    while (!is_run_everywhere()) width /= 2;
  }
  return width * element_bits;
}

Tiling InVectorOrder(const CopyStep& copy, const Tiling& tiling, const Tile& tile) {
  if (!CopiesWholeSlices(copy, tiling, tile) || tiling.cosize() > Product(tiling.tiler))
    return tiling;
  const int64_t slots = CheckedMul(tiling.values(), Product(tiling.Repeats(tile.shape)));
  if (CheckedMul(slots, tiling.threads()) > kMostReorderedElements) return tiling;
  const Expr slot = Expr::Index("slot", slots);
  const int64_t limit_bits = copy.atom.vectorizes_to_bits;
  try {
    const std::optional<Tiling> reordered =
        WithRunFirst(RunOfSlots(tiling, tile, slot), tiling, tile, slot);
    const bool is_wider = reordered && CommonVectorBits(*reordered, tile, limit_bits) >
                                           CommonVectorBits(tiling, tile, limit_bits);
    return is_wider ? *reordered : tiling;
  } catch (const NotALayout&) {
    return tiling;  // CuTe's algebra finds no run there either.
  }
}

}  // namespace atomcheck
