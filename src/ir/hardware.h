// The machine's vocabulary: spaces, architectures, element types and evidence.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "src/base/spelling.h"

namespace atomcheck {

inline constexpr int64_t kByteBits = 8;
inline constexpr int64_t kRegisterBits = 32;
inline constexpr int64_t kMostThreads = 1024;
inline constexpr int64_t kWarpLanes = 32;  // NVIDIA's, and the fewest of any architecture.
inline constexpr int64_t kMostLanes = 64;
// Shared memory: a bank's word, what the copy engines and swizzles move whole, and one row of 32
// banks.
inline constexpr int64_t kWordBits = 32;
inline constexpr int64_t kChunkBits = 128;
inline constexpr int64_t kChunkBytes = kChunkBits / kByteBits;
inline constexpr int64_t kLineBits = 1024;

// kOperand is no memory. It stands for the tensor core, and holds what a matrix instruction has
// read.
enum class Space : uint8_t { kGlobal, kShared, kRegisters, kTensorMemory, kOperand };
constexpr auto Spellings(Space) {
  return std::array{"global", "shared", "registers", "tmem", "operand"};
}
inline constexpr std::array kSpaces = {Space::kGlobal, Space::kShared, Space::kRegisters,
                                       Space::kTensorMemory, Space::kOperand};

inline constexpr std::array kOnChip = {Space::kShared, Space::kRegisters, Space::kTensorMemory,
                                       Space::kOperand};

// Memory that each block has for itself.
constexpr bool IsBlockMemory(Space space) {
  return space == Space::kShared || space == Space::kTensorMemory;
}

// One T for each space.
template <typename T>
class BySpace {
 public:
  T& operator[](Space space) { return entries_[static_cast<size_t>(space)]; }
  const T& operator[](Space space) const { return entries_[static_cast<size_t>(space)]; }

 private:
  std::array<T, kSpaces.size()> entries_{};
};

// The shared or tensor memory of a cluster's CTA r starts at r times this.
inline constexpr int64_t kCtaPitchBytes = int64_t{1} << 18;

// Why we believe a description, weakest first. kUser is a description that the document brought.
enum class Evidence : uint8_t { kUser, kManual, kAssembled, kHardware };
constexpr auto Spellings(Evidence) { return std::array{"user", "manual", "assembled", "hardware"}; }

struct Architecture {
  std::string name;
  std::string family;      // Generations of one family keep each other's ordinary instructions.
  int64_t generation = 0;  // 90 for sm_90 and sm_90a.
  int64_t warp_lanes = 0;
  int64_t shared_bytes = 0;  // The most that one block can have.
  int64_t banks = 0;         // 0 if not known.
  // Beyond shared memory, a read gives zero and a write is dropped; elsewhere they fault.
  bool clips_shared = false;
};

// The architectures that have some feature.
using Architectures = std::vector<const Architecture*>;

struct ElementType {
  std::string name;
  int64_t bits = 0;
  std::string numpy;  // Its .npy descriptor, such as "<f2".
  // The room that a layout's step of 1 takes. Where it is more than `bits`, the elements of each
  // aligned 16 bytes lie packed at their start, and padding follows.
  int64_t pitch_bits = bits;
};

}  // namespace atomcheck
