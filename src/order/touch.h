// An access as one of a program's many: when it happens, and which others it can meet.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "src/expr/evaluate.h"
#include "src/ir/access.h"
#include "src/ir/move.h"
#include "src/ir/subject.h"
#include "src/ir/tensor.h"
#include "src/order/timeline.h"

namespace atomcheck {

// Addresses can be compared within a region. Two regions are taken to lie apart.
struct Region {
  Space space = Space::kGlobal;
  int64_t cta = 0;
  // The tensor or map that may lie anywhere. With none, addresses are the space's own.
  std::optional<Subject> anchor;

  bool operator==(const Region&) const = default;
};

// Which element each piece of an access's runs is.
struct Label {
  const Tensor* tensor = nullptr;
  Expr bit;  // A variable: where the piece starts in its run. Its step is a piece.
  std::vector<Expr> element;
  Expr bit_in_element;
  // Whether other claims hold the access to this. If not, it serves only to name things.
  bool is_proved = false;

  int64_t piece_bits() const { return Narrow(bit.variable().step); }
};

// What a write does to its data on the way.
struct Treatment {
  std::optional<Reduction> reduction;
  NumberFormat format = NumberFormat::kUnsigned;
  int64_t operand_bits = 0;  // Of a reduction.
  uint16_t fill = 0;
  bool rounds_to_tf32 = false;

  static Treatment Of(const Move& move);
  bool operator==(const Treatment&) const = default;
};

struct Touch {
  Access access;  // Its guard says which blocks make it, too.
  Region region;
  Moment moment;
  Location location;
  std::optional<Label> label;
  Treatment treatment;

  size_t step() const { return moment.step; }
  // Whether the label is this tensor's.
  bool IsOf(const Tensor& tensor) const { return label && label->tensor == &tensor; }
  // Those of the access and of the label. The block's are not among them.
  std::vector<Expr> variables() const;
  // The same over new variables, and with these substitutions, for claims about two points.
  Touch Twin(Substitution also = {}) const;
};

// Whether two tensors have the same elements at the same addresses.
bool HaveOneGeometry(const Tensor& one, const Tensor& other);

// Whether a run of `access` has one of the `bits` that start at `first_bit`.
Expr Overlaps(const Access& access, const Expr& first_bit, const Expr& bits);

// Names what the touch reaches at `address_bits`: "sA(3,8)", or "byte 512 of shared memory".
std::function<std::string(const Assignment&)> NamerOf(const Touch& touch, const Expr& address_bits);

}  // namespace atomcheck
