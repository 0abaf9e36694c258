// Hashes, as hexadecimal digits.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace atomcheck {

// 64-bit FNV-1a, which recordings of format 1 hold.
class Hash {
 public:
  Hash();
  ~Hash();
  Hash(const Hash&) = delete;
  Hash& operator=(const Hash&) = delete;

  void Add(std::string_view bytes);
  std::string Text() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// BLAKE2b, cut to 256 bits: strong enough to stand for the bytes themselves.
std::string Digest(std::string_view bytes);

}  // namespace atomcheck
