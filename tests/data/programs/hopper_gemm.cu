// C = A B^T, persistent and warp-specialised: TMA, three stages, wgmma, stmatrix, a TMA store.
// Arguments: m n k.
#include "common.h"

__device__ uint64_t Descriptor(uint32_t address) {
  const uint64_t stride_bytes = BUG == 5 ? 512 : 1024, swizzle = BUG == 6 ? 2 : 1;
  return (address & 0x3FFFF) >> 4 | 1ull << 16 | stride_bytes >> 4 << 32 | swizzle << 62;
}

#define EIGHT(i)                                                                              \
  "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3]), "+f"(d[i + 4]), "+f"(d[i + 5]), \
      "+f"(d[i + 6]), "+f"(d[i + 7])

__device__ void Multiply(float (&d)[32], uint64_t a, uint64_t b) {
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 "
      "{%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,"
      "%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31}, %32, %33, 1, 1, 1, 0, 0;"
      : EIGHT(0), EIGHT(8), EIGHT(16), EIGHT(24)
      : "l"(a), "l"(b)
      : "memory");
}

__device__ void Pin(float (&d)[32]) {
  asm volatile("" : EIGHT(0), EIGHT(8), EIGHT(16), EIGHT(24)::"memory");
}

__device__ void LoadTile(uint32_t to, const CUtensorMap& map, int column, int row,
                         uint32_t barrier) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, "
      "%3}], [%4];" ::"r"(to),
      "l"(&map), "r"(column), "r"(row), "r"(barrier)
      : "memory");
}

__device__ void Arrive(uint32_t barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}
__device__ void SyncConsumers() { asm volatile("bar.sync 1, 128;" ::: "memory"); }

extern "C" __global__ void __launch_bounds__(160)
    gemm(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b,
         const __grid_constant__ CUtensorMap c, int m, int n, int k) {
  extern __shared__ char memory[];
  __shared__ uint64_t barriers[6];
  const uint32_t base = (SharedAddress(memory) + 1023) / 1024 * 1024, out = base + 3 * 16384;
  const auto full = [&](int turn) { return SharedAddress(barriers + turn % 3); };
  const auto empty = [&](int turn) { return SharedAddress(barriers + 3 + turn % 3); };
  if (threadIdx.x == 0) {
    for (int i = 0; i < 3; ++i) {
      asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(full(i)) : "memory");
      asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(empty(i)),
                   "n"(BUG == 8 ? 160 : 128)
                   : "memory");
    }
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  }
  if (BUG != 10) __syncthreads();

  const int across = (n + 63) / 64, tiles = (m + 63) / 64 * across, steps = k / 64;
  int turn = 0;
  for (int tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
    const int m0 = tile / across * 64, n0 = tile % across * 64;
    if (threadIdx.x >= 128) {
      for (int step = 0; step < steps && threadIdx.x == 128; ++step, ++turn) {
        Wait(empty(turn), turn / 3 % 2 ^ 1);
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(full(turn)),
                     "n"(BUG == 7 ? 8192 : 16384)
                     : "memory");
        LoadTile(base + turn % 3 * 16384, a, step * 64, m0, full(turn));
        LoadTile(base + turn % 3 * 16384 + 8192, b, step * 64, n0, full(turn));
      }
      continue;
    }
    float sum[32] = {};
    for (int step = 0; step < steps; ++step, ++turn) {
      Wait(full(turn), (BUG == 2 ? step : turn) / 3 % 2);
      const uint32_t stage = base + turn % 3 * 16384;
      Pin(sum);
      asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
      for (int slice = 0; slice < 4; ++slice)
        Multiply(sum, Descriptor(stage + 32 * slice), Descriptor(stage + 8192 + 32 * slice));
      asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
      if (BUG == 1) Arrive(empty(turn));
      asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
      Pin(sum);
      if (BUG != 1) Arrive(empty(turn));
    }
    if (BUG != 4 && threadIdx.x == 0) asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
    SyncConsumers();
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      uint32_t r[4];
#pragma unroll
      for (int j = 0; j < 4; ++j)
        asm("cvt.rn.f16x2.f32 %0, %1, %2;"
            : "=r"(r[j])
            : "f"(sum[8 * i + 2 * j + 1]), "f"(sum[8 * i + 2 * j]));
      asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1,%2,%3,%4};" ::"r"(
                       out + Swizzled(threadIdx.x / 32 * 16 + threadIdx.x % 16,
                                      2 * i + threadIdx.x % 32 / 16)),
                   "r"(r[0]), "r"(r[1]), "r"(r[2]), "r"(r[3])
                   : "memory");
    }
    if (BUG != 3) asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    if (BUG != 9) SyncConsumers();
    if (threadIdx.x == 0) {
      asm volatile(
          "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];" ::"l"(&c),
          "r"(n0), "r"(m0), "r"(out)
          : "memory");
      asm volatile("cp.async.bulk.commit_group;" ::: "memory");
    }
  }
  if (threadIdx.x == 0) asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
}

int main(int argc, char** argv) {
  const int m = Argument(argc, argv, 1, 200), n = Argument(argc, argv, 2, 136),
            k = Argument(argc, argv, 3, 256);
  const auto a = SmallIntegers<half>(m * k, 1), b = SmallIntegers<half>(n * k, 2);
  half* c = Upload(std::vector<half>(m * n));
  const auto map = [](half* base, int rows, int columns) {
    return MatrixMap(base, rows, columns, 64, 64, CU_TENSOR_MAP_SWIZZLE_128B);
  };
  const int shared_bytes = 3 * 16384 + 8192 + 1024;
  Check(cudaFuncSetAttribute(gemm, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
  gemm<<<4, 160, shared_bytes>>>(map(Upload(a), m, k), map(Upload(b), n, k), map(c, m, n), m, n, k);
  return Compare(c, Product<half>(a, b, m, n, k, k));
}
