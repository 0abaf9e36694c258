// The contents of a machine's spaces, as bytes from address 0.
#pragma once

#include <string>

#include "src/ir/hardware.h"

namespace atomcheck {

// An image starts on a cache line of the host. A large one gets huge pages, and only once it is
// touched.
void* AllocateImage(size_t bytes);
void FreeImage(void* image, size_t bytes);

template <typename T>
struct ImageAllocator {
  using value_type = T;
  T* allocate(size_t count) { return static_cast<T*>(AllocateImage(count * sizeof(T))); }
  void deallocate(T* image, size_t count) { FreeImage(image, count * sizeof(T)); }
  bool operator==(const ImageAllocator&) const = default;
};

using Bytes = std::basic_string<char, std::char_traits<char>, ImageAllocator<char>>;
using Images = BySpace<Bytes>;

// Unlike resize(), this touches no page of a large image.
Bytes ZeroBytes(int64_t count);

}  // namespace atomcheck
