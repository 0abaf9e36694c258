// One copy instruction of a kernel, over all of its runs.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "src/ir/hardware.h"
#include "src/verify/code_place.h"

namespace atomcheck {

// Wavefronts or sectors, beside the fewest that could have moved as much.
struct CopyCost {
  int64_t total = 0, ideal_total = 0;
  int64_t worst = 0, ideal_of_worst = 0;  // Of one warp's run.
};

struct CopyMap {
  std::string name;  // Empty if the kernel built it.
  std::string type, swizzle;
  std::vector<int64_t> dims, strides_bytes, box;
};

struct CopyDescriptors {
  std::string operand, major, swizzle;
  std::vector<uint64_t> values;  // The first few that differ.
};

struct CopyReport {
  enum class Kind : uint8_t { kLanes, kTensor, kBulk, kDescriptor };

  Kind kind = Kind::kLanes;
  std::string instruction;
  CodePlace place;
  Space from = Space::kGlobal, to = Space::kGlobal;
  int64_t count = 0;  // Once for each warp that ran it, or each thread that started a bulk copy.
  int64_t moved_bytes = 0;
  std::optional<CopyCost> wavefronts, sectors;
  // In CuTe's notation, and in elements of `element_bits`. Each is empty if there is none. Those of
  // lanes take (thread, value), and those of a box or an operand its coordinates.
  std::string from_layout, to_layout;
  int64_t element_bits = 0;
  std::optional<CopyMap> map;
  std::optional<CopyDescriptors> descriptors;
};
constexpr auto Spellings(CopyReport::Kind) {
  return std::array{"lanes", "tensor", "bulk", "descriptor"};
}

}  // namespace atomcheck
