// NumPy's .npy format, for arrays of plain little-endian items.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace atomcheck {

struct NpyArray {
  int64_t item_bytes = 0;
  bool is_column_major = false;
  std::vector<int64_t> shape;
  int64_t header_bytes = 0;  // The data follows.
};

bool IsNpy(std::string_view file);
// The start of the file is enough.
NpyArray ParseNpy(std::string_view file);

// What comes before the data of a row-major array. `descriptor` is such as "<f2".
std::string NpyHeader(std::string_view descriptor, const std::vector<int64_t>& shape);

}  // namespace atomcheck
