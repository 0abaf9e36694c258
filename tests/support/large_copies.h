// Right copies of an f16 matrix A to B, in tiles of 128 x 64. Each rearranges the bytes on its way.
#pragma once

#include <cstdint>
#include <string>

namespace atomcheck {

enum class LargeCopy : uint8_t {
  kTma,       // B gets each tile's swizzled image. A block runs for each value of its two symbols.
  kLdmatrix,  // The rest go by cp.async and ldmatrix. B gets each thread's registers side by side.
  kLdmatrixTrans,  // The same, with .trans.
  kTranspose,      // B is column-major.
};

std::string LargeCopyDocument(LargeCopy kind, int64_t rows, int64_t columns);

}  // namespace atomcheck
