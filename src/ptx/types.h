// The types that PTX's declarations and mnemonics name.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace atomcheck {

enum class PtxType : uint8_t {
  kPred,
  kB8,
  kB16,
  kB32,
  kB64,
  kB128,
  kU8,
  kU16,
  kU32,
  kU64,
  kS8,
  kS16,
  kS32,
  kS64,
  kU16x2,
  kS16x2,
  kF16,
  kF16x2,
  kBf16,
  kBf16x2,
  kTf32,
  kF32,
  kF32x2,
  kF64,
  kE4m3x2,
  kE5m2x2,
  kE2m3x2,
  kE3m2x2,
  kE2m1x2,
  kUe8m0x2,
};
constexpr auto Spellings(PtxType) {
  return std::array{"pred",   "b8",     "b16",    "b32",    "b64",    "b128",   "u8",    "u16",
                    "u32",    "u64",    "s8",     "s16",    "s32",    "s64",    "u16x2", "s16x2",
                    "f16",    "f16x2",  "bf16",   "bf16x2", "tf32",   "f32",    "f32x2", "f64",
                    "e4m3x2", "e5m2x2", "e2m3x2", "e3m2x2", "e2m1x2", "ue8m0x2"};
}

// The room that it takes in a register.
constexpr int BitsOf(PtxType type) {
  constexpr std::array kBits = {1,  8,  16, 32, 64, 128, 8,  16, 32, 64, 8,  16, 32, 64, 32,
                                32, 16, 32, 16, 32, 32,  32, 64, 64, 16, 16, 16, 16, 8,  16};
  return kBits[static_cast<size_t>(type)];
}

constexpr bool IsSigned(PtxType type) { return type >= PtxType::kS8 && type <= PtxType::kS64; }
constexpr bool IsFloat(PtxType type) { return type >= PtxType::kF16; }

// A word of a mnemonic, without its dot.
constexpr std::optional<PtxType> PtxTypeNamed(std::string_view word) {
  const auto names = Spellings(PtxType{});
  for (size_t i = 0; i < names.size(); ++i) {
    if (word == names[i]) return static_cast<PtxType>(i);
  }
  return std::nullopt;
}

}  // namespace atomcheck
