#include <thrust/device_vector.h>
#include <thrust/host_vector.h>

#include <cstdio>

__global__ void Square(int* values) { values[threadIdx.x] *= values[threadIdx.x]; }

int main() {
  thrust::device_vector<int> values(1000, 3), zeros(10);
  values[1] = 5;
  Square<<<1, 2>>>(thrust::raw_pointer_cast(values.data()));
  const thrust::host_vector<int> result = values;
  std::printf("%d %d %d %d\n", result[0], result[1], result[999], int(zeros[9]));
}
