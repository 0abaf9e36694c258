// The last error, and the words for each code that a call can give here.
#include <algorithm>

#include "src/runtime/runtime.h"

namespace atomcheck {
namespace {

struct ErrorWords {
  cudaError_t code;
  const char *name, *driver_name, *text;
};

constexpr std::array kErrors = std::to_array<ErrorWords>({
    {cudaSuccess, "cudaSuccess", "CUDA_SUCCESS", "no error"},
    {cudaErrorInvalidValue, "cudaErrorInvalidValue", "CUDA_ERROR_INVALID_VALUE",
     "invalid argument"},
    {cudaErrorMemoryAllocation, "cudaErrorMemoryAllocation", "CUDA_ERROR_OUT_OF_MEMORY",
     "out of memory"},
    {cudaErrorInvalidConfiguration, "cudaErrorInvalidConfiguration", nullptr,
     "invalid configuration argument"},
    {cudaErrorInvalidPitchValue, "cudaErrorInvalidPitchValue", nullptr, "invalid pitch argument"},
    {cudaErrorInvalidSymbol, "cudaErrorInvalidSymbol", nullptr, "invalid device symbol"},
    {cudaErrorInvalidMemcpyDirection, "cudaErrorInvalidMemcpyDirection", nullptr,
     "invalid copy direction for memcpy"},
    {cudaErrorMissingConfiguration, "cudaErrorMissingConfiguration", nullptr,
     "__global__ function call is not configured"},
    {cudaErrorInvalidDeviceFunction, "cudaErrorInvalidDeviceFunction", nullptr,
     "invalid device function"},
    {cudaErrorInvalidDevice, "cudaErrorInvalidDevice", "CUDA_ERROR_INVALID_DEVICE",
     "invalid device ordinal"},
    {cudaErrorInvalidResourceHandle, "cudaErrorInvalidResourceHandle", "CUDA_ERROR_INVALID_HANDLE",
     "invalid resource handle"},
    {cudaErrorSymbolNotFound, "cudaErrorSymbolNotFound", "CUDA_ERROR_NOT_FOUND",
     "named symbol not found"},
    {cudaErrorNotReady, "cudaErrorNotReady", "CUDA_ERROR_NOT_READY", "device not ready"},
    {cudaErrorIllegalAddress, "cudaErrorIllegalAddress", "CUDA_ERROR_ILLEGAL_ADDRESS",
     "an illegal memory access was encountered"},
    {cudaErrorLaunchTimeout, "cudaErrorLaunchTimeout", "CUDA_ERROR_LAUNCH_TIMEOUT",
     "the launch timed out and was terminated"},
    {cudaErrorAssert, "cudaErrorAssert", "CUDA_ERROR_ASSERT", "device-side assert triggered"},
    {cudaErrorHostMemoryAlreadyRegistered, "cudaErrorHostMemoryAlreadyRegistered",
     "CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED",
     "part or all of the requested memory range is already mapped"},
    {cudaErrorHostMemoryNotRegistered, "cudaErrorHostMemoryNotRegistered",
     "CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED",
     "pointer does not correspond to a registered memory region"},
    {cudaErrorIllegalInstruction, "cudaErrorIllegalInstruction", "CUDA_ERROR_ILLEGAL_INSTRUCTION",
     "an illegal instruction was encountered"},
    {cudaErrorMisalignedAddress, "cudaErrorMisalignedAddress", "CUDA_ERROR_MISALIGNED_ADDRESS",
     "misaligned address"},
    {cudaErrorLaunchFailure, "cudaErrorLaunchFailure", "CUDA_ERROR_LAUNCH_FAILED",
     "unspecified launch failure"},
    {cudaErrorCooperativeLaunchTooLarge, "cudaErrorCooperativeLaunchTooLarge",
     "CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE", "too many blocks in cooperative launch"},
    {cudaErrorNotSupported, "cudaErrorNotSupported", "CUDA_ERROR_NOT_SUPPORTED",
     "operation not supported"},
    {cudaErrorInvalidClusterSize, "cudaErrorInvalidClusterSize", "CUDA_ERROR_INVALID_CLUSTER_SIZE",
     "a kernel launch error has occurred due to cluster misconfiguration"},
});

template <const char* ErrorWords::* kWords>
uint64_t WordsOf(CudaRuntime& runtime, int code) {
  const auto* const found = std::ranges::find(kErrors, code, &ErrorWords::code);
  return runtime.process.Keep(found == kErrors.end() ? "unrecognized error code" : found->*kWords);
}

template <const char* ErrorWords::* kWords>
void GiveDriversWords(CudaRuntime& runtime, int code, Remote<uint64_t> words) {
  const auto* const found = std::ranges::find(kErrors, code, &ErrorWords::code);
  const bool is_known = found != kErrors.end() && found->driver_name;
  runtime.Set(words, is_known ? runtime.process.Keep(found->*kWords) : 0);
  Demand(is_known);
}

cudaError_t PeekAtLastError(CudaRuntime& runtime) { return runtime.thread->last_error; }
cudaError_t GetLastError(CudaRuntime& runtime) {
  return std::exchange(runtime.thread->last_error, cudaSuccess);
}

}  // namespace

void AddErrorCalls(CallTable& table) {
  table.AddForHost({"cudaGetLastError"}, GetLastError);
  table.AddForHost({"cudaPeekAtLastError"}, PeekAtLastError);
  table.AddForHost({"cudaGetErrorName"}, WordsOf<&ErrorWords::name>);
  table.AddForHost({"cudaGetErrorString"}, WordsOf<&ErrorWords::text>);
  table.AddForHost({"cuGetErrorName"}, GiveDriversWords<&ErrorWords::driver_name>);
  table.AddForHost({"cuGetErrorString"}, GiveDriversWords<&ErrorWords::text>);
}

}  // namespace atomcheck
