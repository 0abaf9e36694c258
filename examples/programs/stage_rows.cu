// Each thread stages a row's chunk with cp.async, and stores its neighbour's. With -DEARLY the
// barrier comes before the wait, which a GPU mostly lets pass.
#include <cuda_pipeline.h>

#include <cstdio>
#include <numeric>

constexpr int kThreads = 128;

__global__ void Reverse(const int4* from, int4* to) {
  __shared__ int4 staged[kThreads];
  __pipeline_memcpy_async(&staged[threadIdx.x], &from[threadIdx.x], sizeof(int4));
  __pipeline_commit();
#ifdef EARLY
  __syncthreads();
  __pipeline_wait_prior(0);
#else
  __pipeline_wait_prior(0);
  __syncthreads();
#endif
  to[threadIdx.x] = staged[kThreads - 1 - threadIdx.x];
}

int main() {
  int4 *from, *to;
  cudaMallocManaged(&from, kThreads * sizeof(int4));
  cudaMallocManaged(&to, kThreads * sizeof(int4));
  std::iota(&from->x, &from->x + 4 * kThreads, 0);
  Reverse<<<1, kThreads>>>(from, to);
  const bool passes = cudaDeviceSynchronize() == cudaSuccess && to[0].x == 4 * (kThreads - 1);
  std::puts(passes ? "PASS" : "FAIL");
  return passes ? 0 : 1;
}
