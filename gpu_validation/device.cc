#include "gpu_validation/device.h"

#include <cuda.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <bit>
#include <thread>
#include <unordered_map>
#include <utility>

#include "src/base/files.h"

namespace atomcheck {
namespace {

constexpr size_t kGlobalAlignBytes = 1024;
constexpr size_t kMostDimensions = 17;

// cuda.h renames many functions to a versioned symbol, so the name is expanded before it is quoted.
#define ATOMCHECK_QUOTE(name) #name
#define ATOMCHECK_CUDA(function) (Function<decltype(&(function))>(ATOMCHECK_QUOTE(function)))
#define ATOMCHECK_CHECKED(function, ...) Check(ATOMCHECK_CUDA(function)(__VA_ARGS__), #function)

template <typename Pointer>
Pointer Function(const char* name) {
  static void* const kLibrary = dlopen("libcuda.so.1", RTLD_NOW);
  if (!kLibrary) throw NoDevice("no CUDA driver (libcuda.so.1) was found");
  void* const function = dlsym(kLibrary, name);
  if (!function) throw NoDevice(Cat("the CUDA driver is too old: it has no ", name));
  return reinterpret_cast<Pointer>(function);
}

void Check(CUresult result, const char* call) {
  if (result == CUDA_SUCCESS) return;
  const char* name = nullptr;
  if (ATOMCHECK_CUDA(cuGetErrorName)(result, &name) != CUDA_SUCCESS) name = "an unknown error";
  throw NoDevice(Cat(call, " failed with ", name));
}

// The kernel module's version, such as 580.178.04, or else the CUDA version that the driver offers.
std::string DriverVersion() {
  const std::string path = "/proc/driver/nvidia/version";
  const std::string text = FileExists(path) ? ReadFile(path, 1 << 16) : "";
  for (const std::string_view word : Split(text, ' ')) {
    if (word.contains('.') && word.find_first_not_of("0123456789.") == std::string_view::npos)
      return std::string(word);
  }
  int version = 0;
  ATOMCHECK_CHECKED(cuDriverGetVersion, &version);
  return Cat("CUDA ", version / 1000, '.', version % 1000 / 10);
}

// Grows and is never freed: it lives as long as the worker process.
class Buffer {
 public:
  CUdeviceptr Reserve(size_t bytes) {
    if (bytes + kGlobalAlignBytes > capacity_) {
      if (start_ != 0) ATOMCHECK_CHECKED(cuMemFree, start_);
      capacity_ = 2 * (bytes + kGlobalAlignBytes);
      ATOMCHECK_CHECKED(cuMemAlloc, &start_, capacity_);
    }
    return address();
  }

  CUdeviceptr Fill(const void* data, size_t bytes) {
    Reserve(bytes);
    if (bytes != 0) ATOMCHECK_CHECKED(cuMemcpyHtoD, address(), data, bytes);
    return address();
  }

  void ReadInto(void* data, size_t bytes) const {
    if (bytes != 0) ATOMCHECK_CHECKED(cuMemcpyDtoH, data, address(), bytes);
  }

  CUdeviceptr address() const {
    return (start_ + kGlobalAlignBytes - 1) / kGlobalAlignBytes * kGlobalAlignBytes;
  }

 private:
  CUdeviceptr start_ = 0;
  size_t capacity_ = 0;
};

// A value that the parameter's type cannot hold could never reach the driver.
template <typename T>
std::array<T, kMostDimensions> AsArguments(const std::vector<Expr>& exprs, bool& fits) {
  std::array<T, kMostDimensions> values{};
  for (size_t i = 0; i < exprs.size(); ++i) {
    const int64_t value = ConcreteValue(exprs[i], "a tensor map's field");
    fits &= std::in_range<T>(value);
    values.at(i) = static_cast<T>(value);
  }
  return values;
}

bool Encode(const TensorMap& map, CUdeviceptr base, CUtensorMap& descriptor) {
  bool fits = true;
  const auto dims = AsArguments<cuuint64_t>(map.dims, fits);
  const auto strides = AsArguments<cuuint64_t>(map.strides_bytes, fits);
  const auto box = AsArguments<cuuint32_t>(map.box, fits);
  const auto steps = AsArguments<cuuint32_t>(map.element_strides, fits);
  const auto lower = AsArguments<int>(map.lower_corner, fits);
  const auto upper = AsArguments<int>(map.upper_corner, fits);
  if (!fits) return false;
  void* const address = std::bit_cast<void*>(base + ConcreteValue(map.address_bytes, "an address"));
  const auto type = static_cast<CUtensorMapDataType>(map.type->code);
  const auto interleave = static_cast<CUtensorMapInterleave>(map.interleave);
  const auto swizzle = static_cast<CUtensorMapSwizzle>(map.swizzle->code);
  const auto fill = static_cast<CUtensorMapFloatOOBfill>(map.fill);
  const CUresult result =
      map.mode == TmaMode::kTiled
          ? ATOMCHECK_CUDA(cuTensorMapEncodeTiled)(
                &descriptor, type, map.rank(), address, dims.data(), strides.data(), box.data(),
                steps.data(), interleave, swizzle, CU_TENSOR_MAP_L2_PROMOTION_NONE, fill)
          : ATOMCHECK_CUDA(cuTensorMapEncodeIm2col)(
                &descriptor, type, map.rank(), address, dims.data(), strides.data(), lower.data(),
                upper.data(), box[0], box[1], steps.data(), interleave, swizzle,
                CU_TENSOR_MAP_L2_PROMOTION_NONE, fill);
  if (result != CUDA_ERROR_INVALID_VALUE) Check(result, "cuTensorMapEncode");
  return result == CUDA_SUCCESS;
}

std::string EncodedMap(const TensorMap& map) {
  CUtensorMap descriptor;
  if (!Encode(map, 0, descriptor)) throw InputError(Cat("the driver refuses the map ", map.name));
  return {reinterpret_cast<const char*>(&descriptor), sizeof descriptor};
}

CUfunction LoadEntry(const std::string& ptx, const char* entry) {
  std::array<char, 4096> log{};
  std::array<CUjit_option, 2> options = {CU_JIT_ERROR_LOG_BUFFER,
                                         CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes the size in a pointer.
  std::array<void*, 2> values = {log.data(), reinterpret_cast<void*>(log.size() - 1)};
  CUmodule module = nullptr;
  const CUresult loaded = ATOMCHECK_CUDA(cuModuleLoadDataEx)(&module, ptx.c_str(), options.size(),
                                                             options.data(), values.data());
  if (loaded == CUDA_ERROR_INVALID_PTX)
    throw InputError(Cat("the assembly does not compile: ", Trim(log.data())));
  Check(loaded, "cuModuleLoadDataEx");
  CUfunction kernel = nullptr;
  ATOMCHECK_CHECKED(cuModuleGetFunction, &kernel, module, entry);
  return kernel;
}

CUresult AwaitKernel(std::chrono::seconds time_limit) {
  const auto deadline = std::chrono::steady_clock::now() + time_limit;
  while (std::chrono::steady_clock::now() < deadline) {
    const CUresult state = ATOMCHECK_CUDA(cuStreamQuery)(nullptr);
    if (state != CUDA_ERROR_NOT_READY) return state;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return CUDA_ERROR_LAUNCH_TIMEOUT;
}

}  // namespace

class Device::Context {
 public:
  Context() {
    ATOMCHECK_CHECKED(cuInit, 0);
    ATOMCHECK_CHECKED(cuDeviceGet, &device_, 0);
    CUcontext context = nullptr;
    ATOMCHECK_CHECKED(cuDevicePrimaryCtxRetain, &context, device_);
    ATOMCHECK_CHECKED(cuCtxSetCurrent, context);
    std::array<char, 256> text{};
    ATOMCHECK_CHECKED(cuDeviceGetName, text.data(), text.size() - 1, device_);
    name = text.data();
    driver_version = DriverVersion();
    const int major = Attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    target = Cat("sm_", major, Attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
                 major >= 9 ? "a" : "");
    shared_limit_bytes_ = Attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    images_[Space::kGlobal].Fill(nullptr, 0);
  }

  bool Accepts(const TensorMap& map) {
    CUtensorMap descriptor;
    return Encode(map, images_[Space::kGlobal].address(), descriptor);
  }

  DeviceState Run(const Launch& launch, Images images) {
    const int64_t ctas = launch.blocks * launch.cluster_ctas;
    auto shared_bytes = static_cast<uint32_t>(std::ssize(images[Space::kShared]) / ctas);
    const int64_t launched_bytes =
        shared_bytes + launch.mbarriers * kMbarrierBytes + launch.scratch_bytes;
    if (launched_bytes > shared_limit_bytes_) {
      throw NoDevice(Cat("this needs ", launched_bytes, " bytes of shared memory, and ", name,
                         " has ", shared_limit_bytes_));
    }
    BySpace<CUdeviceptr> bases;
    for (const Space space : kSpaces)
      bases[space] = images_[space].Fill(images[space].data(), images[space].size());
    std::vector<CUtensorMap> descriptors(launch.maps.size());
    for (size_t i = 0; i < descriptors.size(); ++i) {
      if (!Encode(launch.maps[i], bases[Space::kGlobal], descriptors[i]))
        throw std::logic_error("a refused map was launched");
    }
    uint32_t waits = 0;
    CUdeviceptr table = table_.Fill(launch.table.data(), launch.table.size() * sizeof(int64_t));
    CUdeviceptr maps = maps_.Fill(descriptors.data(), descriptors.size() * sizeof(CUtensorMap));
    CUdeviceptr outcome = outcome_.Fill(&waits, sizeof waits);
    auto file_bytes = static_cast<uint32_t>(launch.register_file_bytes);
    auto cluster_ctas = static_cast<uint32_t>(launch.cluster_ctas);
    auto file_threads = static_cast<uint32_t>(launch.threads);
    auto operand_bytes = static_cast<uint32_t>(std::ssize(images[Space::kOperand]) / launch.blocks);
    std::array<void*, 13> arguments = {&bases[Space::kGlobal],
                                       &bases[Space::kShared],
                                       &bases[Space::kRegisters],
                                       &table,
                                       &maps,
                                       &outcome,
                                       &shared_bytes,
                                       &file_bytes,
                                       &cluster_ctas,
                                       &file_threads,
                                       &bases[Space::kTensorMemory],
                                       &bases[Space::kOperand],
                                       &operand_bytes};
    CUlaunchAttribute cluster{.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
    cluster.value.clusterDim = {cluster_ctas, 1, 1};
    const CUlaunchConfig config{static_cast<unsigned>(ctas),
                                1,
                                1,
                                static_cast<unsigned>(launch.launched_threads),
                                1,
                                1,
                                static_cast<unsigned>(launched_bytes),
                                nullptr,
                                &cluster,
                                cluster_ctas > 1 ? 1U : 0U};
    ATOMCHECK_CHECKED(cuLaunchKernelEx, &config, Kernel(launch), arguments.data(), nullptr);
    if (const CUresult fault = ATOMCHECK_CUDA(cuStreamSynchronize)(nullptr); fault != CUDA_SUCCESS)
      return {.error = fault};
    for (const Space space : kSpaces)
      images_[space].ReadInto(images[space].data(), images[space].size());
    outcome_.ReadInto(&waits, sizeof waits);
    return {std::move(images), static_cast<WaitOutcome>(waits)};
  }

  int Run(const EntryLaunch& launch) {
    std::vector<uint64_t> addresses;
    entry_buffers_.resize(std::max(entry_buffers_.size(), launch.buffers.size()));
    for (const EntryBuffer& buffer : launch.buffers) {
      const uint64_t period = 2 * buffer.align_bytes;
      const uint64_t start =
          entry_buffers_[addresses.size()].Reserve(buffer.bytes.size() + 2 * period);
      addresses.push_back(start / period * period + period + buffer.align_bytes);
    }
    std::vector<std::string> arguments = launch.bind(addresses, EncodedMap);
    for (size_t i = 0; i < addresses.size(); ++i) {
      const std::span<char> bytes = launch.buffers[i].bytes;
      ATOMCHECK_CHECKED(cuMemcpyHtoD, addresses[i], bytes.data(), bytes.size());
    }
    Start(launch, arguments);
    if (const CUresult error = AwaitKernel(launch.time_limit); error != CUDA_SUCCESS) return error;
    for (size_t i = 0; i < addresses.size(); ++i) {
      const std::span<char> bytes = launch.buffers[i].bytes;
      ATOMCHECK_CHECKED(cuMemcpyDtoH, bytes.data(), addresses[i], bytes.size());
    }
    return 0;
  }

  std::string name, driver_version, target;

 private:
  void Start(const EntryLaunch& launch, std::vector<std::string>& arguments) {
    CUfunction& kernel = kernels_[launch.ptx + launch.entry];
    if (!kernel) kernel = LoadEntry(launch.ptx, launch.entry.c_str());
    ATOMCHECK_CHECKED(cuFuncSetAttribute, kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                      static_cast<int>(launch.dynamic_shared_bytes));
    const bool has_clusters = launch.cluster != std::array<int64_t, 3>{1, 1, 1};
    if (has_clusters)
      ATOMCHECK_CHECKED(cuFuncSetAttribute, kernel,
                        CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
    const auto as_unsigned = [](const std::array<int64_t, 3>& extents) {
      return std::array{static_cast<unsigned>(extents[0]), static_cast<unsigned>(extents[1]),
                        static_cast<unsigned>(extents[2])};
    };
    const auto grid = as_unsigned(launch.grid), block = as_unsigned(launch.block),
               ctas = as_unsigned(launch.cluster);
    CUlaunchAttribute cluster{.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
    cluster.value.clusterDim = {ctas[0], ctas[1], ctas[2]};
    const CUlaunchConfig config{grid[0],
                                grid[1],
                                grid[2],
                                block[0],
                                block[1],
                                block[2],
                                static_cast<unsigned>(launch.dynamic_shared_bytes),
                                nullptr,
                                &cluster,
                                has_clusters ? 1U : 0U};
    std::vector<void*> pointers;
    pointers.reserve(arguments.size());
    for (std::string& argument : arguments) pointers.push_back(argument.data());
    ATOMCHECK_CHECKED(cuLaunchKernelEx, &config, kernel, pointers.data(), nullptr);
  }

  int Attribute(CUdevice_attribute attribute) const {
    int value = 0;
    ATOMCHECK_CHECKED(cuDeviceGetAttribute, &value, attribute, device_);
    return value;
  }

  CUfunction Kernel(const Launch& launch) {
    if (const auto found = kernels_.find(launch.ptx); found != kernels_.end()) return found->second;
    CUfunction kernel = LoadEntry(launch.ptx, kKernelName);
    ATOMCHECK_CHECKED(cuFuncSetAttribute, kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                      shared_limit_bytes_);
    if (launch.cluster_ctas > 1)
      ATOMCHECK_CHECKED(cuFuncSetAttribute, kernel,
                        CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1);
    return kernels_[launch.ptx] = kernel;
  }

  CUdevice device_ = 0;
  int shared_limit_bytes_ = 0;
  BySpace<Buffer> images_;
  Buffer table_, maps_, outcome_;
  std::vector<Buffer> entry_buffers_;
  std::unordered_map<std::string, CUfunction> kernels_;
};

Device::Device() : context_(std::make_unique<Context>()) {}
Device::~Device() = default;

const std::string& Device::name() const { return context_->name; }
const std::string& Device::driver_version() const { return context_->driver_version; }
const std::string& Device::target() const { return context_->target; }
bool Device::Accepts(const TensorMap& map) { return context_->Accepts(map); }
DeviceState Device::Run(const Launch& launch, Images images) {
  return context_->Run(launch, std::move(images));
}
int Device::Run(const EntryLaunch& launch) { return context_->Run(launch); }

std::string DescribeEnding(int error) {
  if (error == CUDA_ERROR_LAUNCH_TIMEOUT) return "the kernel outlasted its time limit";
  return Cat("the kernel ended with CUDA error ", error);
}

}  // namespace atomcheck
