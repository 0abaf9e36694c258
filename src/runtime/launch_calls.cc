// What nvcc's code registers, a kernel's attributes, and every form of launch.
#include <algorithm>

#include "src/launch/launch_limits.h"
#include "src/runtime/device_properties.h"

namespace atomcheck {
namespace {

constexpr int64_t kPortableCtas = 8;

// What __cudaRegisterFatBinary is given.
struct FatBinaryWrapper {
  uint32_t magic, version;
  uint64_t image_address;
};

// A module's handle is its number from 1.
uint64_t RegisterModule(CudaRuntime& runtime, Remote<FatBinaryWrapper> wrapper) {
  runtime.modules.modules.push_back({runtime.Get(wrapper).image_address});
  return runtime.modules.modules.size();
}

RegisteredName NameIn(CudaRuntime& runtime, uint64_t module, uint64_t name) {
  Demand(module - 1 < runtime.modules.modules.size());
  return {&runtime.modules.modules[module - 1], runtime.process.ReadText(name)};
}

// The program reaches a managed variable through a pointer, which it expects to be set by now.
bool InitModule(CudaRuntime& runtime, uint64_t module) {
  for (const auto& [pointer, variable] : std::map(runtime.modules.variables)) {
    if (variable.module != &runtime.modules.modules.at(module - 1) ||
        !variable.module->managed_variables.contains(variable.name) ||
        DeviceMemory::IsDeviceAddress(pointer))
      continue;
    const DeviceAllocation* const allocation = runtime.modules.VariableOf(variable);
    if (!allocation) continue;
    runtime.Set(Remote<uint64_t>{pointer}, allocation->address);
    runtime.modules.variables[allocation->address] = variable;
  }
  return true;
}

int MostCtasOf(const RegisteredKernel& kernel) {
  return static_cast<int>(kernel.allows_large_clusters ? 2 * kPortableCtas : kPortableCtas);
}

RegisteredKernel& KernelAt(CudaRuntime& runtime, uint64_t function) {
  RegisteredKernel* const kernel = runtime.modules.KernelAt(function);
  Demand(kernel != nullptr, cudaErrorInvalidDeviceFunction);
  return *kernel;
}

int64_t MostDynamicBytes(CudaRuntime& runtime, const RegisteredKernel& kernel) {
  return kernel.most_dynamic_shared_bytes.value_or(
      static_cast<int64_t>(PropertiesOf(runtime).sharedMemPerBlock) - kernel.static_shared_bytes);
}

int64_t MostThreads(const PtxFunction& entry) {
  const Dim3 most =
      entry.required_threads.value_or(entry.most_threads.value_or(Dim3{kMostThreads, 1, 1}));
  return Product({most.begin(), most.end()});
}

void GiveAttributes(CudaRuntime& runtime, Remote<cudaFuncAttributes> result, uint64_t function) {
  const RegisteredKernel& kernel = KernelAt(runtime, function);
  const std::string& target = kernel.module->ptx->module().target;
  const Dim3 cluster = kernel.entry->required_cluster.value_or(kernel.required_cluster);
  cudaFuncAttributes attributes{};
  attributes.sharedSizeBytes = kernel.static_shared_bytes;
  attributes.maxThreadsPerBlock = static_cast<int>(MostThreads(*kernel.entry));
  // Only ptxas knows. This many never limit a launch.
  attributes.numRegs = static_cast<int>(kernel.entry->most_registers.value_or(32));
  attributes.ptxVersion = std::stoi(target.substr(target.find('_') + 1));
  attributes.binaryVersion = static_cast<int>(runtime.modules.architecture().generation);
  attributes.maxDynamicSharedSizeBytes = static_cast<int>(MostDynamicBytes(runtime, kernel));
  attributes.preferredShmemCarveout = cudaSharedmemCarveoutDefault;
  attributes.requiredClusterWidth = static_cast<int>(cluster[0]);
  attributes.requiredClusterHeight = static_cast<int>(cluster[1]);
  attributes.requiredClusterDepth = static_cast<int>(cluster[2]);
  attributes.nonPortableClusterSizeAllowed = kernel.allows_large_clusters;
  runtime.Set(result, attributes);
}

void SetAttribute(CudaRuntime& runtime, uint64_t function, int attribute, int value) {
  RegisteredKernel& kernel = KernelAt(runtime, function);
  if (attribute == cudaFuncAttributeMaxDynamicSharedMemorySize) {
    Demand(value >= 0 &&
           value + kernel.static_shared_bytes <= runtime.modules.architecture().shared_bytes);
    kernel.most_dynamic_shared_bytes = value;
  } else if (attribute == cudaFuncAttributeNonPortableClusterSizeAllowed) {
    kernel.allows_large_clusters = value != 0;
  } else if (attribute >= cudaFuncAttributeRequiredClusterWidth &&
             attribute <= cudaFuncAttributeRequiredClusterDepth) {
    kernel.required_cluster[attribute - cudaFuncAttributeRequiredClusterWidth] = value;
  } else {
    Demand(attribute == cudaFuncAttributePreferredSharedMemoryCarveout ||
           attribute == cudaFuncAttributeClusterSchedulingPolicyPreference);
  }
}

struct LaunchRequest : LaunchShape {
  std::optional<dim3> cluster;
  bool is_cooperative = false;
};

LaunchRequest RequestOf(CudaRuntime& runtime, Remote<cudaLaunchConfig_t> pointer) {
  const cudaLaunchConfig_t config = runtime.Get(pointer);
  LaunchRequest request{{config.gridDim, config.blockDim, config.dynamicSmemBytes,
                         reinterpret_cast<Handle>(config.stream)}};
  for (unsigned i = 0; i < config.numAttrs; ++i) {
    const cudaLaunchAttribute attribute =
        runtime.Get(Remote<cudaLaunchAttribute>{reinterpret_cast<uint64_t>(config.attrs)} + i);
    if (attribute.id == cudaLaunchAttributeClusterDimension)
      request.cluster = {attribute.val.clusterDim.x, attribute.val.clusterDim.y,
                         attribute.val.clusterDim.z};
    if (attribute.id == cudaLaunchAttributeCooperative)
      request.is_cooperative = attribute.val.cooperative != 0;
    if (attribute.id == cudaLaunchAttributeProgrammaticStreamSerialization &&
        attribute.val.programmaticStreamSerializationAllowed != 0)
      runtime.checks.Assume(
          "a launch that may overlap the one before it waits for all of that one before it touches "
          "memory");
    if (attribute.id == cudaLaunchAttributePreferredClusterDimension &&
        attribute.val.preferredClusterDim.x != 0)
      runtime.checks.Assume("no cluster takes the preferred shape in place of the required one");
    if (attribute.id == cudaLaunchAttributeProgrammaticEvent ||
        attribute.id == cudaLaunchAttributeLaunchCompletionEvent)
      throw CallLacked{"events among a launch's attributes"};
  }
  return request;
}

int64_t ActiveBlocks(CudaRuntime& runtime, const RegisteredKernel& kernel, int64_t threads,
                     uint64_t dynamic_bytes) {
  if (threads > MostThreads(*kernel.entry) ||
      std::cmp_greater(dynamic_bytes, MostDynamicBytes(runtime, kernel)))
    return 0;
  return BlocksOnMultiprocessor(PropertiesOf(runtime), threads,
                                kernel.static_shared_bytes + static_cast<int64_t>(dynamic_bytes));
}

Int CountOf(dim3 extents) { return Int{extents.x} * extents.y * extents.z; }
int64_t ThreadsOf(const LaunchShape& shape) {
  return static_cast<int64_t>(std::clamp<Int>(CountOf(shape.block), 1, kMostThreads + 1));
}
int64_t ResidentBlocks(CudaRuntime& runtime, const RegisteredKernel& kernel,
                       const LaunchShape& shape) {
  return ActiveBlocks(runtime, kernel, ThreadsOf(shape), shape.shared_bytes) *
         PropertiesOf(runtime).multiProcessorCount;
}

// Gives the launch its shape, or refuses it as the driver would.
void Shape(CudaRuntime& runtime, const RegisteredKernel& kernel, const LaunchRequest& request,
           KernelLaunch& launch) {
  const auto extents_of = [](dim3 extents) {
    return std::vector<Expr>{extents.x, extents.y, extents.z};
  };
  const auto refuse = [&](cudaError_t code, const std::string& reason) {
    runtime.checks.RefuseLaunch(*kernel.module->ptx, launch, reason);
    throw CallError{code};
  };
  launch.grid = {request.grid.x, request.grid.y, request.grid.z};
  launch.block = {request.block.x, request.block.y, request.block.z};
  KernelDecl decl{.grid = extents_of(request.grid),
                  .block = extents_of(request.block),
                  .shared_bytes = request.shared_bytes};
  if (kernel.required_cluster != Dim3{})
    decl.cluster = {kernel.required_cluster.begin(), kernel.required_cluster.end()};
  if (request.cluster) decl.cluster = extents_of(*request.cluster);
  try {
    std::vector<std::string> checked_below;
    ShapeLaunch(decl, launch, checked_below);
  } catch (const LaunchRefusal& refusal) {
    refuse(refusal.part() == LaunchPart::kCluster ? cudaErrorInvalidClusterSize
                                                  : cudaErrorInvalidValue,
           refusal.what());
  }
  if (launch.dynamic_shared_bytes > MostDynamicBytes(runtime, kernel)) {
    refuse(cudaErrorInvalidValue,
           Cat("it asks for ", launch.dynamic_shared_bytes,
               " bytes of dynamic shared memory, but may have only ",
               MostDynamicBytes(runtime, kernel),
               " until cudaFuncAttributeMaxDynamicSharedMemorySize is set higher"));
  }
  if (launch.cluster[0] * launch.cluster[1] * launch.cluster[2] > kPortableCtas &&
      !kernel.allows_large_clusters)
    refuse(cudaErrorInvalidClusterSize,
           Cat("a cluster of more than ", kPortableCtas,
               " blocks needs cudaFuncAttributeNonPortableClusterSizeAllowed"));
  if (request.is_cooperative && CountOf(request.grid) > ResidentBlocks(runtime, kernel, request))
    refuse(cudaErrorCooperativeLaunchTooLarge,
           Cat("it is cooperative, but only ", ResidentBlocks(runtime, kernel, request),
               " of its blocks can run at once"));
}

cudaError_t FaultOf(const KernelOutcome& outcome) {
  if (outcome.is_finished) return cudaSuccess;
  if (outcome.has_failed_assertion) return cudaErrorAssert;
  if (!outcome.fault) return cudaErrorNotSupported;
  switch (*outcome.fault) {
    case Consequence::kMisalignedAddress:
      return cudaErrorMisalignedAddress;
    case Consequence::kIllegalAddress:
      return cudaErrorIllegalAddress;
    case Consequence::kIllegalInstruction:
      return cudaErrorIllegalInstruction;
    case Consequence::kHang:
      return cudaErrorLaunchTimeout;
    default:
      return cudaErrorLaunchFailure;
  }
}

void Launch(CudaRuntime& runtime, uint64_t function, const LaunchRequest& request,
            Remote<uint64_t> arguments) {
  Demand(runtime.modules.kernels.contains(function), cudaErrorInvalidResourceHandle);
  const RegisteredKernel& kernel = KernelAt(runtime, function);
  const DeviceModule& module = *kernel.module;
  runtime.UseStream(request.stream);
  KernelLaunch launch{.module = &module.ptx->module(),
                      .entry = kernel.entry,
                      .architecture = module.target,
                      .variable_addresses = module.variable_addresses};
  Shape(runtime, kernel, request, launch);
  // On a GPU too, what follows a fault is accepted and never runs.
  if (runtime.fault != cudaSuccess) return;
  for (size_t i = 0; i < kernel.entry->parameters.size(); ++i)
    launch.arguments.push_back(runtime.process.ReadBytes(
        runtime.Get(arguments + i),
        launch.module->variables[kernel.entry->parameters[i].index].size_bytes));
  for (auto& [address, allocation] : runtime.memory.allocations()) {
    if (allocation.kind == MemoryKind::kRegistered)
      runtime.process.Read(address, {allocation.bytes.get(), allocation.size_bytes});
    launch.buffers.push_back({allocation.name, address, static_cast<int64_t>(allocation.size_bytes),
                              InitialData::kGiven, allocation.bytes.get()});
    launch.written_bytes[address] = &allocation.written;
  }
  const KernelOutcome outcome = runtime.checks.Launch(*module.ptx, launch);
  for (const auto& [address, allocation] : runtime.memory.allocations()) {
    if (allocation.kind == MemoryKind::kRegistered && outcome.written_buffers.contains(address))
      runtime.process.Write(address, {allocation.bytes.get(), allocation.size_bytes});
  }
  runtime.process.Print(outcome.printed);
  runtime.fault = FaultOf(outcome);
}

template <bool kIsCooperative>
void LaunchPlainly(CudaRuntime& runtime, uint64_t function, dim3 grid, dim3 block,
                   Remote<uint64_t> arguments, size_t shared_bytes, Handle stream) {
  Launch(runtime, function, {{grid, block, shared_bytes, stream}, std::nullopt, kIsCooperative},
         arguments);
}

void PopShape(CudaRuntime& runtime, Remote<dim3> grid, Remote<dim3> block,
              Remote<size_t> shared_bytes, Remote<Handle> stream) {
  Demand(!runtime.thread->pushed.empty(), cudaErrorMissingConfiguration);
  const LaunchShape shape = runtime.thread->pushed.back();
  runtime.thread->pushed.pop_back();
  runtime.Set(grid, shape.grid);
  runtime.Set(block, shape.block);
  runtime.Set(shared_bytes, shape.shared_bytes);
  runtime.Set(stream, shape.stream);
}

void GiveActiveClusters(CudaRuntime& runtime, Remote<int> result, uint64_t function,
                        Remote<cudaLaunchConfig_t> config) {
  const RegisteredKernel& kernel = KernelAt(runtime, function);
  const LaunchRequest request = RequestOf(runtime, config);
  const Dim3 required = kernel.entry->required_cluster.value_or(kernel.required_cluster);
  const Int ctas =
      request.cluster ? CountOf(*request.cluster) : Product({required.begin(), required.end()});
  Demand(ctas > 0 && ctas <= MostCtasOf(kernel), cudaErrorInvalidClusterSize);
  runtime.Set(result, static_cast<int>(ResidentBlocks(runtime, kernel, request) / ctas));
}

}  // namespace

void AddLaunchCalls(CallTable& table) {
  table.AddForHost({"__cudaRegisterFatBinary"}, RegisterModule);
  table.AddForHost(
      {"__cudaRegisterFatBinaryEnd", "__cudaUnregisterFatBinary"}, +[](CudaRuntime&) {});
  table.AddForHost({"__cudaInitModule"}, InitModule);
  table.AddForHost(
      {"__cudaRegisterFunction"},
      +[](CudaRuntime& runtime, uint64_t module, uint64_t function, uint64_t name) {
        runtime.modules.kernels.try_emplace(function, NameIn(runtime, module, name));
      });
  table.AddForHost(
      {"__cudaRegisterVar"},
      +[](CudaRuntime& runtime, uint64_t module, uint64_t variable, uint64_t name) {
        runtime.modules.variables.try_emplace(variable, NameIn(runtime, module, name));
      });
  table.AddForHost(
      {"__cudaRegisterManagedVar"},
      +[](CudaRuntime& runtime, uint64_t module, uint64_t pointer, uint64_t name) {
        const RegisteredName& variable = runtime.modules.variables[pointer] =
            NameIn(runtime, module, name);
        variable.module->managed_variables.insert(variable.name);
      });
  // A kernel's handle is its address on the host.
  table.AddForHost(
      {"__cudaGetKernel", "cudaGetKernel", "cudaGetFuncBySymbol"},
      +[](CudaRuntime& runtime, Remote<uint64_t> result, uint64_t function) {
        Demand(runtime.modules.kernels.contains(function), cudaErrorInvalidDeviceFunction);
        runtime.Set(result, function);
      });
  table.AddForHost(
      {"__cudaPushCallConfiguration"},
      +[](CudaRuntime& runtime, dim3 grid, dim3 block, size_t shared_bytes, Handle stream) {
        runtime.thread->pushed.push_back({grid, block, shared_bytes, stream});
      });
  table.AddForHost({"__cudaPopCallConfiguration"}, PopShape);
  table.Add({"cudaLaunchKernel", "__cudaLaunchKernel"}, LaunchPlainly<false>);
  table.Add({"cudaLaunchCooperativeKernel"}, LaunchPlainly<true>);
  table.Add(
      {"cudaLaunchKernelExC"}, +[](CudaRuntime& runtime, Remote<cudaLaunchConfig_t> config,
                                   uint64_t function, Remote<uint64_t> arguments) {
        Launch(runtime, function, RequestOf(runtime, config), arguments);
      });

  table.Add({"cudaFuncGetAttributes"}, GiveAttributes);
  table.Add({"cudaFuncSetAttribute"}, SetAttribute);
  table.Add(
      {"cudaFuncSetCacheConfig", "cudaFuncSetSharedMemConfig"},
      +[](CudaRuntime& runtime, uint64_t function) { KernelAt(runtime, function); });
  table.Add(
      {"cudaOccupancyMaxActiveBlocksPerMultiprocessor",
       "cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags"},
      +[](CudaRuntime& runtime, Remote<int> result, uint64_t function, int threads,
          size_t dynamic_bytes) {
        Demand(threads > 0);
        runtime.Set(result, static_cast<int>(ActiveBlocks(runtime, KernelAt(runtime, function),
                                                          threads, dynamic_bytes)));
      });
  table.Add({"cudaOccupancyMaxActiveClusters"}, GiveActiveClusters);
  table.Add(
      {"cudaOccupancyMaxPotentialClusterSize"},
      +[](CudaRuntime& runtime, Remote<int> result, uint64_t function) {
        runtime.Set(result, MostCtasOf(KernelAt(runtime, function)));
      });
}

}  // namespace atomcheck
