#include "src/runtime/device_memory.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "src/base/descriptor.h"

namespace atomcheck {
namespace {

constexpr uint64_t kHostPageBytes = 4096;
// Linux puts nothing of a program's own between these.
constexpr uint64_t kFirstDeviceAddress = uint64_t{1} << 45, kEndOfWideGaps = uint64_t{1} << 46,
                   kEndOfDeviceAddresses = uint64_t{5} << 44;
// Beyond the reach of a 32-bit index of words, and no power of two, so that a wrapped offset finds
// no neighbour.
constexpr uint64_t kWideGapBytes = (uint64_t{1} << 34) + (uint64_t{37} << 21),
                   kNarrowGapBytes = uint64_t{37} << 16;
constexpr uint64_t kPatternBytes = 16 << 20;

uint64_t WholePages(uint64_t bytes) {
  return (bytes + kHostPageBytes - 1) / kHostPageBytes * kHostPageBytes;
}

// Of a file, or with -1 of zeros. Null if there is no room.
std::shared_ptr<uint8_t> Mapped(uint64_t size_bytes, int file, uint64_t offset_bytes) {
  void* const bytes = mmap(nullptr, size_bytes, PROT_READ | PROT_WRITE,
                           MAP_NORESERVE | (file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED),
                           file, static_cast<off_t>(offset_bytes));
  if (bytes == MAP_FAILED) return nullptr;
  return {static_cast<uint8_t*>(bytes),
          [size_bytes](uint8_t* first) { munmap(first, size_bytes); }};
}

// One file of the value lies under the whole range, again and again, until a page is written.
void MapPattern(uint8_t* first, uint64_t count_bytes, uint8_t value) {
  const std::shared_ptr<const int> file =
      Owned(memfd_create("fill", MFD_CLOEXEC), "make", "memory for a fill");
  const std::shared_ptr<uint8_t> pattern =
      ftruncate(*file, kPatternBytes) == 0 ? Mapped(kPatternBytes, *file, 0) : nullptr;
  if (!pattern) throw std::bad_alloc();
  std::memset(pattern.get(), value, kPatternBytes);
  for (uint64_t at = 0; at < count_bytes; at += kPatternBytes) {
    if (mmap(first + at, kPatternBytes, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, *file, 0) == MAP_FAILED)
      throw std::bad_alloc();
  }
}

}  // namespace

DeviceMemory::DeviceMemory(HostProcess& process)
    : process_(process), next_address_(kFirstDeviceAddress) {
  if (ftruncate(process.shared_file(), 0) != 0) throw std::bad_alloc();
}

DeviceAllocation* DeviceMemory::Allocate(MemoryKind kind, uint64_t size_bytes, std::string name) {
  if (next_address_ >= kEndOfDeviceAddresses || size_bytes > kEndOfDeviceAddresses - next_address_)
    return nullptr;
  const uint64_t room_bytes = WholePages(std::max<uint64_t>(size_bytes, 1));
  DeviceAllocation allocation{std::move(name), kind, next_address_, size_bytes,
                              nullptr,         {},   file_bytes_};
  if (allocation.is_mapped()) {
    if (ftruncate(process_.shared_file(), static_cast<off_t>(file_bytes_ + room_bytes)) != 0 ||
        !process_.Map(allocation.address, room_bytes, file_bytes_))
      return nullptr;
    file_bytes_ += room_bytes;
  }
  allocation.bytes = allocation.is_mapped()
                         ? Mapped(room_bytes, process_.shared_file(), allocation.file_offset_bytes)
                         : Mapped(room_bytes, -1, 0);
  if (!allocation.bytes) return nullptr;
  // What the host writes cannot be seen.
  if (kind != MemoryKind::kDevice) allocation.written.Add(0, size_bytes);
  if (allocation.name.empty()) allocation.name = Cat("allocation ", ++numbered_);
  next_address_ += room_bytes + (kind != MemoryKind::kVariable && next_address_ < kEndOfWideGaps
                                     ? kWideGapBytes
                                     : kNarrowGapBytes);
  return &allocations_.emplace(allocation.address, std::move(allocation)).first->second;
}

void DeviceMemory::Register(uint64_t address, uint64_t size_bytes) {
  DeviceAllocation allocation{Cat("allocation ", ++numbered_), MemoryKind::kRegistered, address,
                              size_bytes, Mapped(size_bytes, -1, 0)};
  if (!allocation.bytes) throw std::bad_alloc();
  allocation.written.Add(0, size_bytes);
  allocations_.emplace(address, std::move(allocation));
}

void DeviceMemory::Free(const DeviceAllocation& allocation) {
  if (allocation.is_mapped()) {
    process_.Unmap(allocation.address, allocation.size_bytes);
    fallocate(process_.shared_file(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
              static_cast<off_t>(allocation.file_offset_bytes),
              static_cast<off_t>(WholePages(allocation.size_bytes)));
  }
  allocations_.erase(uint64_t{allocation.address});
}

DeviceAllocation* DeviceMemory::Find(uint64_t address) {
  const auto next = allocations_.upper_bound(address);
  if (next == allocations_.begin()) return nullptr;
  DeviceAllocation& allocation = std::prev(next)->second;
  return address - allocation.address < allocation.size_bytes ? &allocation : nullptr;
}

bool DeviceMemory::IsDeviceAddress(uint64_t address) {
  return address >= kFirstDeviceAddress && address < kEndOfDeviceAddresses;
}

void DeviceMemory::Fill(DeviceAllocation& allocation, uint64_t offset_bytes, uint64_t count_bytes,
                        uint8_t value) {
  allocation.written.Add(offset_bytes, offset_bytes + count_bytes);
  const uint64_t head_bytes = std::min(count_bytes, WholePages(offset_bytes) - offset_bytes);
  const uint64_t patterned_bytes =
      allocation.is_mapped() ? 0 : (count_bytes - head_bytes) / kPatternBytes * kPatternBytes;
  uint8_t* const first = allocation.bytes.get() + offset_bytes;
  std::memset(first, value, head_bytes);
  if (patterned_bytes != 0) MapPattern(first + head_bytes, patterned_bytes, value);
  std::memset(first + head_bytes + patterned_bytes, value,
              count_bytes - head_bytes - patterned_bytes);
}

uint64_t DeviceMemory::device_bytes() const {
  uint64_t bytes = 0;
  for (const auto& [address, allocation] : allocations_)
    bytes += allocation.kind == MemoryKind::kDevice ? allocation.size_bytes : 0;
  return bytes;
}

}  // namespace atomcheck
