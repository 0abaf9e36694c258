// Scalar instructions, on values whose bits are known only by where they came from.
//
// `(x << 8) | 1` is a 1, seven zeros and then x's bits. Anything that mixes two unknown bits is
// unknown.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "src/catalogue/atom.h"
#include "src/import/imported/bit_route.h"
#include "src/scalar/scalar.h"

namespace atomcheck {

inline constexpr int kWidestValueBits = 64;

// Into an operation's source or destination.
struct TracedPointer {
  Side side;
  int64_t offset_bytes = 0;
  std::optional<Space> space;  // Once it has been converted to one.
};

struct PtxValue {
  std::array<BitSource, kWidestValueBits> bits{};
  std::optional<TracedPointer> pointer;

  static PtxValue Number(uint64_t number);
  // If that many low bits are all known.
  std::optional<uint64_t> AsNumber(int width) const;
};

// A value for each of its outputs.
std::vector<PtxValue> FollowBits(const ScalarInstruction& scalar,
                                 const std::vector<PtxValue>& inputs);

// Nothing if that is no small step forwards.
std::optional<TracedPointer> Advanced(std::optional<TracedPointer> pointer, uint64_t bytes);

// The low `width` bits, with zeros or the sign above them.
PtxValue Extended(PtxValue value, int width, bool is_signed);

}  // namespace atomcheck
