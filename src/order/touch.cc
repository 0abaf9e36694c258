#include "src/order/touch.h"

#include <algorithm>

#include "src/expr/fold.h"
#include "src/ir/tensor_memory.h"

namespace atomcheck {

Treatment Treatment::Of(const Move& move) {
  if (move.reduction) return {move.reduction, move.format, move.run_bits};
  return {.fill = move.fill, .rounds_to_tf32 = move.rounds_to_tf32};
}

std::vector<Expr> Touch::variables() const {
  return label ? Concat(access.index, {label->bit}) : access.index;
}

Touch Touch::Twin(Substitution also) const {
  const std::vector<Expr> own = variables();
  std::ranges::copy(Pair(own, Twins(own)), std::back_inserter(also));
  Touch twin = *this;
  Access& moved = twin.access;
  moved.index = Substitute(moved.index, also);
  for (Expr* expr : {&moved.guard, &moved.bit, &moved.thread}) *expr = Substitute(*expr, also);
  if (!twin.label) return twin;
  twin.label->element = Substitute(twin.label->element, also);
  for (Expr* expr : {&twin.label->bit, &twin.label->bit_in_element})
    *expr = Substitute(*expr, also);
  return twin;
}

bool HaveOneGeometry(const Tensor& one, const Tensor& other) {
  if (&one == &other) return true;
  if (!one.in_memory() || one.space != other.space || one.type.bits != other.type.bits ||
      !std::ranges::equal(one.shape(), other.shape(), IsSameFormula)) {
    return false;
  }
  const std::vector<Expr> element = CoordinateVariables(one.shape());
  return IsSameFormula(one.BitAddress(element), other.BitAddress(element));
}

Expr Overlaps(const Access& access, const Expr& first_bit, const Expr& bits) {
  return access.bit < first_bit + bits && first_bit < access.bit + access.run_bits;
}

std::function<std::string(const Assignment&)> NamerOf(const Touch& touch,
                                                      const Expr& address_bits) {
  if (!touch.label) {
    return [address_bits, space = touch.access.space](const Assignment& at) {
      if (space == Space::kTensorMemory)
        return TmemPlaceText(at(address_bits)) + " of tensor memory";
      return Cat("byte ", FloorDiv<Int>(at(address_bits), kByteBits), " of ", space, " memory");
    };
  }
  const Label& label = *touch.label;
  const Expr in_run = Max(Min(address_bits - touch.access.bit, touch.access.run_bits - 1), 0);
  const Expr piece = in_run / label.piece_bits() * label.piece_bits();
  return [name = label.tensor->name, element = Substitute(label.element, {{label.bit, piece}})](
             const Assignment& at) { return ElementName(name, at(element)); };
}

}  // namespace atomcheck
