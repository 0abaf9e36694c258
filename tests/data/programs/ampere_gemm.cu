// C = A B^T with cp.async, three stages, ldmatrix and mma.sync. Arguments: m n k pitch.
#include "common.h"

__device__ uint32_t Place(int row, int chunk) {
  return BUG == 7 ? row * 128 + chunk * 16 : Swizzled(row, chunk);
}

__device__ void CopyAsync(uint32_t to, const half* from, int bytes) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(bytes)
               : "memory");
}

__device__ void LoadMatrices(uint32_t (&r)[4], uint32_t from) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
               : "r"(from)
               : "memory");
}

extern "C" __global__ void __launch_bounds__(128)
    gemm(const half* a, const half* b, float* c, int m, int n, int k, int pitch) {
  extern __shared__ __align__(128) char memory[];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, steps = k / 64;
  const int m0 = blockIdx.x * 64, n0 = blockIdx.y * 64;
  const auto stage = [&](int step) { return SharedAddress(memory) + step % 3 * 16384; };
  const auto prefetch = [&](int step) {
    for (int i = threadIdx.x; i < 512 && step < steps; i += 128) {
      const int row = i / 8, chunk = i % 8, column = step * 64 + chunk * 8;
      const bool inside = BUG == 4 || m0 + row < m;
      CopyAsync(stage(step) + Place(row, chunk), a + (inside ? m0 + row : 0) * pitch + column,
                inside ? 16 : 0);
      CopyAsync(stage(step) + 8192 + Place(row, chunk), b + (n0 + row) * pitch + column, 16);
    }
    asm volatile("cp.async.commit_group;" ::: "memory");
  };

  float sum[2][4][4] = {};
  prefetch(0);
  prefetch(1);
  for (int step = 0; step < steps; ++step) {
    if (BUG == 2) __syncthreads();
    if (BUG == 3) prefetch(step + 2);
    asm volatile("cp.async.wait_group %0;" ::"n"(BUG == 1 || BUG == 3 ? 2 : 1) : "memory");
    if (BUG != 2) __syncthreads();
    if (BUG != 3) prefetch(step + 2);
#pragma unroll
    for (int slice = 0; slice < 4; ++slice) {
      uint32_t x[2][4], y[2][4];
#pragma unroll
      for (int i = 0; i < 2; ++i) {
        const int row = warp % 2 * 32 + i * 16 + lane % 16, chunk = 2 * slice + lane / 16;
        LoadMatrices(x[i], stage(step) +
                               (BUG == 5 ? row * 128 + (chunk ^ row % 4) * 16 : Place(row, chunk)));
        LoadMatrices(y[i], stage(step) + 8192 +
                               Place(warp / 2 * 32 + i * 16 + lane / 16 * 8 + lane % 8,
                                     2 * slice + lane / 8 % 2));
      }
#pragma unroll
      for (int t = 0; t < 8; ++t) {
        const int i = t / 4, j = t % 4;
        asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, "
            "{%8,%9}, {%0,%1,%2,%3};"
            : "+f"(sum[i][j][0]), "+f"(sum[i][j][1]), "+f"(sum[i][j][2]), "+f"(sum[i][j][3])
            : "r"(x[i][0]), "r"(x[i][1]), "r"(x[i][2]), "r"(x[i][3]), "r"(y[j / 2][j % 2 * 2]),
              "r"(y[j / 2][j % 2 * 2 + 1]));
      }
    }
  }
#pragma unroll
  for (int t = 0; t < 16; ++t) {
    const int i = t / 8, j = t / 2 % 4, lower = t % 2;
    const int row = m0 + warp % 2 * 32 + i * 16 + lower * 8 + lane / 4,
              column = n0 + warp / 2 * 32 + j * 8 + lane % 4 * 2;
    if (row < m + (BUG == 6))
      *reinterpret_cast<float2*>(c + row * n + column) = {sum[i][j][2 * lower],
                                                          sum[i][j][2 * lower + 1]};
  }
}

int main(int argc, char** argv) {
  const int m = Argument(argc, argv, 1, 200), n = Argument(argc, argv, 2, 128),
            k = Argument(argc, argv, 3, 384);
  const int pitch = Argument(argc, argv, 4, k);
  const auto a = SmallIntegers<half>(m * pitch, 1), b = SmallIntegers<half>(n * pitch, 2);
  float* c = Upload(std::vector<float>(m * n));
  gemm<<<dim3((m + 63) / 64, n / 64), 128, 3 * 16384>>>(Upload(a), Upload(b), c, m, n, k, pitch);
  return Compare(c, Product<float>(a, b, m, n, k, pitch));
}
