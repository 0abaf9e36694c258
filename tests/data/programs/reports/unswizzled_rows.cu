// C = A B with A 64 x 16 in registers and B 16 x 24, contiguous along N, in shared memory with no
// swizzle. BUG=1: B is stored as plain rows of 48 bytes. An unswizzled descriptor cannot say that:
// the rows of an 8 x 8 block are always 16 bytes apart. The two layouts agree only when B has 8
// columns.
#include "common.h"

constexpr int kColumns = 24;

// Where the 8 columns from 8 * chunk on of row k lie, in units of 16 bytes.
__device__ int Place(int k, int chunk) {
  return BUG == 1 ? k * (kColumns / 8) + chunk : k / 8 * kColumns + chunk * 8 + k % 8;
}

#define FOUR(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define SUMS FOUR(0), FOUR(4), FOUR(8)

extern "C" __global__ void __launch_bounds__(128)
    gemm(const uint32_t* a, const uint4* b, float* c) {
  __shared__ __align__(128) uint4 tile[2 * kColumns];
  if (threadIdx.x < 2 * kColumns)
    tile[Place(threadIdx.x / (kColumns / 8), threadIdx.x % (kColumns / 8))] = b[threadIdx.x];
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();

  const int row = threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4, pair = threadIdx.x % 4;
  uint32_t x[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) x[i] = a[(row + i % 2 * 8) * 8 + i / 2 * 4 + pair];
  const uint64_t bytes_along_k = 16 * kColumns, bytes_along_n = 128;
  const uint64_t descriptor =
      (SharedAddress(tile) & 0x3FFFF) >> 4 | bytes_along_k >> 4 << 16 | bytes_along_n >> 4 << 32;
  float d[12] = {};
  asm volatile("wgmma.fence.sync.aligned;"
               : SUMS, "+r"(x[0]), "+r"(x[1]), "+r"(x[2]), "+r"(x[3])::"memory");
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n24k16.f32.f16.f16 {%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11}, "
      "{%12,%13,%14,%15}, %16, 1, 1, 1, 1;"
      : SUMS
      : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "l"(descriptor)
      : "memory");
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
  asm volatile("wgmma.wait_group.sync.aligned 0;" : SUMS::"memory");
#pragma unroll
  for (int i = 0; i < 12; ++i)
    c[(row + i / 2 % 2 * 8) * kColumns + i / 4 * 8 + pair * 2 + i % 2] = d[i];
}

int main() {
  const auto a = SmallIntegers<half>(64 * 16, 1), columns = SmallIntegers<half>(kColumns * 16, 2);
  std::vector<half> b(columns.size());
  for (int i = 0; i < kColumns * 16; ++i) b[i % 16 * kColumns + i / 16] = columns[i];
  float* c = Upload(std::vector<float>(64 * kColumns));
  gemm<<<1, 128>>>(reinterpret_cast<uint32_t*>(Upload(a)), reinterpret_cast<uint4*>(Upload(b)), c);
  return Compare(c, Product<float>(a, columns, 64, kColumns, 16, 16));
}
