#include "src/kernel/memory.h"

#include <algorithm>
#include <ranges>

namespace atomcheck {
namespace {

ByteMask BytesOf(const Footprints& chunk, bool only_written) {
  ByteMask bytes = 0;
  for (const ChunkFootprint& footprint : chunk) {
    if (!only_written || footprint.manner.writes()) bytes |= footprint.bytes | footprint.superseded;
  }
  return bytes;
}
ByteMask UsedBytes(const Footprints& chunk) { return BytesOf(chunk, false); }
ByteMask WrittenBytes(const Footprints& chunk) { return BytesOf(chunk, true); }

}  // namespace

BlockMemory::BlockMemory(int64_t ctas, int64_t used_bytes)
    : bytes_(used_bytes == 0 ? 0 : ctas * kCtaPitchBytes),
      tags_(used_bytes == 0 ? 0 : ctas * kCtaPitchBytes),
      chunks_per_cta_(CeilDiv(used_bytes, kChunkBytes)),
      chunks_(ctas * chunks_per_cta_) {}

void BlockMemory::Spoil(int64_t cta, int64_t first_byte, int64_t count_bytes,
                        Birthplace::Kind kind) {
  const int64_t start = cta * kCtaPitchBytes + first_byte;
  const Tag first =
      Birthplace{kind,
                 static_cast<uint64_t>(kind == Birthplace::Kind::kShared ? start : first_byte)}
          .tag();
  Tag* const spoiled = tags() + start;
  std::fill_n(bytes() + start, count_bytes, 0);
  for (int64_t i = 0; i < count_bytes; ++i) spoiled[i] = first + i;
}

void BlockMemory::ForgetAccesses() {
  for (Footprints& chunk : chunks_) chunk.clear();
}

Pc WriterOf(const Footprints& chunk, uint64_t byte) {
  for (const ChunkFootprint& footprint : chunk | std::views::reverse) {
    if (footprint.manner.writes() && (footprint.bytes >> byte % kChunkBytes & 1) != 0)
      return footprint.instant.place;
  }
  return kNoPc;
}

std::pair<uint64_t, uint64_t> Allocation::SpanOf(size_t page) const {
  const uint64_t first = (buffer.address / kPageBytes + page) * kPageBytes;
  return {std::max(first, buffer.address),
          std::min(first + kPageBytes, buffer.address + buffer.size_bytes)};
}

void Allocation::MakeIndex() {
  if (!by_number_) by_number_.emplace(PageNumber(buffer.address + buffer.size_bytes) + 1);
}

Allocation::Page& Allocation::PageAt(uint64_t address) {
  MakeIndex();
  Page*& page = by_number_->data()[PageNumber(address)];
  if (!page) {
    page = (pages_[PageNumber(address)] = std::make_unique<Page>()).get();
    const auto [first, end] = SpanOf(PageNumber(address));
    ReadInitial(first, &page->bytes[first % kPageBytes], &page->tags[first % kPageBytes],
                end - first);
  }
  return *page;
}

void Allocation::ReadInitial(uint64_t address, uint8_t* bytes, Tag* tags, size_t count) const {
  if (buffer.data) {
    std::memcpy(bytes, buffer.data + (address - buffer.address), count);
  } else {
    std::memset(bytes, 0, count);
  }
  const Tag first = buffer.initial == InitialData::kUnwritten
                        ? Birthplace{Birthplace::Kind::kBuffer, address}.tag()
                        : Tag(Tag::Kind::kOrigin, buffer.initial == InitialData::kAny, address);
  for (size_t i = 0; i < count; ++i) tags[i] = first + i;
  if (!written) return;
  const uint64_t offset = address - buffer.address;
  written->ForEachGap(offset, offset + count, [&](uint64_t gap, uint64_t end) {
    for (; gap < end; ++gap)
      tags[gap - offset] = Birthplace{Birthplace::Kind::kBuffer, buffer.address + gap}.tag();
  });
}

bool Allocation::WriteBack() const {
  const auto is_unwritten = [](Tag tag) { return tag.kind() == Tag::Kind::kUnwritten; };
  for (const auto& [number, page] : pages_) {
    if (!buffer.data) break;
    const auto [first, end] = SpanOf(number);
    const uint64_t offset = first - buffer.address;
    std::memcpy(buffer.data + offset, &page->bytes[first % kPageBytes], end - first);
    const Tag* const tags = &page->tags[first % kPageBytes];
    for (const Tag *next = tags, *const last = tags + (end - first); written && next != last;) {
      const Tag* const start = std::find_if_not(next, last, is_unwritten);
      next = std::find_if(start, last, is_unwritten);
      written->Add(offset + (start - tags), offset + (next - tags));
    }
  }
  return !pages_.empty();
}

std::vector<WrittenRun> Allocation::WrittenRuns() const {
  std::vector<WrittenRun> runs;
  for (const auto& [number, page] : pages_) {
    const auto [first, end] = SpanOf(number);
    for (uint64_t at = first, next = 0; at < end; at = next) {
      next = std::min(end, at - at % kChunkBytes + kChunkBytes);
      if (WrittenBytes(page->chunks[at % kPageBytes / kChunkBytes]) == 0) continue;
      const auto offset = static_cast<int64_t>(at - buffer.address);
      if (runs.empty() || runs.back().end_byte != offset) runs.push_back({offset, offset});
      runs.back().end_byte += static_cast<int64_t>(next - at);
    }
  }
  return runs;
}

bool Allocation::HasWritten(uint64_t address, int64_t count) const {
  for (uint64_t at = address; at < address + count; ++at) {
    const Page* const page = FindPage(at);
    if (page &&
        (WrittenBytes(page->chunks[at % kPageBytes / kChunkBytes]) >> at % kChunkBytes & 1) != 0)
      return true;
  }
  return false;
}

bool Allocation::HoldsScheduledBytes() const {
  return std::ranges::any_of(pages_ | std::views::values, [](const std::unique_ptr<Page>& page) {
    return std::ranges::contains(page->tags, Tag::Kind::kScheduled, &Tag::kind);
  });
}

bool Allocation::IsApartFrom(const Allocation& other) const {
  if ((has_untracked_reads && other.tracks_reads) || (other.has_untracked_reads && tracks_reads))
    return false;
  const auto are_apart = [](const Footprints& mine, const Footprints& theirs) {
    return ((WrittenBytes(mine) & UsedBytes(theirs)) | (UsedBytes(mine) & WrittenBytes(theirs))) ==
           0;
  };
  return std::ranges::all_of(pages_, [&](const auto& mine) {
    const auto theirs = other.pages_.find(mine.first);
    return theirs == other.pages_.end() ||
           std::ranges::equal(mine.second->chunks, theirs->second->chunks, are_apart);
  });
}

void Allocation::TakeWritesOf(Allocation& other) {
  if (!other.pages_.empty()) MakeIndex();
  for (auto& [number, theirs] : other.pages_) {
    std::unique_ptr<Page>& mine = pages_[number];
    if (!mine) mine.swap(theirs);
    by_number_->data()[number] = mine.get();
    for (size_t chunk = 0; theirs && chunk < theirs->chunks.size(); ++chunk) {
      for (const int byte : LanesOf(WrittenBytes(theirs->chunks[chunk]))) {
        const size_t at = chunk * kChunkBytes + byte;
        mine->bytes[at] = theirs->bytes[at];
        mine->tags[at] = theirs->tags[at];
      }
    }
  }
}

GlobalMemory::GlobalMemory(std::span<const GlobalBuffer> buffers,
                           std::span<const GlobalBuffer> variables) {
  for (const auto list : {buffers, variables}) {
    for (const GlobalBuffer& buffer : list)
      allocations_.push_back(std::make_unique<Allocation>(buffer));
  }
  std::ranges::sort(allocations_, {},
                    [](const auto& allocation) { return allocation->buffer.address; });
}

Allocation* GlobalMemory::Nearest(uint64_t address) {
  if (last_ && address - last_->buffer.address < static_cast<uint64_t>(last_->buffer.size_bytes))
    return last_;
  if (allocations_.empty()) return nullptr;
  auto next = std::ranges::upper_bound(
      allocations_, address, {}, [](const auto& allocation) { return allocation->buffer.address; });
  if (next != allocations_.begin()) {
    const GlobalBuffer& before = next[-1]->buffer;
    const Int beyond_bytes = Int{address} - before.address - before.size_bytes;
    if (next == allocations_.end() || beyond_bytes < (*next)->buffer.address - address) --next;
  }
  return last_ = next->get();
}

void GlobalMemory::Read(uint64_t address, std::span<uint8_t> bytes, std::span<Tag> tags) {
  const Allocation& allocation = *Nearest(address);
  for (size_t done = 0; done < bytes.size();) {
    const uint64_t at = address + done;
    const size_t count = std::min(bytes.size() - done, kPageBytes - at % kPageBytes);
    if (const Allocation::Page* const page = allocation.FindPage(at)) {
      std::copy_n(&page->bytes[at % kPageBytes], count, &bytes[done]);
      std::copy_n(&page->tags[at % kPageBytes], count, &tags[done]);
    } else {
      allocation.ReadInitial(at, &bytes[done], &tags[done], count);
    }
    done += count;
  }
}

Pc GlobalMemory::WriterAt(uint64_t address) {
  const Allocation::Page* const page = Nearest(address)->FindPage(address);
  return page ? WriterOf(page->chunks[address % kPageBytes / kChunkBytes], address) : kNoPc;
}

}  // namespace atomcheck
