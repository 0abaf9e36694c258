// cute::copy on the host: each 128 x 64 tile of a row-major matrix, to its swizzled image.
#pragma once

#include <cstdint>

namespace atomcheck {

void CopyWithStaticLayouts(const uint16_t* from, uint16_t* to, int tiles);
void CopyWithDynamicLayouts(const uint16_t* from, uint16_t* to, int tiles, int rows, int columns);

}  // namespace atomcheck
