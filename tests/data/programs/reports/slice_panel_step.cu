// C = A B^T with A 64 x 128 and B 32 x 128. Shared memory holds each as two swizzled panels of 64
// columns, and wgmma takes B as two slices of 16 rows. BUG=1: B's descriptor steps to the second
// panel by the size of a slice (2048 bytes), not of a panel (4096). Every read is still of B, but
// of the wrong rows or columns.
#include "common.h"

__device__ uint64_t Descriptor(uint32_t address) {
  return (address & 0x3FFFF) >> 4 | 1ull << 16 | 64ull << 32 | 1ull << 62;
}

#define SUMS \
  "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]), "+f"(d[4]), "+f"(d[5]), "+f"(d[6]), "+f"(d[7])

__device__ void Fill(char* to, const uint4* from, int rows) {
  for (int i = threadIdx.x; i < rows * 16; i += 128)
    *reinterpret_cast<uint4*>(to + i / 8 % 2 * rows * 128 + Swizzled(i / 16, i % 8)) = from[i];
}

extern "C" __global__ void __launch_bounds__(128) gemm(const uint4* a, const uint4* b, float* c) {
  extern __shared__ __align__(16) char memory[];
  const uint32_t base = (SharedAddress(memory) + 1023) / 1024 * 1024;
  char* tiles = memory + (base - SharedAddress(memory));
  Fill(tiles, a, 64);
  Fill(tiles + 16384, b, 32);
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();

  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32,
            panel_bytes = (BUG == 1 ? 16 : 32) * 128;
  for (int slice = 0; slice < 2; ++slice) {
    float d[8] = {};
    asm volatile("wgmma.fence.sync.aligned;" : SUMS::"memory");
#pragma unroll
    for (int step = 0; step < 8; ++step) {
      const uint32_t x = base + step / 4 * 8192 + step % 4 * 32;
      const uint32_t y = base + 16384 + slice * 2048 + step / 4 * panel_bytes + step % 4 * 32;
      asm volatile(
          "wgmma.mma_async.sync.aligned.m64n16k16.f32.f16.f16 {%0,%1,%2,%3,%4,%5,%6,%7}, %8, %9, "
          "1, 1, 1, 0, 0;"
          : SUMS
          : "l"(Descriptor(x)), "l"(Descriptor(y))
          : "memory");
    }
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
    asm volatile("wgmma.wait_group.sync.aligned 0;" : SUMS::"memory");
#pragma unroll
    for (int i = 0; i < 8; ++i)
      c[(warp * 16 + i / 2 % 2 * 8 + lane / 4) * 32 + slice * 16 + i / 4 * 8 + lane % 4 * 2 +
        i % 2] = d[i];
  }
}

int main() {
  const auto a = SmallIntegers<half>(64 * 128, 1), b = SmallIntegers<half>(32 * 128, 2);
  float* c = Upload(std::vector<float>(64 * 32));
  gemm<<<1, 128, 16384 + 8192 + 1024>>>(reinterpret_cast<uint4*>(Upload(a)),
                                        reinterpret_cast<uint4*>(Upload(b)), c);
  return Compare(c, Product<float>(a, b, 64, 32, 128, 128));
}
