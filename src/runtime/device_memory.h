// A program's allocations. Each lies far from the others, no address is used twice, and a page
// costs nothing until it is touched.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "src/kernel/launch.h"
#include "src/runtime/host_process.h"

namespace atomcheck {

enum class MemoryKind : uint8_t {
  kDevice,
  kVariable,  // Of a module.
  // The program maps these two as well.
  kManaged,
  kPinned,
  kRegistered,  // The program's own, which is copied in and out around each launch.
};

struct DeviceAllocation {
  std::string name;
  MemoryKind kind = MemoryKind::kDevice;
  uint64_t address = 0, size_bytes = 0;
  std::shared_ptr<uint8_t> bytes;
  ByteRanges written;
  uint64_t file_offset_bytes = 0;

  bool is_mapped() const { return kind == MemoryKind::kManaged || kind == MemoryKind::kPinned; }
};

class DeviceMemory {
 public:
  explicit DeviceMemory(HostProcess& process);

  // Null if there is no room. Unless it has a name, it is numbered.
  DeviceAllocation* Allocate(MemoryKind kind, uint64_t size_bytes, std::string name = {});
  void Register(uint64_t address, uint64_t size_bytes);
  void Free(const DeviceAllocation& allocation);

  // The one that holds this byte, or null.
  DeviceAllocation* Find(uint64_t address);
  // Whether it is among the addresses that allocations get, freed or not.
  static bool IsDeviceAddress(uint64_t address);
  static void Fill(DeviceAllocation& allocation, uint64_t offset_bytes, uint64_t count_bytes,
                   uint8_t value);

  uint64_t device_bytes() const;
  std::map<uint64_t, DeviceAllocation>& allocations() { return allocations_; }

 private:
  HostProcess& process_;
  std::map<uint64_t, DeviceAllocation> allocations_;
  uint64_t next_address_, file_bytes_ = 0;
  int64_t numbered_ = 0;
};

}  // namespace atomcheck
