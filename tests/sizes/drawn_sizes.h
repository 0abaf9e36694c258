// Small kernels whose sizes are symbols, two in three of them with one slip.
#pragma once

#include <cstdint>
#include <string>

namespace atomcheck {

enum class Family : uint8_t { kCopy, kTranspose, kGather, kPipelinedSum, kRing };
inline constexpr int kFamilies = 5;

struct DrawnSizes {
  std::string document;  // With its PTX.
  std::string slip;      // What stands in place of the right text, if anything does.
};

DrawnSizes DrawSizes(Family family, uint64_t seed);

// The same kernel with no slip.
std::string PlainKernel(Family family, uint64_t seed);

}  // namespace atomcheck
