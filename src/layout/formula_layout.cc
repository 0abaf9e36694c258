#include "src/layout/formula_layout.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "src/expr/node_table.h"
#include "src/expr/sweep.h"
#include "src/layout/algebra.h"

namespace atomcheck {
namespace {

constexpr size_t kMostCoordinates = 16;
// The swizzles that are tried. Hardware has none beyond them.
constexpr int kMostFittedBits = 5, kHighestFittedBit = 16;
constexpr int64_t kLongestEdgesToSwizzle = 1 << 14;

// Whether it is a sum of the coordinates, each times something that has none of them.
bool IsAffine(const Expr& expr, const std::vector<Expr>& coordinate, SeenNodes& seen) {
  const auto is_free = [&](const Expr& part) { return Mentioned(coordinate, {part}).empty(); };
  if (!seen.Add(expr.id()) || expr.op() == Op::kVariable || is_free(expr)) return true;
  const bool is_scaling = expr.op() == Op::kMul && std::ranges::any_of(expr.operands(), is_free);
  return (is_scaling || expr.op() == Op::kAdd) &&
         std::ranges::all_of(expr.operands(),
                             [&](const Expr& part) { return IsAffine(part, coordinate, seen); });
}

// Of an affine formula.
Expr StrideOf(const Expr& expr, const Expr& variable) {
  if (Mentioned({variable}, {expr}).empty()) return 0;
  if (expr.op() == Op::kVariable) return 1;
  const Expr &a = expr.operands()[0], &b = expr.operands()[1];
  return expr.op() == Op::kAdd ? StrideOf(a, variable) + StrideOf(b, variable)
                               : StrideOf(a, variable) * b + a * StrideOf(b, variable);
}

TensorLayout AffineLayout(const LayoutFormula& formula) {
  const Expr& sum = formula.results[0];
  TensorLayout layout{.offset = Substitute(sum, Pair(formula.coordinate,
                                                     std::vector<Expr>(formula.extents.size())))};
  if (layout.offset.constant().value_or(-1) < 0)
    throw InputError(Cat("a formula must start at a number from 0 on, not at ", layout.offset));
  for (size_t i = 0; i < formula.extents.size(); ++i) {
    const Expr &extent = formula.extents[i], stride = StrideOf(sum, formula.coordinate[i]);
    layout.modes.push_back({{extent, stride, !extent.constant(), !stride.constant()}});
  }
  return layout;
}

// The values must be what strides give once the swizzle is undone.
std::optional<TensorLayout> FitUnder(const Swizzle& swizzle, const std::vector<int64_t>& extents,
                                     std::span<const int64_t> values) {
  const int64_t first = swizzle.Undo(values[0]);
  std::vector<Layout> modes;
  int64_t weight = 1;
  for (const int64_t extent : extents) {
    std::vector<int64_t> edge(extent);
    for (int64_t i = 0; i < extent; ++i) edge[i] = swizzle.Undo(values[i * weight]) - first;
    const std::optional<Layout> mode = FitLayout(edge);
    if (!mode) return std::nullopt;
    modes.push_back(*mode);
    weight *= extent;
  }
  const Layout whole(std::move(modes));
  // The far corner is the likeliest to differ.
  for (int64_t i = weight; i-- > 0;) {
    if (whole(i) != swizzle.Undo(values[i]) - first) return std::nullopt;
  }
  TensorLayout layout = TensorLayout::From(whole);
  layout.swizzle = swizzle;
  layout.offset = first;
  return layout;
}

std::optional<TensorLayout> FitCute(const std::vector<int64_t>& extents,
                                    std::span<const int64_t> values) {
  if (std::optional<TensorLayout> plain = FitUnder({}, extents, values)) return plain;
  if (std::reduce(extents.begin(), extents.end()) > kLongestEdgesToSwizzle) return std::nullopt;
  const int width = std::min(BitLength(std::ranges::max(values)), kHighestFittedBit);
  for (int bits = 1; bits <= kMostFittedBits; ++bits) {
    for (int base = 0; base < width; ++base) {
      for (int shift = bits; bits + base + shift <= width; ++shift) {
        if (std::optional<TensorLayout> layout = FitUnder({bits, base, shift}, extents, values))
          return layout;
      }
    }
  }
  return std::nullopt;
}

std::vector<int64_t> ValuesOf(const LayoutFormula& formula, const std::vector<int64_t>& extents) {
  if (Product(extents) > kMostMappedElements)
    throw InputError("a formula that is no sum of strides may have at most 2^22 elements");
  const std::vector<int64_t> values =
      Tabulate({formula.coordinate.rbegin(), formula.coordinate.rend()}, formula.results)[0];
  const auto least = std::ranges::min_element(values);
  if (*least >= 0) return values;
  throw InputError(Cat("this formula gives ", *least, " at (",
                       Join(Unflatten(least - values.begin(), extents), ","),
                       "), and an offset cannot be negative"));
}

}  // namespace

bool IsFormulaLayout(std::string_view text) {
  Scanner scanner(text);
  if (!scanner.Accept("(") || scanner.Name().empty() || !text.contains("->")) return false;
  const bool has_list = scanner.LooksAt(":") || scanner.LooksAt(",") || scanner.LooksAt(")");
  return has_list && Trim(text.substr(0, text.find("->"))).ends_with(')');
}

LayoutFormula ParseFormula(std::string_view text, const Scope& symbols,
                           const std::vector<int64_t>& shape) {
  Scanner scanner(text);
  LayoutFormula formula;
  Scope scope = symbols;
  scanner.Expect("(");
  do {
    const std::string name(scanner.Name());
    const size_t mode = formula.extents.size();
    if (name.empty() || mode == kMostCoordinates) scanner.Fail("at most 16 names of coordinates");
    const bool has_extent = scanner.Accept(":");
    if (!has_extent && mode >= shape.size())
      throw InputError(Cat('`', name, "` needs an extent, as in (", name, ":64), or a shape"));
    const Expr extent = has_extent ? ParseArithmetic(scanner, symbols) : shape[mode];
    if (extent.bounds().high < 1) throw InputError(Cat("an extent must be positive, not ", extent));
    formula.extents.push_back(extent);
    formula.coordinate.push_back(Expr::Index(name, extent.bounds().high));
    if (!scope.try_emplace(name, formula.coordinate.back()).second)
      throw InputError(Cat('`', name, "` names a symbol or another coordinate already"));
  } while (scanner.Accept(",") && !scanner.LooksAt(")"));
  scanner.Expect(")");
  scanner.Expect("->");
  const std::string_view body = Trim(scanner.Rest());
  const bool is_bracketed = body.starts_with('(') && body.ends_with(')');
  const std::vector<std::string_view> parts =
      is_bracketed ? SplitOutsideBrackets(body.substr(1, body.size() - 2), "([", ")]")
                   : std::vector{body};
  for (const std::string_view part : parts.size() > 1 ? parts : std::vector{body})
    formula.results.push_back(ParseExpr(part, scope));
  return formula;
}

std::string ToString(const LayoutFormula& formula) {
  std::vector<std::string> heads;
  heads.reserve(formula.extents.size());
  for (size_t i = 0; i < formula.extents.size(); ++i)
    heads.push_back(Cat(formula.coordinate[i], ':', formula.extents[i]));
  const std::string body = Join(formula.results, ", ");
  return Cat('(', Join(heads, ", "), ") -> ", formula.results.size() > 1 ? '(' + body + ')' : body);
}

LayoutFormula FormulaOver(const std::vector<Expr>& extents) {
  LayoutFormula formula{.extents = extents};
  for (const Expr& extent : extents) {
    formula.coordinate.push_back(
        Expr::Index(Cat('i', formula.coordinate.size()), extent.bounds().high));
  }
  return formula;
}

TensorLayout LayoutOfFormula(const LayoutFormula& formula) {
  if (formula.results.size() != 1)
    throw InputError("this formula gives several numbers, where one offset is needed");
  SeenNodes seen;
  if (IsAffine(formula.results[0], formula.coordinate, seen)) return AffineLayout(formula);
  for (const Expr& variable : VariablesIn(Concat(formula.extents, formula.results))) {
    if (Contains(formula.coordinate, variable)) continue;
    throw InputError(Cat("a formula with symbols must be a sum of strides; give `", variable,
                         "` a value, or write the layout as CuTe does"));
  }
  std::vector<int64_t> extents(formula.coordinate.size());
  std::ranges::transform(formula.coordinate, extents.begin(), ExtentOf);
  const std::vector<int64_t> values = ValuesOf(formula, extents);
  if (std::optional<TensorLayout> cute = FitCute(extents, values)) return *cute;
  const auto map = std::make_shared<CoordinateMap>(formula.coordinate, formula.results[0], values);
  TensorLayout layout = TensorLayout::From(map->dense());
  layout.map = map;
  return layout;
}

}  // namespace atomcheck
