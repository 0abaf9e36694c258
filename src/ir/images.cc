#include "src/ir/images.h"

#include <sys/mman.h>

#include <new>

namespace atomcheck {
namespace {

constexpr size_t kLeastMappedBytes = size_t{4} << 20;
constexpr std::align_val_t kCacheLine{64};

}  // namespace

void* AllocateImage(size_t bytes) {
  if (bytes < kLeastMappedBytes) return operator new(bytes, kCacheLine);
  void* const image =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (image == MAP_FAILED) throw std::bad_alloc();
  madvise(image, bytes, MADV_HUGEPAGE);
  return image;
}

void FreeImage(void* image, size_t bytes) {
  if (bytes < kLeastMappedBytes) return operator delete(image, kCacheLine);
  munmap(image, bytes);
}

Bytes ZeroBytes(int64_t count) {
  Bytes zeros;
  if (static_cast<size_t>(count) < kLeastMappedBytes) {
    zeros.resize(count);
  } else {
    zeros.resize_and_overwrite(count, [](char*, size_t size) { return size; });
  }
  return zeros;
}

}  // namespace atomcheck
