#include "src/notation/thread_layout.h"

#include <algorithm>

#include "src/expr/sweep.h"
#include "src/layout/formula_layout.h"
#include "src/layout/parse.h"

namespace atomcheck {
namespace {

// A coordinate beyond its extent would pass for another element once it is flattened.
std::vector<int64_t> TileHolding(const LayoutFormula& formula, std::vector<int64_t> shape) {
  if (CountPoints(formula.coordinate) > kMostMappedElements)
    throw InputError("a formula over threads may have at most 2^22 elements");
  const bool is_given = !shape.empty();
  if (is_given && shape.size() != formula.results.size())
    throw InputError(Cat("this formula needs a tile of ", formula.results.size(), " dimensions"));
  shape.resize(formula.results.size());
  const auto table = Tabulate(formula.coordinate, formula.results);
  for (size_t i = 0; i < shape.size(); ++i) {
    const auto [least, most] = std::ranges::minmax(table[i]);
    if (!is_given) shape[i] = CheckedAdd<int64_t>(most, 1);
    if (least >= 0 && most < shape[i]) continue;
    throw InputError(Cat("coordinate ", i, " of this formula reaches ", least < 0 ? least : most,
                         ", which is outside its tile"));
  }
  return shape;
}

}  // namespace

Tiling ThreadLayoutOf(const PrintedLayout& printed, std::vector<int64_t> shape) {
  if (printed.space.value_or(Space::kRegisters) != Space::kRegisters && printed.linear)
    throw InputError(Cat("this layout is of ", *printed.space, " memory, not of threads"));
  Tiling tiling{.tiler = printed.tiler};
  const std::string text = printed.CuteText(0);
  TensorLayout layout;
  if (IsFormulaLayout(text)) {
    LayoutFormula formula = ParseFormula(text);
    if (formula.results.size() > 1) {
      tiling.tiler = TileHolding(formula, std::move(shape));
      formula.results = {Flatten(formula.results, tiling.tiler)};
    }
    layout = LayoutOfFormula(formula);
  } else if (printed.swizzle == Swizzle{} && !text.starts_with("Sw<")) {
    tiling.tv = ParseLayout(text);
    if (tiling.tv.rank() != 2) throw InputError("a (thread, value) layout has two modes");
    return tiling;
  } else if (printed.swizzle_unit == SwizzleUnit::kBytes) {
    throw InputError("a (thread, value) layout cannot have a swizzle of bytes");
  } else {
    layout = ParseTensorLayout(text);
  }
  if (layout.rank() != 2) throw InputError("a (thread, value) layout has two modes");
  tiling.tv = *layout.Concrete();
  tiling.map = layout.map;
  if (layout.swizzle.bits == 0 && layout.offset.Is(0)) return tiling;
  // A tiling has no swizzle or offset of its own.
  const std::vector<Expr> point = FormulaOver(layout.shape()).coordinate;
  const Expr index = layout.swizzle(layout.PlainOffset(point));
  if (CountPoints(point) > kMostMappedElements)
    throw InputError("a swizzled (thread, value) layout may have at most 2^22 elements");
  tiling.map =
      std::make_shared<CoordinateMap>(point, index, Tabulate({point[1], point[0]}, {index})[0]);
  tiling.tv = tiling.map->dense();
  return tiling;
}

}  // namespace atomcheck
