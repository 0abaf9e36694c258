// NumPy's .npy format, for arrays of plain little-endian items.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace atomcheck {

// Each is the letter that a descriptor has for it.
enum class NpyKind : char {
  kFloat = 'f',
  kSigned = 'i',
  kUnsigned = 'u',
  kBoolean = 'b',
  kComplex = 'c',
  kOpaque = 'V',
};

struct NpyArray {
  NpyKind kind = NpyKind::kOpaque;
  int64_t item_bytes = 0;
  bool is_column_major = false;
  std::vector<int64_t> shape;
  int64_t header_bytes = 0;  // The data follows.
};

bool IsNpy(std::string_view file);
// A .npz, or what torch.save writes.
bool IsZipArchive(std::string_view file);
// Whether the name ends in .npy, in any letter case.
bool IsNpyName(std::string_view path);
// The start of the file is enough.
NpyArray ParseNpy(std::string_view file);

// NumPy's name for the items, such as "float16".
std::string DtypeName(const NpyArray& array);

// What comes before the data of a row-major array. `descriptor` is such as "<f2".
std::string NpyHeader(std::string_view descriptor, const std::vector<int64_t>& shape);

}  // namespace atomcheck
