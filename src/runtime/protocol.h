// What the stand-in library and atomcheck say to each other. The library sends each call as it
// stands in the registers and on the stack, and then obeys orders until one tells it to return.
#pragma once

#include <array>
#include <cstdint>

namespace atomcheck {

// The descriptors that a program inherits: a socket, and the file behind memory that both sides
// map.
inline constexpr int kChannelDescriptor = 200, kSharedMemoryDescriptor = 201;

struct CallMessage {
  std::array<char, 96> name;
  int64_t process, thread;
  std::array<uint64_t, 6> registers;
  std::array<uint64_t, 12> stack;
};

struct OrderMessage {
  enum class Kind : uint8_t {
    kReturn,    // `address` is the result.
    kRead,      // The library sends that many bytes.
    kWrite,     // That many bytes follow.
    kPrint,     // The same, for the program's standard output.
    kAllocate,  // It answers with the address of that many bytes, which are never freed.
    kFind,      // It answers with its own function of the name at `address`, or 0.
    kMap,       // `detail` is the offset in the shared file. It answers with 1 if it could.
    kUnmap,
    kCall,  // The function at `address` gets `count_bytes`, `detail` and `extra`. It answers with
            // 0.
  };
  Kind kind;
  uint64_t address = 0, count_bytes = 0, detail = 0, extra = 0;
};

}  // namespace atomcheck
