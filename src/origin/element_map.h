// From a byte of a buffer to the element that it belongs to, quickly.
#pragma once

#include <cstdint>
#include <string>

#include "src/origin/buffer.h"

namespace atomcheck {

class ElementMap {
 public:
  explicit ElementMap(const GlobalBuffer& buffer);

  // Whether none of these bytes, which are within the buffer, is padding between elements.
  bool AreElements(int64_t first_byte, int64_t count_bytes) const;
  // "A(3,8)", or "byte 40 of A" in padding or where there is no tensor.
  std::string NameOf(int64_t byte) const;
};

}  // namespace atomcheck
