// CuTe's Swizzle<B,M,S>: XORs the B bits that start at M+S into the B bits that start at M.
// Sw<3,3,3> sends 64 to 72. A negative S moves the bits at M upwards instead.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <string>

#include "src/base/text.h"
#include "src/expr/expr.h"

namespace atomcheck {

struct Swizzle {
  int bits = 0;
  int base = 0;
  int shift = 0;

  // On an expression, or on a number that is not negative.
  template <typename Offset>
  Offset operator()(const Offset& offset) const {
    return offset ^ Key(offset);
  }

  // Where its two fields do not overlap, a swizzle undoes itself. Where they do, each round mends
  // `shift` more bits.
  template <typename Offset>
  Offset Undo(const Offset& swizzled) const {
    Offset offset = swizzled;
    for (int mended = 0; mended < bits && shift != 0; mended += std::abs(shift))
      offset = swizzled ^ Key(offset);
    return offset;
  }

  // Offsets stay within aligned blocks of this size.
  int64_t block() const {
    return bits == 0 ? 1 : int64_t{1} << (bits + base + std::max(-shift, 0));
  }
  // The pattern repeats after this many offsets.
  int64_t period() const { return bits == 0 ? 1 : int64_t{1} << (bits + base + std::abs(shift)); }

  bool operator==(const Swizzle&) const = default;

 private:
  // The bits that are read, moved to where they act.
  template <typename Offset>
  Offset Key(const Offset& offset) const {
    return offset / (int64_t{1} << (base + std::max(shift, 0))) % (int64_t{1} << bits) *
           (int64_t{1} << (base + std::max(-shift, 0)));
  }
};

inline std::string ToString(const Swizzle& swizzle) {
  return Cat("Sw<", swizzle.bits, ',', swizzle.base, ',', swizzle.shift, '>');
}

}  // namespace atomcheck
