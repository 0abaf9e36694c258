// SplitMix64. Unlike the standard distributions, it draws the same values everywhere.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>

namespace atomcheck {

class Random {
 public:
  explicit Random(uint64_t seed, uint64_t stream = 0) : state_(seed) {
    state_ = Next() + stream;
    state_ = Next();
  }

  uint64_t Next() {
    uint64_t mixed = state_ += 0x9E3779B97F4A7C15;
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EB;
    return mixed ^ (mixed >> 31);
  }

  // Inclusive.
  int64_t Between(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(Next() % static_cast<uint64_t>(most - least + 1));
  }
  bool OneIn(int64_t odds) { return Between(1, odds) == 1; }

  template <typename Range>
  const auto& Among(const Range& items) {
    return items[Between(0, std::ssize(items) - 1)];
  }
  template <typename T = int64_t>
  T Pick(std::initializer_list<std::type_identity_t<T>> items) {
    return items.begin()[Between(0, std::ssize(items) - 1)];
  }

 private:
  uint64_t state_;
};

}  // namespace atomcheck
