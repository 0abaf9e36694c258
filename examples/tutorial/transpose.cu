// B = A transposed. A block of 32 x 8 threads turns one tile in shared memory, and TMA stores it.
#include <cuda.h>

#include <cuda/ptx>

namespace ptx = cuda::ptx;

__global__ void transpose(const float* a, const __grid_constant__ CUtensorMap b, int n) {
  __shared__ alignas(1024) float4 tile[32][8];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 32, column = blockIdx.x * 32;
  const float* from = &a[(row + 4 * y) * n + column + x];
  tile[x][y] = make_float4(from[0], from[n], from[2 * n], from[3 * n]);
  ptx::fence_proxy_async(ptx::space_shared);
  __syncthreads();
  if (x == 0 && y == 0) {
    int corner[] = {row, column};
    ptx::cp_async_bulk_tensor(ptx::space_global, ptx::space_shared, &b, corner, tile);
    ptx::cp_async_bulk_commit_group();
    ptx::cp_async_bulk_wait_group_read(ptx::n32_t<0>());
  }
}
