// Launches that hold each thing that --capture must carry over.
#include <cuda.h>

__constant__ int bias;

struct Rows {
  float** pointers;
  short first;
  int count;
};

// It reaches its input only through a table of pointers.
__global__ void Scale(Rows rows, float factor, float* out) {
  if (threadIdx.x < rows.count)
    out[threadIdx.x] = rows.pointers[rows.first][threadIdx.x] * factor + bias;
}

__global__ void Prefetch(const __grid_constant__ CUtensorMap map) {
  asm volatile("cp.async.bulk.prefetch.tensor.1d.L2.global [%0, {%1}];" ::"l"(&map), "r"(0));
}

int main() {
  float *in, *out, *unused, **table;
  cudaMalloc(&in, 32);
  cudaMalloc(&out, 32);
  cudaMalloc(&unused, 32);
  cudaMalloc(&table, 16);
  const float values[4] = {2, 4, 6, 8};
  float* const pointers[2] = {nullptr, in};
  const int hundred = 100;
  cudaMemcpy(in, values, sizeof values, cudaMemcpyHostToDevice);
  cudaMemcpy(table, pointers, sizeof pointers, cudaMemcpyHostToDevice);
  cudaMemcpyToSymbol(bias, &hundred, sizeof hundred);
  Scale<<<1, 32>>>({table, 1, 4}, 0.5F, out + 1);

  CUtensorMap map;
  const cuuint64_t dims[1] = {8}, strides[1] = {0};
  const cuuint32_t box[1] = {4}, steps[1] = {1};
  cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 1, in, dims, strides, box, steps,
                         CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
                         CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  Prefetch<<<1, 1>>>(map);

  // Only four of its values have been written.
  Scale<<<1, 32>>>({table, 1, 5}, 0.5F, out);
}
