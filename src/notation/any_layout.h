// One value for a layout in any notation: CuTe's, and whatever acts on its offsets afterwards.
//
// Dividing or composing from the right changes only which offsets are asked for, so it works on
// all of them.
#pragma once

#include "src/notation/printed_layout.h"

namespace atomcheck {

class AnyLayout {
 public:
  explicit AnyLayout(Layout strides) : strides_(std::move(strides)) {}
  static AnyLayout Read(std::string_view text, const LayoutUse& use);

  const Layout& strides() const { return strides_; }
  // Throws unless nothing acts afterwards. `operation` names what needs that.
  const Layout& Alone(std::string_view operation) const;
  // Other strides before the same swizzle or formula.
  AnyLayout With(Layout strides) const;
  // Of a (thread, value) layout that came with one.
  const std::vector<int64_t>& tiler() const { return tiler_; }

  int64_t operator()(int64_t index) const;
  int64_t cosize() const;
  // Text that Read takes.
  std::string Text() const;

 private:
  TensorLayout AsTensorLayout() const;

  Layout strides_;
  int64_t offset_ = 0;
  Swizzle swizzle_;
  CoordinateMapPtr map_;
  std::vector<int64_t> tiler_;
};

}  // namespace atomcheck
