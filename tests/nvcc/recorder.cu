// Stands in for the CUDA runtime, so that a program with no GPU gets as far as its first launch.
// It prints each allocation, tensor map and the launch as a line of JSON, and then exits.
// PARAMETER_BYTES lists the sizes of the kernel's parameters, which only its PTX knows.
#include <cuda.h>
#include <cuda_runtime.h>
#include <sys/mman.h>

#include <cstring>
#include <fstream>
#include <iostream>
#include <map>
#include <sstream>
#include <vector>

namespace {

// Few, so that a persistent kernel takes several tiles in each block.
constexpr int kMultiprocessors = 4;
// CUTLASS alters the maps of older drivers.
constexpr int kDriverVersion = 13020;

cudaLaunchConfig_t pushed;
std::map<const void*, size_t> allocation_numbers;

template <typename T>
std::string List(const T* values, size_t count) {
  std::string text;
  for (size_t i = 0; i < count; ++i) text += (i ? "," : "") + std::to_string(values[i]);
  return '[' + text + ']';
}

std::string List(dim3 extents) {
  return List(std::vector{extents.x, extents.y, extents.z}.data(), 3);
}

}  // namespace

extern "C" {

cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  *pointer = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (*pointer == MAP_FAILED) return cudaErrorMemoryAllocation;
  allocation_numbers.emplace(*pointer, allocation_numbers.size());
  std::cout << R"({"call":"allocate","address":)" << uintptr_t(*pointer) << R"(,"bytes":)" << bytes
            << "}\n";
  return cudaSuccess;
}

// What is copied to the start of allocation N is left in N.bin.
cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind) {
  if (allocation_numbers.count(to)) {
    std::ofstream(std::to_string(allocation_numbers[to]) + ".bin")
        .write(static_cast<const char*>(from), bytes);
  }
  return cudaSuccess;
}

// Every word of map N is "map" in ASCII, and then N.
CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank,
                                void* address, const cuuint64_t* dims, const cuuint64_t* strides,
                                const cuuint32_t* box, const cuuint32_t* element_strides,
                                CUtensorMapInterleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion, CUtensorMapFloatOOBfill) {
  static char number = 0;
  const char word[] = {'m', 'a', 'p', number++};
  for (size_t at = 0; at < sizeof *map; at += sizeof word)
    std::memcpy(reinterpret_cast<char*>(map) + at, word, sizeof word);
  std::cout << R"({"call":"map","type":)" << type << R"(,"address":)" << uintptr_t(address)
            << R"(,"dims":)" << List(dims, rank) << R"(,"strides":)" << List(strides, rank - 1)
            << R"(,"box":)" << List(box, rank) << R"(,"element_strides":)"
            << List(element_strides, rank) << R"(,"swizzle":)" << swizzle << "}\n";
  return CUDA_SUCCESS;
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* launch, const void*, void** arguments) {
  dim3 cluster;
  for (unsigned i = 0; i < launch->numAttrs; ++i) {
    const auto& extents = launch->attrs[i].val.clusterDim;
    if (launch->attrs[i].id == cudaLaunchAttributeClusterDimension)
      cluster = {extents.x, extents.y, extents.z};
  }
  std::istringstream sizes(std::getenv("PARAMETER_BYTES"));
  for (size_t bytes; sizes >> bytes; ++arguments) {
    std::cout << R"({"call":"argument","bytes":)" << List(static_cast<uint8_t*>(*arguments), bytes)
              << "}\n";
  }
  std::cout << R"({"call":"launch","grid":)" << List(launch->gridDim) << R"(,"block":)"
            << List(launch->blockDim) << R"(,"cluster":)" << List(cluster) << R"(,"shared_bytes":)"
            << launch->dynamicSmemBytes << "}\n";
  std::exit(0);
}

cudaError_t __cudaLaunchKernel(cudaKernel_t, dim3 grid, dim3 block, void** arguments,
                               size_t shared_bytes, cudaStream_t) {
  const cudaLaunchConfig_t launch{grid, block, shared_bytes};
  return cudaLaunchKernelExC(&launch, nullptr, arguments);
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, CUstream_st*) {
  pushed = {grid, block, shared_bytes};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared_bytes, void*) {
  *grid = pushed.gridDim;
  *block = pushed.blockDim;
  *shared_bytes = pushed.dynamicSmemBytes;
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int) {
  *value = kMultiprocessors;
  return attribute == cudaDevAttrMultiProcessorCount ? cudaSuccess : cudaErrorNotSupported;
}

CUresult cuDriverGetVersion(int* version) {
  *version = kDriverVersion;
  return CUDA_SUCCESS;
}

cudaError_t cudaGetDevice(int* device) {
  *device = 0;
  return cudaSuccess;
}

// None of these bears on the launch.
cudaError_t cudaFuncSetAttribute(const void*, cudaFuncAttribute, int) { return cudaSuccess; }
cudaError_t cudaMemsetAsync(void*, int, size_t, cudaStream_t) { return cudaSuccess; }
cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }
cudaError_t cudaGetLastError() { return cudaSuccess; }
cudaError_t __cudaGetKernel(cudaKernel_t*, const void*) { return cudaSuccess; }
void** __cudaRegisterFatBinary(void*) { return nullptr; }
void __cudaRegisterFatBinaryEnd() {}
void __cudaUnregisterFatBinary() {}
void __cudaRegisterFunction() {}
void __cudaRegisterVar() {}
void __cudaInitModule() {}

}  // extern "C"
