// Runs of bits within bytes. Bit 0 is the lowest bit of byte 0.
#pragma once

#include <cstdint>
#include <cstring>

namespace atomcheck {

inline bool GetBit(const char* bytes, int64_t bit) {
  return (static_cast<unsigned char>(bytes[bit / 8]) >> (bit % 8) & 1) != 0;
}

inline void SetBit(char* bytes, int64_t bit, bool value) {
  const unsigned mask = 1U << (bit % 8);
  const unsigned old = static_cast<unsigned char>(bytes[bit / 8]);
  bytes[bit / 8] = static_cast<char>(value ? old | mask : old & ~mask);
}

inline void CopyBits(char* to, int64_t to_bit, const char* from, int64_t from_bit, int64_t bits) {
  if ((to_bit | from_bit | bits) % 8 == 0) {
    std::memmove(to + to_bit / 8, from + from_bit / 8, bits / 8);
    return;
  }
  for (int64_t i = 0; i < bits; ++i) SetBit(to, to_bit + i, GetBit(from, from_bit + i));
}

// These two take at most 64 bits.
inline uint64_t ReadBits(const char* bytes, int64_t bit, int64_t bits) {
  uint64_t value = 0;
  CopyBits(reinterpret_cast<char*>(&value), 0, bytes, bit, bits);
  return value;
}

inline void WriteBits(char* bytes, int64_t bit, int64_t bits, uint64_t value) {
  CopyBits(bytes, bit, reinterpret_cast<const char*>(&value), 0, bits);
}

}  // namespace atomcheck
