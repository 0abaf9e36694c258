// Gathers the last, the first and the middle page of a pool whose pages hold 16384 halves.
// Argument: pages, 3 or more. BUG=1: page times stride is an unsigned 32-bit product, widened too
// late. It is right up to 262144 pages. The least size that overflows is 262145 (a pool of 8 GiB),
// where the last page is read from page 0.
#include "common.h"

extern "C" __global__ void __launch_bounds__(256)
    gather(const half* pool, const int* table, half* out, uint32_t stride) {
  const int page = table[blockIdx.x];
  const int64_t offset = BUG == 1 ? int64_t(page * stride) : int64_t(page) * stride;
  for (uint32_t i = threadIdx.x * 8; i < stride; i += 256 * 8) {
    *reinterpret_cast<uint4*>(out + blockIdx.x * stride + i) =
        *reinterpret_cast<const uint4*>(pool + offset + i);
  }
}

int main(int argc, char** argv) {
  const int pages = Argument(argc, argv, 1, 8);
  const size_t stride = 16384;
  const std::vector<int> table = {pages - 1, 0, pages / 2};
  const auto want = SmallIntegers<half>(3 * stride, 3, 2001);
  half* pool;
  Check(cudaMalloc(&pool, pages * stride * sizeof(half)));
  for (int i = 0; i < 3; ++i)
    Check(cudaMemcpy(pool + table[i] * stride, &want[i * stride], stride * sizeof(half),
                     cudaMemcpyHostToDevice));
  half* out = Upload(std::vector<half>(want.size()));
  gather<<<3, 256>>>(pool, Upload(table), out, stride);
  return Compare(out, want);
}
