#include "src/runtime/device_properties.h"

#include "src/catalogue/features.h"
#include "src/catalogue/tables.h"

namespace atomcheck {
namespace {

constexpr int kFirstGenerationWithReserve = 80;
constexpr int64_t kSharedStepBytes = 128;
// Nothing here takes a GPU's time, so these only have to be plausible.
constexpr int kClockKilohertz = 1'980'000, kMemoryClockKilohertz = 2'619'000, kMemoryBusBits = 5120;

// A generation that has no entry takes the one before it.
const Node& EntryFor(const Architecture& architecture) {
  static const Node kFile = ParseSpecs("devices.toml").at(0);
  int64_t generation = architecture.generation;
  while (!kFile.Get("device").Find(Cat(generation))) --generation;
  return kFile.Get("device").Get(Cat(generation));
}

}  // namespace

cudaDeviceProp PropertiesOf(CudaRuntime& runtime) {
  const Architecture& architecture = runtime.modules.architecture();
  const Node& entry = EntryFor(architecture);
  const auto number = [&](const char* key) { return static_cast<int>(entry.Get(key).Integer()); };
  cudaDeviceProp device{};
  Cat("NVIDIA ", entry.Get("name").String(), " (atomcheck)")
      .copy(device.name, sizeof device.name - 1);
  device.major = static_cast<int>(architecture.generation / 10);
  device.minor = static_cast<int>(architecture.generation % 10);
  device.multiProcessorCount =
      static_cast<int>(runtime.options.multiprocessors.value_or(number("multiprocessors")));
  device.maxThreadsPerMultiProcessor = number("threads");
  device.maxBlocksPerMultiProcessor = number("blocks");
  device.totalGlobalMem = static_cast<size_t>(number("memory_mib")) << 20;
  device.l2CacheSize = number("l2_kib") << 10;
  device.sharedMemPerBlock = 48 << 10;
  device.sharedMemPerBlockOptin = architecture.shared_bytes;
  device.reservedSharedMemPerBlock =
      architecture.generation >= kFirstGenerationWithReserve ? 1024 : 0;
  device.sharedMemPerMultiprocessor =
      device.sharedMemPerBlockOptin + device.reservedSharedMemPerBlock;
  device.regsPerBlock = device.regsPerMultiprocessor = 65536;
  device.warpSize = kWarpLanes;
  device.maxThreadsPerBlock = kMostThreads;
  std::ranges::copy(std::array{1024, 1024, 64}, device.maxThreadsDim);
  std::ranges::copy(std::array{INT32_MAX, 65535, 65535}, device.maxGridSize);
  device.memPitch = INT32_MAX;
  device.totalConstMem = 64 << 10;
  device.textureAlignment = 512;
  device.memoryBusWidth = kMemoryBusBits;
  device.clusterLaunch = HasFeature(architecture, Feature::kCluster);
  device.canMapHostMemory = device.concurrentKernels = device.asyncEngineCount =
      device.unifiedAddressing = device.managedMemory = 1;
  device.concurrentManagedAccess = device.cooperativeLaunch = device.streamPrioritiesSupported =
      device.memoryPoolsSupported = 1;
  device.hostRegisterSupported = device.canUseHostPointerForRegisteredMem =
      device.globalL1CacheSupported = device.localL1CacheSupported = 1;
  return device;
}

int AttributeOf(CudaRuntime& runtime, int attribute) {
  const cudaDeviceProp device = PropertiesOf(runtime);
  const std::map<int, Int> values = {
      {cudaDevAttrMaxThreadsPerBlock, device.maxThreadsPerBlock},
      {cudaDevAttrMaxBlockDimX, device.maxThreadsDim[0]},
      {cudaDevAttrMaxBlockDimY, device.maxThreadsDim[1]},
      {cudaDevAttrMaxBlockDimZ, device.maxThreadsDim[2]},
      {cudaDevAttrMaxGridDimX, device.maxGridSize[0]},
      {cudaDevAttrMaxGridDimY, device.maxGridSize[1]},
      {cudaDevAttrMaxGridDimZ, device.maxGridSize[2]},
      {cudaDevAttrMaxSharedMemoryPerBlock, device.sharedMemPerBlock},
      {cudaDevAttrMaxSharedMemoryPerBlockOptin, device.sharedMemPerBlockOptin},
      {cudaDevAttrMaxSharedMemoryPerMultiprocessor, device.sharedMemPerMultiprocessor},
      {cudaDevAttrReservedSharedMemoryPerBlock, device.reservedSharedMemPerBlock},
      {cudaDevAttrTotalConstantMemory, device.totalConstMem},
      {cudaDevAttrWarpSize, device.warpSize},
      {cudaDevAttrMaxPitch, device.memPitch},
      {cudaDevAttrTextureAlignment, device.textureAlignment},
      {cudaDevAttrMaxRegistersPerBlock, device.regsPerBlock},
      {cudaDevAttrMaxRegistersPerMultiprocessor, device.regsPerMultiprocessor},
      {cudaDevAttrMultiProcessorCount, device.multiProcessorCount},
      {cudaDevAttrMaxThreadsPerMultiProcessor, device.maxThreadsPerMultiProcessor},
      {cudaDevAttrMaxBlocksPerMultiprocessor, device.maxBlocksPerMultiProcessor},
      {cudaDevAttrComputeCapabilityMajor, device.major},
      {cudaDevAttrComputeCapabilityMinor, device.minor},
      {cudaDevAttrL2CacheSize, device.l2CacheSize},
      {cudaDevAttrClockRate, kClockKilohertz},
      {cudaDevAttrMemoryClockRate, kMemoryClockKilohertz},
      {cudaDevAttrGlobalMemoryBusWidth, device.memoryBusWidth},
      {cudaDevAttrComputeMode, cudaComputeModeDefault},
      {cudaDevAttrEccEnabled, device.ECCEnabled},
      {cudaDevAttrIntegrated, device.integrated},
      {cudaDevAttrKernelExecTimeout, 0},
      {cudaDevAttrCanMapHostMemory, device.canMapHostMemory},
      {cudaDevAttrConcurrentKernels, device.concurrentKernels},
      {cudaDevAttrAsyncEngineCount, device.asyncEngineCount},
      {cudaDevAttrUnifiedAddressing, device.unifiedAddressing},
      {cudaDevAttrManagedMemory, device.managedMemory},
      {cudaDevAttrConcurrentManagedAccess, device.concurrentManagedAccess},
      {cudaDevAttrPageableMemoryAccess, device.pageableMemoryAccess},
      {cudaDevAttrHostRegisterSupported, device.hostRegisterSupported},
      {cudaDevAttrCooperativeLaunch, device.cooperativeLaunch},
      {cudaDevAttrClusterLaunch, device.clusterLaunch},
      {cudaDevAttrStreamPrioritiesSupported, device.streamPrioritiesSupported},
      {cudaDevAttrMemoryPoolsSupported, device.memoryPoolsSupported}};
  Demand(attribute > 0 && attribute < cudaDevAttrMax);
  if (!values.contains(attribute)) throw CallLacked{Cat("the device attribute ", attribute)};
  return static_cast<int>(values.at(attribute));
}

int64_t BlocksOnMultiprocessor(const cudaDeviceProp& device, int64_t threads,
                               int64_t shared_bytes) {
  if (threads > device.maxThreadsPerBlock ||
      std::cmp_greater(shared_bytes, device.sharedMemPerBlockOptin))
    return 0;
  const int64_t taken_bytes = RoundUp(
      std::max<int64_t>(shared_bytes + static_cast<int64_t>(device.reservedSharedMemPerBlock), 1),
      kSharedStepBytes);
  return std::min({int64_t{device.maxBlocksPerMultiProcessor},
                   device.maxThreadsPerMultiProcessor / RoundUp(threads, kWarpLanes),
                   static_cast<int64_t>(device.sharedMemPerMultiprocessor) / taken_bytes});
}

}  // namespace atomcheck
