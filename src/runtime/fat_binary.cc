#include "src/runtime/fat_binary.h"

#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "src/base/error.h"
#include "src/launch/ptx_file.h"

namespace atomcheck {
namespace {

constexpr uint32_t kFatBinaryMagic = 0xBA55ED50;
constexpr uint16_t kPtxEntry = 1;
constexpr uint64_t kLz4Flag = 0x2000, kZstdFlag = 0x8000;
constexpr uint64_t kLargestFatBinaryBytes = uint64_t{1} << 31;

struct FatHeader {
  uint32_t magic;
  uint16_t version, header_bytes;
  uint64_t entries_bytes;
};
static_assert(sizeof(FatHeader) == kFatBinaryHeaderBytes);

struct FatEntry {
  uint16_t kind, version;
  uint32_t header_bytes;
  uint64_t padded_bytes;
  uint32_t compressed_bytes, options_offset;
  uint16_t minor, major;
  uint32_t generation, name_offset, name_bytes;
  uint64_t flags, unused, plain_bytes;
};

[[noreturn]] void ThrowDamaged() {
  throw InputError(
      "the program's fat binary is damaged, or of a kind that atomcheck does not know");
}

template <typename Header>
Header HeaderOf(std::string_view bytes) {
  Header header;
  if (bytes.copy(reinterpret_cast<char*>(&header), sizeof header) != sizeof header ||
      header.header_bytes < sizeof header)
    ThrowDamaged();
  return header;
}

std::string TextOf(const FatEntry& entry, std::string_view payload) {
  std::string text(payload);
  if ((entry.flags & (kLz4Flag | kZstdFlag)) != 0) {
    if (entry.plain_bytes > kLargestPtxBytes || entry.compressed_bytes > payload.size())
      ThrowDamaged();
    text.assign(entry.plain_bytes, 0);
    const size_t count =
        (entry.flags & kZstdFlag) != 0
            ? ZSTD_decompress(text.data(), text.size(), payload.data(), entry.compressed_bytes)
            : LZ4_decompress_safe(payload.data(), text.data(),
                                  static_cast<int>(entry.compressed_bytes),
                                  static_cast<int>(text.size()));
    if (count > text.size()) ThrowDamaged();
  }
  return text.substr(0, text.find('\0'));
}

}  // namespace

size_t FatBinaryBytes(std::string_view header) {
  const auto fields = HeaderOf<FatHeader>(header);
  if (fields.magic != kFatBinaryMagic || fields.entries_bytes > kLargestFatBinaryBytes)
    ThrowDamaged();
  return fields.header_bytes + fields.entries_bytes;
}

std::vector<std::string> PtxIn(std::string_view fat_binary) {
  if (FatBinaryBytes(fat_binary) > fat_binary.size()) ThrowDamaged();
  std::multimap<uint32_t, std::string> by_generation;
  for (std::string_view rest = fat_binary.substr(HeaderOf<FatHeader>(fat_binary).header_bytes);
       !rest.empty();) {
    const auto entry = HeaderOf<FatEntry>(rest);
    if (entry.header_bytes > rest.size() || entry.padded_bytes > rest.size() - entry.header_bytes)
      ThrowDamaged();
    if (entry.kind == kPtxEntry)
      by_generation.emplace(entry.generation,
                            TextOf(entry, rest.substr(entry.header_bytes, entry.padded_bytes)));
    rest.remove_prefix(entry.header_bytes + entry.padded_bytes);
  }
  return by_generation | std::views::values | std::views::reverse | std::ranges::to<std::vector>();
}

}  // namespace atomcheck
