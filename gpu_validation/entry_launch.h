// A user's own kernel, and all that the driver needs to launch it.
#pragma once

#include <array>
#include <chrono>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "src/ir/tensor_map.h"

namespace atomcheck {

struct EntryBuffer {
  std::span<char> bytes;    // Before the launch, and after it.
  int64_t align_bytes = 1;  // Its address is an odd multiple of this.
};

// The driver's 128 bytes for a map, whose address is one of the device's.
using MapEncoder = std::function<std::string(const TensorMap&)>;

struct EntryLaunch {
  std::string ptx, entry;
  std::array<int64_t, 3> grid{}, block{}, cluster{};
  int64_t dynamic_shared_bytes = 0;
  std::chrono::seconds time_limit{};
  std::vector<EntryBuffer> buffers;
  // Gives the bytes of each parameter, once the buffers have addresses. It may still change them.
  std::function<std::vector<std::string>(const std::vector<uint64_t>& addresses, const MapEncoder&)>
      bind;
};

}  // namespace atomcheck
