// PTX's integer instructions, on values whose bits are known only by where they came from.
//
// `(x << 8) | 1` is a 1, seven zeros and then x's bits. Anything that mixes two unknown bits is
// unknown.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "src/catalogue/atom.h"
#include "src/import/imported/bit_route.h"

namespace atomcheck {

// Into an operation's source or destination.
struct Pointer {
  Side side;
  int64_t offset_bytes = 0;
  std::optional<Space> space;  // Once it has been converted to one.
};

struct PtxValue {
  std::array<BitSource, 64> bits{};
  std::optional<Pointer> pointer;

  static PtxValue Number(uint64_t number);
  // If that many low bits are all known.
  std::optional<uint64_t> AsNumber(int width) const;
};

// "shr.s32" -> {"shr", "s32"}.
struct PtxOperation {
  std::vector<std::string_view> words;

  bool Has(std::string_view word) const;
  // Of its last type, which is the source's for cvt. A predicate has one bit. 0 if it has no type.
  int width() const;
  bool is_signed() const { return words.back().starts_with('s'); }
};

// Nothing if this is no instruction that only computes a register from registers.
std::optional<PtxValue> Compute(const PtxOperation& operation, const std::vector<PtxValue>& inputs);

// The low `width` bits, with zeros or the sign above them.
PtxValue Extended(PtxValue value, int width, bool is_signed);

}  // namespace atomcheck
