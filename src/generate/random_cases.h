// Seeded random documents, for a device and for the tests.
#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace atomcheck {

// kDescriptors are near the driver's limits. kTransfers use every mode that Hopper has; kFaults are
// transfers with one ordinary mistake; kPrograms are tiled copies, of which many are wrong.
// kOperands are what wgmma reads through a matrix descriptor.
// kMixed is mostly descriptors, with a transfer in every eight and a fault now and then.
enum class RandomKind : uint8_t { kMixed, kDescriptors, kTransfers, kFaults, kPrograms, kOperands };
constexpr auto Spellings(RandomKind) {
  return std::array{"mixed", "descriptors", "transfers", "faults", "programs", "operands"};
}

struct RandomCase {
  std::string mode;  // Such as "im2col load", for counting.
  std::string text;
};

// Cases are independent, so any one can be drawn again from its number.
RandomCase DrawCase(RandomKind kind, uint64_t seed, int64_t number);

RandomCase DrawOperand(uint64_t seed, int64_t number);

// With `symbolic`, sizes and strides may be symbols with a few values each.
std::string DrawProgram(uint64_t seed, int64_t number, bool symbolic);

}  // namespace atomcheck
