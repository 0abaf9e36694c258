// A transpose that forgets to wait for its cp.async. transpose.ptx, with shorter paths, is from
// nvcc -ptx -lineinfo -arch=sm_80 transpose.cu
#include <cuda_pipeline.h>

__global__ void transpose(const float* a, float* b, int n) {
  __shared__ float tile[32][33];
  int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 32, column = blockIdx.x * 32;
  __pipeline_memcpy_async(&tile[y][x], &a[(row + y) * n + column + x], 4);
  __pipeline_commit();
  __syncthreads();
  b[(column + y) * n + row + x] = tile[x][y];
}
