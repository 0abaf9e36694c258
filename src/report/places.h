// Addresses of a placed program, in the user's terms.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "sim/origins.h"
#include "src/ir/program.h"

namespace atomcheck {

class Places {
 public:
  explicit Places(const Program& program) : program_(program) {}

  // "sA(8,0)" if an element starts at this bit, looking first in `preferred`; else nothing.
  std::string ElementAt(Space space, int64_t bit, const std::string& preferred = "");
  // An element, or else "shared+32" or "T5.r1+16".
  std::string Brief(Space space, int64_t bit, const std::string& preferred = "");
  std::string Brief(const Origin& origin);
  // "thread 5, register 1, bit 16 = rA(9,3)".
  std::string Full(Space space, int64_t bit);

 private:
  struct Index {
    std::unordered_map<int64_t, size_t> position_of_address;
    std::vector<std::vector<int64_t>> coordinates;  // By mode, then by position.
  };
  const Index& IndexOf(const Tensor& tensor);

  const Program& program_;
  std::map<std::string, Index> indexes_;
};

}  // namespace atomcheck
