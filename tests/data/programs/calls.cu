// Prints what CUDA's calls give. calls.txt is what a GPU printed, for each argument in turn.
#include <cuda.h>
#include <cuda_runtime.h>

#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <string>

#define SHOW(call) Show(#call, call)

__device__ int counter = 40;
__device__ int* counter_pointer = &counter;
__constant__ int factors[2] = {1, 1};
__managed__ int managed_total;

__global__ void Scale(int* values) { values[threadIdx.x] *= factors[threadIdx.x % 2]; }
__global__ void Count() {
  ++*counter_pointer;
  managed_total += 2;
}
__global__ void __launch_bounds__(64) Idle() {}
__global__ void Reverse(int* values) {
  __shared__ int own[256];
  extern __shared__ int more[];
  own[threadIdx.x] = more[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = own[blockDim.x - 1 - threadIdx.x] + more[0];
}
__global__ void Rank(int* ranks) {
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(ranks[blockIdx.x]));
}
__global__ void Greet(long long large) {
  printf("%s %5.2f %-3d| %c %llx %u%%\n", "device", 2.5, -7, 'q', large, 9U);
}
__global__ void Poke(int* place) { *place = 1; }
__global__ void Fail(int is_assertion) {
  assert(is_assertion == 0);
  __trap();
}

void Show(const char* call, cudaError_t error) {
  std::printf("%s: %d %s, %s; then %d\n", call, error, cudaGetErrorName(error),
              cudaGetErrorString(error), cudaPeekAtLastError());
  cudaGetLastError();
}
void Show(const char* call, CUresult error) {
  const char *name = nullptr, *text = nullptr;
  cuGetErrorName(error, &name);
  cuGetErrorString(error, &text);
  std::printf("%s: %d %s, %s\n", call, error, name, text);
}
void Show(const char* what, long long value) { std::printf("%s = %lld\n", what, value); }

template <typename... Parameters>
cudaError_t Launch(void (*kernel)(Parameters...), dim3 grid, dim3 block, size_t shared_bytes,
                   dim3 cluster, Parameters... arguments) {
  cudaLaunchAttribute attribute{cudaLaunchAttributeClusterDimension};
  attribute.val.clusterDim = {cluster.x, cluster.y, cluster.z};
  const cudaLaunchConfig_t config{grid, block, shared_bytes, nullptr, &attribute, cluster.x != 0};
  return cudaLaunchKernelEx(&config, kernel, arguments...);
}

void Device() {
  cudaDeviceProp device;
  SHOW(cudaGetDeviceProperties(&device, 0));
  SHOW(device.major * 10 + device.minor);
  SHOW(device.multiProcessorCount);
  SHOW(device.sharedMemPerBlock);
  SHOW(device.sharedMemPerBlockOptin);
  SHOW(device.sharedMemPerMultiprocessor);
  SHOW(device.reservedSharedMemPerBlock);
  SHOW(device.maxThreadsPerMultiProcessor);
  SHOW(device.maxBlocksPerMultiProcessor);
  SHOW(device.regsPerMultiprocessor);
  SHOW(device.totalConstMem);
  SHOW(device.memPitch);
  SHOW(device.clusterLaunch);
  int value = 0, other = 0;
  for (int attribute = cudaDevAttrMaxThreadsPerBlock; attribute <= cudaDevAttrMaxRegistersPerBlock;
       ++attribute) {
    cudaDeviceGetAttribute(&value, cudaDeviceAttr(attribute), 0);
    SHOW(value);
  }
  SHOW(cudaSetDevice(99));
  SHOW(cudaGetDeviceProperties(&device, 99));
  SHOW(cudaDeviceGetAttribute(&value, cudaDeviceAttr(9999), 0));
  SHOW(cudaDeviceGetStreamPriorityRange(&value, &other));
  SHOW(other);
  cudaFuncAttributes kernel;
  SHOW(cudaFuncGetAttributes(&kernel, Reverse));
  SHOW(kernel.sharedSizeBytes);
  SHOW(kernel.maxDynamicSharedSizeBytes);
  SHOW(kernel.ptxVersion);
  for (const int threads : {32, 200, 1024, 2000}) {
    for (const size_t shared_bytes : {0, 20000, 60000}) {
      cudaOccupancyMaxActiveBlocksPerMultiprocessor(&value, Reverse, threads, shared_bytes);
      SHOW(value);
    }
  }
}

void Memory() {
  int *device = nullptr, *pinned = nullptr, *managed = nullptr, host[64] = {1, 2, 3, 4};
  size_t pitch = 0;
  SHOW(cudaMalloc(&device, size_t{1} << 50));
  SHOW(cudaMalloc(&device, 0));
  SHOW(device == nullptr);
  SHOW(cudaMallocPitch(&device, &pitch, 520, 4));
  SHOW(pitch);
  SHOW(cudaMemset2D(device, pitch, 1, 8, 4));
  SHOW(cudaMemcpy2D(host + 4, 8, device, pitch, 8, 4, cudaMemcpyDeviceToHost));
  SHOW(host[11]);
  SHOW(cudaMemcpy2D(host, 4, device, pitch, 8, 4, cudaMemcpyDeviceToHost));
  SHOW(cudaFree(device + 1));
  SHOW(cudaFree(device));
  SHOW(cudaFree(device));
  SHOW(cudaFree(nullptr));
  SHOW(cudaMallocAsync(&device, 16, nullptr));
  SHOW(cudaFreeAsync(device, nullptr));
  SHOW(cudaMalloc(&device, 16));
  SHOW(cudaMemcpy(device, host, 32, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(device, host, 16, cudaMemcpyKind(9)));
  SHOW(cudaMemcpy(host, device, 16, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(nullptr, host, 16, cudaMemcpyHostToDevice));
  SHOW(cudaMemset(device, 0, 32));
  SHOW(cudaMemset(host, 0, 4));
  SHOW(cudaMallocHost(&pinned, 16));
  SHOW(cudaMallocManaged(&managed, 16));
  SHOW(cudaFreeHost(device));
  SHOW(cudaFree(pinned));
  SHOW(cudaHostUnregister(host));
  const int new_factors[] = {3, 5};
  SHOW(cudaMemcpyToSymbol(factors, new_factors, 8));
  SHOW(cudaMemcpyToSymbol(factors, new_factors, 8, 4));
  SHOW(cudaMemcpyToSymbol(host, new_factors, 8));
  SHOW(cudaMemcpyToSymbol(factors, new_factors, 8, 0, cudaMemcpyDeviceToHost));
  int* const registered = static_cast<int*>(std::aligned_alloc(4096, 4096));
  SHOW(cudaHostRegister(registered, 4096, 0));
  SHOW(cudaHostRegister(registered, 4096, 0));
  for (int* const values : {device, pinned, managed, registered}) {
    cudaPointerAttributes attributes;
    cudaPointerGetAttributes(&attributes, values);
    SHOW(attributes.type);
    cudaMemcpy(values, host, 16, cudaMemcpyDefault);
    Scale<<<1, 4>>>(values);
    SHOW(cudaMemcpy(host, values, 16, cudaMemcpyDefault));
    SHOW(host[3]);
  }
  SHOW(pinned[0] + managed[0] + registered[0]);
  managed_total = 10;
  Count<<<1, 1>>>();
  Count<<<1, 1>>>();
  SHOW(cudaMemcpyFromSymbol(host, counter, 4));
  SHOW(host[0] * 100 + managed_total);
}

void Streams() {
  cudaStream_t stream;
  cudaEvent_t first, second;
  float milliseconds = 0;
  int calls = 0;
  SHOW(cudaStreamCreateWithFlags(&stream, 8));
  SHOW(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  SHOW(cudaEventCreate(&first));
  SHOW(cudaEventCreateWithFlags(&second, cudaEventDisableTiming));
  SHOW(cudaEventElapsedTime(&milliseconds, first, first));
  Greet<<<1, 1, 0, stream>>>(1LL << 40);
  cudaEventRecord(first, stream);
  cudaEventRecord(second, stream);
  cudaLaunchHostFunc(stream, [](void* count) { ++*static_cast<int*>(count); }, &calls);
  SHOW(cudaStreamSynchronize(stream));
  SHOW(calls);
  SHOW(cudaEventQuery(first));
  SHOW(cudaEventElapsedTime(&milliseconds, first, first));
  SHOW(cudaEventElapsedTime(&milliseconds, first, second));
  SHOW(cudaStreamDestroy(stream));
}

void Launches() {
  int *values = nullptr, host[16];
  cudaMalloc(&values, 1024);
  cudaMemset(values, 0, 1024);
  SHOW(Launch(Idle, 0, 1, 0, 0));
  SHOW(Launch(Idle, {1, 65536}, 1, 0, 0));
  SHOW(Launch(Idle, 1, 65, 0, 0));
  SHOW(Launch(Reverse, 1, 1025, 0, 0, values));
  SHOW(Launch(Reverse, 1, 32, 48 << 10, 0, values));
  SHOW(cudaFuncSetAttribute(Reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, 227 << 10));
  SHOW(cudaFuncSetAttribute(Reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, 226 << 10));
  SHOW(Launch(Reverse, 1, 32, 226 << 10, 0, values));
  SHOW(Launch(Rank, 3, 1, 0, 2, values));
  SHOW(Launch(Rank, 16, 1, 0, 16, values));
  SHOW(cudaFuncSetAttribute(Rank, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
  SHOW(Launch(Rank, 16, 1, 0, 16, values));
  SHOW(cudaMemcpy(host, values, sizeof host, cudaMemcpyDeviceToHost));
  SHOW(host[13]);
  SHOW(cudaLaunchCooperativeKernel(Idle, 100000, 1, nullptr));
  SHOW(cudaLaunchKernel(Launches, 1, 1, nullptr));
  Idle<<<1, 2048>>>();
  SHOW(cudaGetLastError());
}

void Maps() {
  void *values = nullptr, *entry = nullptr;
  cudaMalloc(&values, 1 << 16);
  cudaDriverEntryPointQueryResult found;
  SHOW(cudaGetDriverEntryPointByVersion("cuNothing", &entry, 12000, 0, &found));
  SHOW(found);
  SHOW(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &entry, 12000, 0, &found));
  CUtensorMap map;
  const auto encode = [&](cuuint32_t rank, cuuint64_t pitch_bytes, cuuint32_t box_columns) {
    const cuuint64_t dims[] = {128, 64};
    const cuuint32_t box[] = {box_columns, 8}, ones[] = {1, 1};
    return reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(entry)(
        &map, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, rank, values, dims, &pitch_bytes, box, ones,
        CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_NONE,
        CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  };
  SHOW(encode(0, 256, 64));
  SHOW(encode(2, 264, 64));
  SHOW(encode(2, 256, 128));
  SHOW(encode(2, 256, 64));
  SHOW(cuTensorMapReplaceAddress(&map, static_cast<char*>(values) + 16));
  SHOW(cuTensorMapReplaceAddress(&map, static_cast<char*>(values) + 4));
}

void Fault(const std::string& kind) {
  char* bytes = nullptr;
  cudaMalloc(&bytes, 16);
  if (kind == "misaligned") Poke<<<1, 1>>>(reinterpret_cast<int*>(bytes + 2));
  if (kind == "stray") Poke<<<1, 1>>>(nullptr);
  if (kind == "trap" || kind == "assert") Fail<<<1, 1>>>(kind == "assert");
  SHOW(cudaDeviceSynchronize());
  SHOW(cudaGetLastError());
  SHOW(cudaMalloc(&bytes, 16));
  Idle<<<1, 1>>>();
  SHOW(cudaGetLastError());
}

// These are not in calls.txt.
void Misbehave(const std::string& kind) {
  char* pool = nullptr;
  cudaMalloc(&pool, size_t{8} << 30);
  if (kind == "pool") cudaMemset(pool, 1, size_t{8} << 30);
  Scale<<<1, 4>>>(reinterpret_cast<int*>(pool + (size_t{7} << 30)));
  cudaGraph_t graph;
  if (kind == "graph") SHOW(cudaGraphCreate(&graph, 0));
  if (kind == "crash") std::abort();
  std::exit(7);
}

int main(int argc, char** argv) {
  const std::string part = argc > 1 ? argv[1] : "";
  std::printf("== %s\n", part.c_str());
  if (part == "device") Device();
  if (part == "memory") Memory();
  if (part == "streams") Streams();
  if (part == "launches") Launches();
  if (part == "maps") Maps();
  if (part == "misaligned" || part == "stray" || part == "trap" || part == "assert") Fault(part);
  if (part == "pool" || part == "graph" || part == "crash") Misbehave(part);
}
