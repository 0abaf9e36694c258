#include "tests/benchmarks/cute_copies.h"

#include <cute/tensor.hpp>

namespace atomcheck {
namespace {

template <typename Layout>
void CopyTiles(const uint16_t* from, uint16_t* to, int tiles, const Layout& plain) {
  const auto swizzled = cute::composition(cute::Swizzle<3, 3, 3>{}, plain);
  const int64_t elements = cute::size(plain);
  for (int64_t tile = 0; tile < tiles; ++tile) {
    cute::copy(cute::make_tensor(from + tile * elements, plain),
               cute::make_tensor(to + tile * elements, swizzled));
  }
}

}  // namespace

// The contiguous mode comes first, which is the order that suits cute::copy.
void CopyWithStaticLayouts(const uint16_t* from, uint16_t* to, int tiles) {
  CopyTiles(from, to, tiles, cute::Layout<cute::Shape<cute::_64, cute::_128>>{});
}

void CopyWithDynamicLayouts(const uint16_t* from, uint16_t* to, int tiles, int rows, int columns) {
  CopyTiles(from, to, tiles, cute::make_layout(cute::make_shape(columns, rows)));
}

}  // namespace atomcheck
