// From an address to bytes, with every check on the way: bounds, races, and unwritten bits that
// reach global memory.
#pragma once

#include "src/kernel/machine.h"

namespace atomcheck {

// An address within a window other than kGeneric or kCluster. In tensor memory it counts the bytes
// of the image.
struct Pointer {
  Window window = Window::kGlobal;
  uint64_t address = 0;
  int64_t cta = 0;

  Pointer operator+(uint64_t bytes) const { return {window, address + bytes, cta}; }
  // Within the cluster's BlockMemory.
  uint64_t cluster_byte() const { return cta * kCtaPitchBytes + address; }
  bool operator==(const Pointer&) const = default;
};

// What a lane gives: the base and the offset together.
uint64_t ValueOf(Turn& turn, const Address& address, int lane);
Pointer Resolve(Turn& turn, const Address& address, int lane);
Pointer Resolve(const Turn& turn, Window window, uint64_t address);
// As an instruction gives it, less the rank.
uint64_t AddressAsGiven(const Pointer& pointer);
void RequireAligned(Turn& turn, const Pointer& pointer, int64_t align_bytes, int lane);

// Bytes and their tags.
struct Data {
  uint8_t* bytes = nullptr;
  Tag* tags = nullptr;

  Data operator+(uint64_t count) const { return {bytes + count, tags + count}; }
  void CopyFrom(const Data& source, size_t count) const {
    std::memcpy(bytes, source.bytes, count);
    std::copy_n(source.tags, count, tags);
  }
  // Of at most eight bytes.
  uint64_t Value(size_t count) const {
    uint64_t value = 0;
    std::memcpy(&value, bytes, count);
    return value;
  }
  void Set(uint64_t value, Tag first_tag, int count) const {
    std::memcpy(bytes, &value, count);
    Spread(first_tag, tags, count);
  }
};

template <size_t kBytes>
struct Scratch {
  std::array<uint8_t, kBytes> bytes;
  std::array<Tag, kBytes> tags;
  Data data() { return {bytes.data(), tags.data()}; }
};

// For pieces that are no whole bytes. A byte that gets part of another stands for no element any
// more.
void CopyDataBits(const Data& to, int64_t to_bit, const Data& from, int64_t from_bit, int64_t bits);

// For bits that go to global memory.
void CheckWritten(Turn& turn, const Accessor& accessor, const Pointer& pointer, uint64_t count,
                  const Tag* tags);

// These take any length. `into` may be null, to leave only the footprints.
void ReadMemory(Turn& turn, const Accessor& accessor, const Pointer& pointer, uint64_t count,
                const Data* into);
void WriteMemory(Turn& turn, const Accessor& accessor, const Pointer& pointer, uint64_t count,
                 const Data& from);
// Only the footprints, in shared or tensor memory.
void TouchMemory(Turn& turn, const Accessor& accessor, const Pointer& pointer, uint64_t count);
// Bytes within one chunk that `accessor` is about to write. It leaves no footprint.
Data MemoryAt(Turn& turn, const Accessor& accessor, const Pointer& pointer, uint64_t count);
// An access that changes bytes within one chunk where they lie. The caller makes the change.
Data UpdateMemory(Turn& turn, const Accessor& accessor, const Pointer& pointer, uint64_t count);
// Combines elements into one chunk.
void ReduceMemory(Turn& turn, const Accessor& accessor, const Pointer& pointer, uint64_t count,
                  const Data& from, Reduction reduction, NumberFormat format,
                  int64_t element_bytes);

Accessor AccessorOf(Turn& turn, int lane, AccessManner manner);

// The flags of a global or shared address's memory, and its key among them.
std::pair<std::map<uint64_t, Flag>&, uint64_t> FlagsAt(Turn& turn, const Pointer& pointer);

// The writes that global memory remembers in a chunk.
const Footprints* GlobalFootprints(Run& run, uint64_t address);

// "shared bytes 2048-2063", "A(3,8)".
std::string DescribePlace(Run& run, const Pointer& pointer, uint64_t count);

// What the detector has noted since the last call, at the chunk of `pointer`.
void ReportClashes(Turn& turn, const Pointer& pointer);
// For a CTA whose last thread has left.
void CheckVisitsAreOver(Run& run, const Cluster& cluster, const Cta& cta);

}  // namespace atomcheck
