// The one device, its settings, and the driver's entry points.
#include <cuda.h>

#include "src/runtime/device_properties.h"

namespace atomcheck {
namespace {

constexpr Handle kOnlyContext = 0x10;

void RequireDevice(int device) { Demand(device == 0, cudaErrorInvalidDevice); }

template <int kValue>
void GiveNumber(CudaRuntime& runtime, Remote<int> result) {
  runtime.Set(result, kValue);
}

void ResetDevice(CudaRuntime& runtime) {
  while (!runtime.memory.allocations().empty())
    runtime.memory.Free(runtime.memory.allocations().begin()->second);
  runtime.modules.Unload();
  runtime.streams.clear();
  runtime.events.clear();
  runtime.fault = runtime.thread->last_error = cudaSuccess;
  runtime.is_fault_seen = false;
}

void GiveLimit(CudaRuntime& runtime, Remote<size_t> result, int limit) {
  const std::map<int, size_t> usual = {{cudaLimitStackSize, 1024},
                                       {cudaLimitPrintfFifoSize, 1 << 20},
                                       {cudaLimitMallocHeapSize, 8 << 20}};
  if (!runtime.limits.contains(limit) && !usual.contains(limit))
    throw CallLacked{Cat("the device limit ", limit)};
  runtime.Set(result, runtime.limits.contains(limit) ? runtime.limits[limit] : usual.at(limit));
}

// `status` is 0 if it is found and 1 if not, in both interfaces.
bool GiveEntryPoint(CudaRuntime& runtime, uint64_t symbol, Remote<uint64_t> result,
                    Remote<int> status) {
  Demand(symbol != 0);
  const std::string name = runtime.process.ReadText(symbol);
  const uint64_t newer = runtime.process.FindFunction(name + "_v2");
  const uint64_t function = newer != 0 ? newer : runtime.process.FindFunction(name);
  runtime.Set(result, function);
  if (status) runtime.Set(status, function == 0);
  return function != 0;
}

}  // namespace

void AddDeviceCalls(CallTable& table) {
  table.AddForHost({"cudaGetDeviceCount", "cuDeviceGetCount"}, GiveNumber<1>);
  table.AddForHost({"cudaGetDevice", "cuCtxGetDevice", "cuCtxGetDevice_v2", "cudaGetDeviceFlags"},
                   GiveNumber<0>);
  table.AddForHost({"cudaDriverGetVersion", "cudaRuntimeGetVersion", "cuDriverGetVersion"},
                   GiveNumber<CUDA_VERSION>);
  table.AddForHost(
      {"cudaSetDevice", "cudaInitDevice"},
      +[](CudaRuntime&, int device) { RequireDevice(device); });
  table.AddForHost(
      {"cudaGetDeviceProperties"},
      +[](CudaRuntime& runtime, Remote<cudaDeviceProp> result, int device) {
        RequireDevice(device);
        runtime.Set(result, PropertiesOf(runtime));
      });
  table.AddForHost(
      {"cudaDeviceGetAttribute", "cuDeviceGetAttribute"},
      +[](CudaRuntime& runtime, Remote<int> result, int attribute, int device) {
        RequireDevice(device);
        runtime.Set(result, AttributeOf(runtime, attribute));
      });
  table.AddForHost({"cudaDeviceReset"}, ResetDevice);
  table.Add(
      {"cudaDeviceSynchronize", "cuCtxSynchronize"},
      +[](CudaRuntime& runtime) { runtime.Synchronize(); });
  table.Add({"cudaDeviceGetLimit"}, GiveLimit);
  table.Add(
      {"cudaDeviceSetLimit"},
      +[](CudaRuntime& runtime, int limit, size_t value) { runtime.limits[limit] = value; });
  // These change only speed.
  table.Add(
      {"cudaSetDeviceFlags", "cudaDeviceSetCacheConfig", "cudaDeviceSetSharedMemConfig",
       "cudaProfilerStart", "cudaProfilerStop"},
      +[](CudaRuntime&) {});

  table.AddForHost({"cuInit"}, +[](CudaRuntime&, unsigned flags) { Demand(flags == 0); });
  table.AddForHost(
      {"cuDeviceGet"}, +[](CudaRuntime& runtime, Remote<int> result, int device) {
        RequireDevice(device);
        runtime.Set(result, device);
      });
  table.AddForHost(
      {"cuCtxGetCurrent", "cuDevicePrimaryCtxRetain"},
      +[](CudaRuntime& runtime, Remote<Handle> result) { runtime.Set(result, kOnlyContext); });
  table.AddForHost(
      {"cuCtxSetCurrent"},
      +[](CudaRuntime&, Handle context) { Demand(context == kOnlyContext || context == 0); });
  table.AddForHost(
      {"cudaGetDriverEntryPoint"},
      +[](CudaRuntime& runtime, uint64_t symbol, Remote<uint64_t> result, uint64_t /*flags*/,
          Remote<int> status) { GiveEntryPoint(runtime, symbol, result, status); });
  table.AddForHost(
      {"cudaGetDriverEntryPointByVersion"},
      +[](CudaRuntime& runtime, uint64_t symbol, Remote<uint64_t> result, unsigned /*version*/,
          uint64_t /*flags*/,
          Remote<int> status) { GiveEntryPoint(runtime, symbol, result, status); });
  table.AddForHost(
      {"cuGetProcAddress_v2"}, +[](CudaRuntime& runtime, uint64_t symbol, Remote<uint64_t> result,
                                   int /*version*/, uint64_t /*flags*/, Remote<int> status) {
        Demand(GiveEntryPoint(runtime, symbol, result, status) || bool(status),
               cudaErrorSymbolNotFound);
      });
}

}  // namespace atomcheck
