// Memories as bytes, tags and footprints.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "src/kernel/registers.h"
#include "src/origin/element_map.h"
#include "src/sync/footprints.h"

namespace atomcheck {

// The shared or tensor memory of all CTAs of a cluster, each `kCtaPitchBytes` after the one before.
class BlockMemory {
 public:
  BlockMemory(int64_t ctas, int64_t used_bytes);

  // They become unwritten.
  void Spoil(int64_t cta, int64_t first_byte, int64_t count_bytes, Birthplace::Kind kind);
  void ForgetAccesses();

  uint8_t* bytes() const { return bytes_.data(); }
  Tag* tags() const { return tags_.data(); }
  Footprints& ChunkAt(uint64_t byte) {
    return chunks_[byte / kCtaPitchBytes * chunks_per_cta_ + byte % kCtaPitchBytes / kChunkBytes];
  }

 private:
  ZeroArray<uint8_t> bytes_;
  ZeroArray<Tag> tags_;
  size_t chunks_per_cta_;
  std::vector<Footprints> chunks_;
};

// The operation that last wrote a byte of the chunk, or kNoPc.
Pc WriterOf(const Footprints& chunk, uint64_t byte);

inline constexpr uint64_t kPageBytes = 4096;

// A buffer during a run. What the kernel writes goes into pages of its own, so that the run can
// start over, and so that a buffer costs only what is touched.
class Allocation {
 public:
  struct Page {
    std::array<uint8_t, kPageBytes> bytes;
    std::array<Tag, kPageBytes> tags;
    std::array<Footprints, kPageBytes / kChunkBytes> chunks;
  };

  explicit Allocation(const GlobalBuffer& buffer) : buffer(buffer), elements(buffer) {}

  Page* FindPage(uint64_t address) const {
    return by_number_ ? by_number_->data()[PageNumber(address)] : nullptr;
  }
  Page& PageAt(uint64_t address);
  void ReadInitial(uint64_t address, uint8_t* bytes, Tag* tags, size_t count) const;
  // False if no byte has been written.
  bool WriteBack() const;
  // In order, and in whole chunks.
  std::vector<WrittenRun> WrittenRuns() const;
  bool HasWritten(uint64_t address, int64_t count) const;
  bool HoldsScheduledBytes() const;
  // These take the same buffer in a run of other clusters. The first is false if either may have
  // used a byte that the other wrote.
  bool IsApartFrom(const Allocation& other) const;
  void TakeWritesOf(Allocation& other);

  const GlobalBuffer& buffer;
  const ElementMap elements;
  ByteRanges* written = nullptr;  // Null if the buffer is all of a kind.
  // Reads leave no footprints in a buffer that nothing has written yet.
  bool tracks_reads = false, has_untracked_reads = false;

 private:
  size_t PageNumber(uint64_t address) const {
    return address / kPageBytes - buffer.address / kPageBytes;
  }
  // The addresses that a page has in common with the buffer.
  std::pair<uint64_t, uint64_t> SpanOf(size_t page) const;
  void MakeIndex();

  std::map<size_t, std::unique_ptr<Page>> pages_;
  std::optional<ZeroArray<Page*>> by_number_;
};

class GlobalMemory {
 public:
  GlobalMemory(std::span<const GlobalBuffer> buffers, std::span<const GlobalBuffer> variables);

  // The one that holds the address, or else the nearest. Null if there is none at all.
  Allocation* Nearest(uint64_t address);
  void Read(uint64_t address, std::span<uint8_t> bytes, std::span<Tag> tags);
  Pc WriterAt(uint64_t address);
  const std::vector<std::unique_ptr<Allocation>>& allocations() const { return allocations_; }

 private:
  std::vector<std::unique_ptr<Allocation>> allocations_;  // By address.
  Allocation* last_ = nullptr;
};

}  // namespace atomcheck
