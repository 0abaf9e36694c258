#include "src/ir/tensor.h"

#include "src/expr/syntax.h"
#include "src/layout/algebra.h"

namespace atomcheck {
namespace {

// A swizzle may move an element anywhere within its aligned block.
Expr BlockStart(const Expr& offset, int64_t block) { return offset / block * block; }

}  // namespace

Expr Tiling::Index(const Expr& thread, const Expr& value) const {
  if (!map) return tv(thread, value);
  return tv == map->dense() ? map->Of({thread, value}) : (*map)(tv(thread, value));
}

std::string Tiling::Text() const {
  TensorLayout layout = TensorLayout::From(tv);
  layout.map = map;
  return map ? ToString(layout) : ToString(tv);
}

std::vector<int64_t> Tiling::TilerOfRank(size_t rank) const {
  std::vector<int64_t> extents = tiler;
  extents.resize(std::max(rank, tiler.size()), 1);
  return extents;
}

std::vector<int64_t> Tiling::Repeats(const std::vector<int64_t>& shape) const {
  std::vector<int64_t> repeats = TilerOfRank(shape.size());
  for (size_t i = 0; i < repeats.size(); ++i) {
    repeats[i] = i < shape.size() ? CeilDiv(shape[i], repeats[i]) : 1;
  }
  return repeats;
}

std::vector<Expr> Tiling::Coordinate(const Expr& thread, const Expr& value, const Expr& repeat,
                                     const std::vector<int64_t>& repeats) const {
  const bool has_surplus = thread.bounds().high >= threads();
  std::vector<Expr> coordinate =
      Unflatten(Index(has_surplus ? thread % threads() : thread, value), tiler);
  if (has_surplus && map) throw InputError("a formula does not say what further threads hold");
  if (has_surplus) {
    const Leaf last = Coalesce(tv.mode(0)).leaves().back();
    const std::vector<Expr> step = Unflatten(last.stride, tiler);
    for (size_t i = 0; i < coordinate.size(); ++i) {
      coordinate[i] = coordinate[i] + thread / threads() * last.extent * step[i];
    }
  }
  coordinate.resize(repeats.size());
  const std::vector<int64_t> extents = TilerOfRank(repeats.size());
  const std::vector<Expr> tile = Unflatten(repeat, repeats);
  for (size_t i = 0; i < coordinate.size(); ++i) {
    coordinate[i] = coordinate[i] + tile[i] * extents[i];
  }
  return coordinate;
}

Layout Tiling::Slots(const std::vector<int64_t>& repeats) const {
  int64_t stride = values() / Product(inner_repeats);
  std::vector<Leaf> value_leaves = {{stride, 1}};
  std::vector<Leaf> repeat_leaves;
  for (size_t i = 0; i < repeats.size(); ++i) {
    value_leaves.push_back({i < inner_repeats.size() ? inner_repeats[i] : 1, stride});
    stride = CheckedMul(stride, value_leaves.back().extent);
    repeat_leaves.push_back({repeats[i], stride});
    stride = CheckedMul(stride, repeats[i]);
  }
  return CoalesceModes(
      Layout({Layout::FromLeaves(value_leaves), Layout::FromLeaves(repeat_leaves)}));
}

std::vector<Expr> Tensor::shape() const {
  return in_memory() ? layout.shape()
                     : std::vector<Expr>(register_shape.begin(), register_shape.end());
}

Expr Tensor::PlainBitAddress(const std::vector<Expr>& coordinate) const {
  return base_bytes * kByteBits + layout.PlainOffset(coordinate) * type.pitch_bits;
}

Expr Tensor::BitAddress(const std::vector<Expr>& coordinate) const {
  const Expr plain = PlainBitAddress(coordinate);
  const Expr slot = layout.pointer_bits == 0
                        ? base_bytes * kByteBits +
                              layout.swizzle(layout.PlainOffset(coordinate)) * type.pitch_bits
                        : layout.swizzle(plain / kByteBits) * kByteBits + plain % kByteBits;
  if (type.pitch_bits == type.bits) return slot;
  return BlockStart(slot, kChunkBits) + slot % kChunkBits / type.pitch_bits * type.bits;
}

Expr Tensor::FirstBit() const {
  const Expr offset = layout.LeastPlainOffset();
  const int64_t block = layout.swizzle.block();
  const Expr first =
      layout.pointer_bits == 0
          ? base_bytes * kByteBits + BlockStart(offset, block) * type.pitch_bits
          : BlockStart(base_bytes * kByteBits + offset * type.pitch_bits, block * kByteBits);
  return type.pitch_bits == type.bits ? first : BlockStart(first, kChunkBits);
}

Expr Tensor::EndBit() const {
  const Expr offset = layout.GreatestPlainOffset();
  const int64_t block = layout.swizzle.block();
  if (layout.pointer_bits == 0)
    return base_bytes * kByteBits + (BlockStart(offset, block) + block) * type.pitch_bits;
  const Expr last_bit = base_bytes * kByteBits + (offset + 1) * type.pitch_bits - 1;
  return BlockStart(last_bit, block * kByteBits) + block * kByteBits;
}

std::vector<Expr> Tensor::CoordinateAt(const Expr& address_bits) const {
  ConcreteLayout();
  const Expr slot_bits = type.pitch_bits == type.bits
                             ? address_bits
                             : address_bits / kChunkBits * kChunkBits +
                                   address_bits % kChunkBits / type.bits * type.pitch_bits;
  const Expr base_bits = base_bytes * kByteBits;
  const Expr offset = layout.pointer_bits == 0
                          ? layout.swizzle.Undo((slot_bits - base_bits) / type.pitch_bits)
                          : (layout.swizzle.Undo(slot_bits / kByteBits) * kByteBits +
                             slot_bits % kByteBits - base_bits) /
                                type.pitch_bits;
  return layout.CoordinateOfPlain(offset);
}

Layout Tensor::ConcreteLayout() const {
  const std::optional<Layout> concrete = layout.Concrete();
  if (!concrete) throw InputError(Cat("this step needs `", name, "` to have no symbols"));
  return *concrete;
}

int64_t Tensor::slots() const {
  return CheckedMul(tiling.values(), Product(tiling.Repeats(register_shape)));
}

std::vector<Expr> Tensor::CoordinateOfSlot(const Expr& thread, const Expr& slot) const {
  const std::vector<int64_t> repeats = tiling.Repeats(register_shape);
  const Expr index =
      slot.bounds().high < slots()
          ? RightInverse(tiling.Slots(repeats))(slot)
          : RightInverse(tiling.Slots(repeats))(slot % slots()) + slot / slots() * slots();
  return tiling.Coordinate(thread, index % tiling.values(), index / tiling.values(), repeats);
}

std::string ElementName(const std::string& tensor, const std::vector<Int>& coordinate) {
  return Cat(tensor, '(', Join(coordinate, ","), ')');
}

int64_t ConcreteValue(const Expr& expr, std::string_view what) {
  const std::optional<Int> value = expr.constant();
  if (!value) throw InputError(Cat(what, " must be a number here, not `", expr, '`'));
  return Narrow(*value);
}

std::vector<int64_t> ConcreteValues(const std::vector<Expr>& exprs, std::string_view what) {
  std::vector<int64_t> values;
  values.reserve(exprs.size());
  for (const Expr& expr : exprs) values.push_back(ConcreteValue(expr, what));
  return values;
}

std::vector<Expr> CoordinateVariables(const std::vector<Expr>& shape) {
  std::vector<Expr> variables;
  variables.reserve(shape.size());
  for (const Expr& extent : shape) {
    variables.push_back(Expr::Index(Cat('i', variables.size()), extent.bounds().high));
  }
  return variables;
}

}  // namespace atomcheck
