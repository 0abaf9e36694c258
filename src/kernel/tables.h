// What a run works out once, and the room in which copies are put together.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "src/kernel/accesses.h"
#include "src/kernel/operand_tables.h"
#include "src/kernel/route_tables.h"

namespace atomcheck {

class Staging {
 public:
  // What it held stays, but may move.
  Data Reserve(size_t count_bytes) {
    if (bytes_.size() < count_bytes) {
      bytes_.resize(count_bytes);
      tags_.resize(count_bytes);
    }
    return {bytes_.data(), tags_.data()};
  }

 private:
  std::vector<uint8_t> bytes_;
  std::vector<Tag> tags_;
};

struct Tables {
  RouteTables routes;
  OperandTables operands;
  std::map<std::string, TensorMap> maps;  // By their bytes. They have passed the driver's rules.
  Staging from_image, to_image;
};

}  // namespace atomcheck
