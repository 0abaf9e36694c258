// A hash for telling contents apart. It is no defence against an attacker.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "src/base/text.h"

namespace atomcheck {

// 64-bit FNV-1a.
class Hash {
 public:
  void Add(std::string_view bytes) {
    for (const char byte : bytes)
      state_ = (state_ ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
  }
  std::string Text() const { return Hex(state_, 16); }

 private:
  uint64_t state_ = 0xCBF29CE484222325;
};

}  // namespace atomcheck
