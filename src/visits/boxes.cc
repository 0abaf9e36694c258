#include "src/visits/boxes.h"

#include <numeric>

#include "src/formula/conditions.h"
#include "src/formula/division.h"

namespace atomcheck {
namespace {

std::vector<Box::Side> SidesAt(const std::vector<Formula>& coordinate) {
  std::vector<Box::Side> sides;
  for (const Formula& first : coordinate) sides.push_back({first});
  return sides;
}

// `column % N` is `column - N * q`, and dividing by the stride N puts that q among the rows.
Formula CarryOfARemainder(const TermDivision& division, const Formula& stride) {
  for (const AtomId id : division.quotient.atoms()) {
    Algebra& algebra = division.quotient.algebra();
    const FormulaAtom& atom = algebra[id];
    if (atom.kind == FormulaAtom::Kind::kQuotient && atom.second == stride && !stride.constant() &&
        !(division.quotient + algebra.Of(id)).Mentions(id) &&
        std::ranges::includes(division.remainder.atoms(), atom.first.atoms()))
      return algebra.Of(id);
  }
  return 0;
}

std::optional<Box> BoxOfRun(const Visit& visit, const TensorView& view) {
  const Formula offset_bits = visit.offset_bytes * kByteBits;
  const auto first_bit =
      static_cast<int64_t>(FloorMod<Int>(offset_bits.offset(), view.element_bits));
  const std::optional<std::vector<Formula>> coordinate = view.CoordinateAt(offset_bits - first_bit);
  if (!coordinate) return std::nullopt;
  const Formula end_bit = visit.size_bytes * kByteBits + first_bit;
  const Formula count = FloorQuotient(end_bit + view.element_bits - 1, view.element_bits);
  const size_t inner = view.Order()[0];
  if (!count.Is(1) && !view.modes[inner].stride.Is(1)) return std::nullopt;
  Box box{SidesAt(*coordinate), first_bit, first_bit != 0 || count * view.element_bits != end_bit};
  box.sides[inner].count = count;
  return box;
}

std::optional<Box> BoxOfTile(const Visit& visit, const TensorView& view) {
  const OpenMap& map = *visit.map;
  const auto is_one = [](const Expr& stride) { return stride.Is(1); };
  const std::optional<std::vector<Formula>> start =
      view.CoordinateAt(visit.offset_bytes * kByteBits);
  if (!start || map.shape.type->bits != view.element_bits ||
      !std::ranges::all_of(map.shape.element_strides, is_one))
    return std::nullopt;
  Box box{.sides = SidesAt(*start), .window = SidesAt(*start)};
  for (size_t dimension = 0; dimension < map.dims.size(); ++dimension) {
    const Formula stride_bits =
        dimension == 0 ? view.element_bits : map.strides_bytes[dimension - 1] * kByteBits;
    const auto fits = [&](size_t mode) {
      return view.modes[mode].stride * view.element_bits == stride_bits &&
             !std::ranges::contains(box.map_modes, mode);
    };
    const std::vector<size_t> modes = view.Order();
    const auto mode = std::ranges::find_if(modes, fits);
    if (mode == modes.end()) return std::nullopt;
    box.map_modes.push_back(*mode);
    box.window[*mode].count = map.dims[dimension];
    box.sides[*mode] = {(*start)[*mode] + visit.coords[dimension],
                        map.shape.box[dimension].constant().value()};
  }
  return box;
}

Box BytesOfMap(const Visit& visit) {
  const OpenMap& map = *visit.map;
  Formula span_bytes = FloorQuotient(map.dims[0] * map.shape.type->bits + kByteBits - 1, kByteBits);
  for (size_t i = 1; i < map.dims.size(); ++i)
    span_bytes = span_bytes + (map.dims[i] - 1) * map.strides_bytes[i - 1];
  const Box::Side all{visit.offset_bytes, span_bytes};
  return {.sides = {all}, .window = {all}};
}

}  // namespace

std::vector<size_t> TensorView::Order() const {
  std::vector<size_t> order(modes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t mode) {
    const Formula& stride = modes[mode].stride;
    size_t degree = 0;
    for (const Term& term : stride.terms()) degree = std::max(degree, term.monomial.size());
    return std::tuple(degree, stride.bounds().low, !modes[mode].extent.Is(1));
  });
  return order;
}

std::optional<std::vector<Formula>> TensorView::CoordinateAt(const Formula& offset_bits) const {
  std::vector<Formula> coordinate(modes.size());
  Formula left = offset_bits;
  for (const size_t mode : Order() | std::views::reverse) {
    if (modes[mode].extent.Is(1) && modes.size() > 1) continue;
    const TermDivision division = DivideTerms(left, modes[mode].stride * element_bits);
    const Formula carry = CarryOfARemainder(division, modes[mode].stride);
    coordinate[mode] = division.quotient + carry;
    left = division.remainder - carry * modes[mode].stride * element_bits;
  }
  return left.Is(0) ? std::optional(coordinate) : std::nullopt;
}

std::vector<TensorView> ViewsOf(const OpenTensor& tensor) {
  const int64_t bits = tensor.type.pitch_bits;
  std::vector<TensorView> views;
  if (!tensor.modes.empty()) views.push_back({tensor.modes, bits});
  if (tensor.is_dense)
    views.push_back({{{FloorQuotient(tensor.size_bytes * kByteBits, bits), 1}}, bits, true});
  views.push_back({{{tensor.size_bytes, 1}}, kByteBits, true});
  return views;
}

std::optional<Box> BoxOf(const Visit& visit, const TensorView& view) {
  if (!visit.map) return BoxOfRun(visit, view);
  if (visit.map->shape.interleave != Interleave::kNone) return std::nullopt;
  if (std::optional<Box> box = BoxOfTile(visit, view)) return box;
  const bool is_of_bytes = view.is_flat && view.element_bits == kByteBits;
  return is_of_bytes && visit.effect == Effect::kRead ? std::optional(BytesOfMap(visit))
                                                      : std::nullopt;
}

}  // namespace atomcheck
