// A layout as a formula of its coordinates: "(r:64, c:64) -> 64 * r + (c ^ r % 8 * 8)".
//
// Most such formulas are one of CuTe's layouts, with or without a swizzle, and become it. The rest
// keep a CoordinateMap.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "src/expr/syntax.h"
#include "src/layout/tensor_layout.h"

namespace atomcheck {

// Whether it starts with names in brackets, and an arrow.
bool IsFormulaLayout(std::string_view text);

struct LayoutFormula {
  std::vector<Expr> coordinate;  // Variables.
  std::vector<Expr> extents;
  std::vector<Expr> results;  // An offset, or the coordinates of a tile.
};
// `shape` gives the extents where the text has none.
LayoutFormula ParseFormula(std::string_view text, const Scope& symbols = {},
                           const std::vector<int64_t>& shape = {});
std::string ToString(const LayoutFormula& formula);

// With variables for a coordinate within these extents, and no result yet.
LayoutFormula FormulaOver(const std::vector<Expr>& extents);

TensorLayout LayoutOfFormula(const LayoutFormula& formula);

}  // namespace atomcheck
