#include "src/notation/any_layout.h"

#include "src/layout/formula_layout.h"
#include "src/layout/parse.h"
#include "src/notation/thread_layout.h"

namespace atomcheck {

AnyLayout AnyLayout::Read(std::string_view text, const LayoutUse& use) {
  const PrintedLayout printed = ReadPrintedLayout(text, use);
  const bool is_formula = IsFormulaLayout(printed.text);
  if (!printed.tiler.empty() || (is_formula && ParseFormula(printed.text).results.size() > 1)) {
    const Tiling tiling = ThreadLayoutOf(printed, use.shape);
    AnyLayout layout(tiling.tv);
    layout.map_ = tiling.map;
    layout.tiler_ = tiling.tiler;
    return layout;
  }
  if (!NameUnknowns(printed.text, "").symbols.empty())
    throw InputError("a layout by itself cannot have a `?`; a tensor's can");
  const TensorLayout whole = ParseTensorLayout(
      printed.CuteText(printed.element_bits == 0 ? kByteBits : printed.element_bits));
  // Only the text has the nesting.
  const size_t joint = printed.text.rfind(" o ");
  AnyLayout layout(
      is_formula ? *whole.Concrete()
                 : ParseLayout(printed.text.substr(joint == std::string::npos ? 0 : joint + 3)));
  layout.offset_ = ConcreteValue(whole.offset, "an offset");
  layout.swizzle_ = whole.swizzle;
  layout.map_ = whole.map;
  if (whole.pointer_bits == 0 || whole.swizzle.bits == 0) return layout;
  const int64_t bits = printed.element_bits != 0 ? printed.element_bits : use.element_bits;
  layout.swizzle_.base += BitLength(kByteBits) - BitLength(bits);
  if (!IsPowerOfTwo(bits) || layout.swizzle_.base < 0)
    throw InputError("a swizzle on bytes needs a type whose elements it keeps whole");
  return layout;
}

const Layout& AnyLayout::Alone(std::string_view operation) const {
  if (map_ || swizzle_.bits != 0 || offset_ != 0)
    throw InputError(Cat(operation, " needs a layout of strides alone, not ", Text()));
  return strides_;
}

AnyLayout AnyLayout::With(Layout strides) const {
  if (map_ && strides.cosize() > map_->dense().size())
    throw InputError(Cat("that reaches beyond the extents of ", Text()));
  AnyLayout other = *this;
  other.strides_ = std::move(strides);
  return other;
}

int64_t AnyLayout::operator()(int64_t index) const {
  const int64_t sum = CheckedAdd(strides_(index), offset_);
  return map_ ? (*map_)(sum) : Narrow(*swizzle_(Expr(sum)).constant());
}

int64_t AnyLayout::cosize() const {
  if (!map_) return strides_.cosize();
  int64_t greatest = 0;
  for (int64_t i = 0; i < strides_.size(); ++i) greatest = std::max(greatest, (*this)(i));
  return greatest + 1;
}

TensorLayout AnyLayout::AsTensorLayout() const {
  TensorLayout layout = TensorLayout::From(strides_);
  layout.map = map_;
  return layout;
}

std::string AnyLayout::Text() const {
  if (map_) return ToString(AsTensorLayout());
  return Cat(swizzle_.bits != 0 || offset_ != 0 ? Cat(swizzle_, " o ") : "",
             offset_ != 0 ? Cat(offset_, " o ") : "", strides_);
}

}  // namespace atomcheck
