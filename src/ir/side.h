// The two ends of a copy.
#pragma once

#include <array>
#include <cstdint>

namespace atomcheck {

enum class Side : uint8_t { kSrc, kDst };
constexpr auto Spellings(Side) { return std::array{"src", "dst"}; }
inline constexpr std::array kSides = {Side::kSrc, Side::kDst};
constexpr Side Opposite(Side side) { return side == Side::kSrc ? Side::kDst : Side::kSrc; }

// The one of a pair that is on this side.
template <typename T>
constexpr T& OnSide(Side side, T& from, T& to) {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): T& is not deduced from a temporary.
  return side == Side::kSrc ? from : to;
}

// As documents and messages say it.
constexpr const char* KeyOf(Side side) { return side == Side::kSrc ? "from" : "to"; }
constexpr const char* VerbOf(Side side) { return side == Side::kSrc ? "reads" : "writes"; }

// Of a tensor copy: a load writes shared memory, and a store reads it.
enum class Direction : uint8_t { kLoad, kStore };
constexpr auto Spellings(Direction) { return std::array{"load", "store"}; }
constexpr Side SharedSide(Direction direction) {
  return direction == Direction::kLoad ? Side::kDst : Side::kSrc;
}
constexpr Side GlobalSide(Direction direction) { return Opposite(SharedSide(direction)); }

}  // namespace atomcheck
