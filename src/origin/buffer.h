// An allocation in global memory.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "src/ir/tensor.h"

namespace atomcheck {

// What a buffer holds at the launch.
enum class InitialData : uint8_t {
  kGiven,  // The bytes at `data`.
  kAny,    // A proof must hold whatever they are.
  kUnwritten,
};

struct GlobalBuffer {
  std::string name;
  uint64_t address = 0;  // Below 2^56, and far from every other buffer's.
  int64_t size_bytes = 0;
  InitialData initial = InitialData::kAny;
  // Null stands for zeros. A run that computes leaves its results here.
  uint8_t* data = nullptr;
  // How its elements lie, from `address` on. It has no symbols, and its base_bytes is 0.
  std::optional<Tensor> tensor;
};

}  // namespace atomcheck
