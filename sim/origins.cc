#include "sim/origins.h"

#include <algorithm>

namespace atomcheck {

const Origins::Record* Origins::Find(Space space, int64_t bit) const {
  const int64_t granule = bit / granule_bits_;
  const auto page = pages_[space].find(granule / kPageGranules);
  if (page == pages_[space].end()) return nullptr;
  const Record& record = page->second[granule % kPageGranules];
  return record.step < 0 ? nullptr : &record;
}

Origin Origins::Of(Space space, int64_t bit) const {
  const Record* record = Find(space, bit);
  if (!record) return {.space = space, .bit = bit};
  Origin origin = record->origin;
  if (origin.kind == Origin::Kind::kCopied) origin.bit += bit % granule_bits_;
  return origin;
}

bool Origins::WasWritten(Space space, int64_t bit) const { return Find(space, bit) != nullptr; }

Origins::Record& Origins::At(Space space, int64_t bit) {
  const int64_t granule = bit / granule_bits_;
  return pages_[space][granule / kPageGranules][granule % kPageGranules];
}

std::vector<int64_t> Origins::UndefinedBytes(Space space) const {
  std::vector<int64_t> bytes;
  for (const auto& [number, page] : pages_[space]) {
    for (int64_t i = 0; i < kPageGranules; ++i) {
      if (page[i].origin.kind != Origin::Kind::kUndefined) continue;
      bytes.push_back((number * kPageGranules + i) * granule_bits_ / kByteBits);
    }
  }
  std::ranges::sort(bytes);
  bytes.erase(std::ranges::unique(bytes).begin(), bytes.end());
  return bytes;
}

}  // namespace atomcheck
