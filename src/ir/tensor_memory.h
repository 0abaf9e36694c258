// Blackwell's tensor memory: 128 lanes of 512 columns of 32 bits.
//
// An instruction's address is lane << 16 | column. In bits, as CuTe counts too, that is
// lane * 2^21 + column * 32 + bit, so most addresses name nothing. An image leaves those gaps out.
#pragma once

#include <string>

#include "src/expr/expr.h"
#include "src/ir/hardware.h"

namespace atomcheck {

inline constexpr int64_t kTmemLanes = 128;
inline constexpr int64_t kTmemColumns = 512;
inline constexpr int64_t kTmemCellBits = 32;
inline constexpr int64_t kTmemLaneBits = kTmemColumns * kTmemCellBits;
inline constexpr int64_t kTmemLanePitchBits = kTmemCellBits << 16;
inline constexpr int64_t kTmemImageBytes = kTmemLanes * kTmemLaneBits / kByteBits;

// What the addresses that instructions take count.
constexpr int64_t AddressUnitBits(Space space) {
  return space == Space::kTensorMemory ? kTmemCellBits : kByteBits;
}

// Where an address lies in its space's image.
inline Expr ImageBit(Space space, const Expr& address_bits) {
  if (space != Space::kTensorMemory) return address_bits;
  return address_bits / kTmemLanePitchBits * kTmemLaneBits + address_bits % kTmemLanePitchBits;
}

inline Expr IsInTensorMemory(const Expr& address_bits) {
  return IsBelow(address_bits, kTmemLanes * kTmemLanePitchBits) &&
         address_bits % kTmemLanePitchBits < kTmemLaneBits;
}

// "lane 32, column 8".
inline std::string TmemPlaceText(Int address_bits) {
  return Cat("lane ", FloorDiv<Int>(address_bits, kTmemLanePitchBits), ", column ",
             FloorMod<Int>(address_bits, kTmemLanePitchBits) / kTmemCellBits);
}

}  // namespace atomcheck
