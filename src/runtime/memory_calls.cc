// Allocations, copies and fills.
#include "src/runtime/device_properties.h"
#include "src/runtime/runtime.h"

namespace atomcheck {
namespace {

constexpr uint64_t kPitchStepBytes = 512;
constexpr uint64_t kLargestPitchBytes = INT32_MAX;
constexpr uint64_t kLargestCopyBytes = uint64_t{1} << 47;

uint64_t ProductOf(uint64_t a, uint64_t b, cudaError_t code = cudaErrorInvalidValue) {
  Demand(Int{a} < kLargestCopyBytes && Int{b} < kLargestCopyBytes && Int{a} * b < kLargestCopyBytes,
         code);
  return a * b;
}

uint64_t FreeBytes(CudaRuntime& runtime) {
  return PropertiesOf(runtime).totalGlobalMem - runtime.memory.device_bytes();
}

uint64_t Allocated(CudaRuntime& runtime, MemoryKind kind, uint64_t size_bytes) {
  if (size_bytes == 0) return 0;
  Demand(kind != MemoryKind::kDevice || size_bytes <= FreeBytes(runtime),
         cudaErrorMemoryAllocation);
  const DeviceAllocation* const allocation = runtime.memory.Allocate(kind, size_bytes);
  Demand(allocation != nullptr, cudaErrorMemoryAllocation);
  return allocation->address;
}

template <MemoryKind kKind>
void Allocate(CudaRuntime& runtime, Remote<uint64_t> pointer, size_t size_bytes) {
  Demand(bool(pointer));
  runtime.Set(pointer, Allocated(runtime, kKind, size_bytes));
}

void AllocateInStream(CudaRuntime& runtime, Remote<uint64_t> pointer, size_t size_bytes,
                      Handle stream) {
  runtime.UseStream(stream);
  Allocate<MemoryKind::kDevice>(runtime, pointer, size_bytes);
}

uint64_t PitchFor(uint64_t width_bytes) {
  return (ProductOf(width_bytes, 1, cudaErrorMemoryAllocation) + kPitchStepBytes - 1) /
         kPitchStepBytes * kPitchStepBytes;
}

void AllocatePitched(CudaRuntime& runtime, Remote<uint64_t> pointer, Remote<size_t> pitch,
                     size_t width_bytes, size_t rows) {
  runtime.Set(pitch, rows == 0 ? 0 : PitchFor(width_bytes));
  Allocate<MemoryKind::kDevice>(runtime, pointer,
                                ProductOf(PitchFor(width_bytes), rows, cudaErrorMemoryAllocation));
}

// cudaPitchedPtr, with a pointer that is not ours.
struct PitchedRows {
  uint64_t address = 0, pitch_bytes = 0, width_bytes = 0, rows = 0;
};

void AllocateVolume(CudaRuntime& runtime, Remote<PitchedRows> result, cudaExtent extent) {
  const uint64_t size_bytes = ProductOf(
      PitchFor(extent.width), ProductOf(extent.height, extent.depth, cudaErrorMemoryAllocation),
      cudaErrorMemoryAllocation);
  runtime.Set(result, {Allocated(runtime, MemoryKind::kDevice, size_bytes), PitchFor(extent.width),
                       extent.width, extent.height});
}

void Release(CudaRuntime& runtime, uint64_t address, std::initializer_list<MemoryKind> kinds,
             cudaError_t code = cudaErrorInvalidValue) {
  runtime.Synchronize();
  if (address == 0) return;
  const DeviceAllocation* const allocation = runtime.memory.Find(address);
  Demand(allocation && allocation->address == address &&
             std::ranges::contains(kinds, allocation->kind),
         code);
  runtime.memory.Free(*allocation);
}

void RegisterHostMemory(CudaRuntime& runtime, uint64_t address, size_t size_bytes) {
  Demand(address != 0 && size_bytes != 0 && ProductOf(size_bytes, 1) != 0 &&
         !DeviceMemory::IsDeviceAddress(address));
  const auto next = runtime.memory.allocations().lower_bound(address);
  Demand(!runtime.memory.Find(address) &&
             (next == runtime.memory.allocations().end() || next->first - address >= size_bytes),
         cudaErrorHostMemoryAlreadyRegistered);
  runtime.memory.Register(address, size_bytes);
}

// Null for the program's own memory.
DeviceAllocation* AllocationFor(CudaRuntime& runtime, uint64_t address, uint64_t count_bytes,
                                bool must_be_known) {
  DeviceAllocation* const allocation = runtime.memory.Find(address);
  Demand(address != 0 &&
         (allocation ? count_bytes <= allocation->address + allocation->size_bytes - address
                     : !must_be_known && !DeviceMemory::IsDeviceAddress(address)));
  return allocation && allocation->kind != MemoryKind::kRegistered ? allocation : nullptr;
}

void Copy(CudaRuntime& runtime, uint64_t to, uint64_t from, size_t count_bytes, int kind) {
  Demand(kind >= cudaMemcpyHostToHost && kind <= cudaMemcpyDefault,
         cudaErrorInvalidMemcpyDirection);
  runtime.Synchronize();
  if (count_bytes == 0) return;
  DeviceAllocation* const target =
      AllocationFor(runtime, to, ProductOf(count_bytes, 1),
                    kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice);
  const DeviceAllocation* const source =
      AllocationFor(runtime, from, count_bytes,
                    kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice);
  const auto bytes_in = [&](const DeviceAllocation& allocation, uint64_t address) {
    return std::span(allocation.bytes.get() + (address - allocation.address), count_bytes);
  };
  if (target) target->written.Add(to - target->address, to - target->address + count_bytes);
  if (target && source) {
    std::memmove(bytes_in(*target, to).data(), bytes_in(*source, from).data(), count_bytes);
  } else if (target) {
    runtime.process.Read(from, bytes_in(*target, to));
  } else if (source) {
    runtime.process.Write(to, bytes_in(*source, from));
  } else {
    std::vector<uint8_t> bytes(count_bytes);
    runtime.process.Read(from, bytes);
    runtime.process.Write(to, bytes);
  }
}

void CopyRows(CudaRuntime& runtime, uint64_t to, size_t to_pitch_bytes, uint64_t from,
              size_t from_pitch_bytes, size_t width_bytes, size_t rows, int kind) {
  if (width_bytes == 0 || rows == 0) return;
  Demand(width_bytes <= std::min(to_pitch_bytes, from_pitch_bytes) &&
             std::max(to_pitch_bytes, from_pitch_bytes) <= kLargestPitchBytes,
         cudaErrorInvalidPitchValue);
  AllocationFor(runtime, to, ProductOf(to_pitch_bytes, rows - 1) + width_bytes, false);
  AllocationFor(runtime, from, ProductOf(from_pitch_bytes, rows - 1) + width_bytes, false);
  for (size_t row = 0; row < rows; ++row)
    Copy(runtime, to + row * to_pitch_bytes, from + row * from_pitch_bytes, width_bytes, kind);
}

void CopyVolume(CudaRuntime& runtime, Remote<cudaMemcpy3DParms> pointer) {
  const cudaMemcpy3DParms copy = runtime.Get(pointer);
  if (copy.srcArray || copy.dstArray) throw CallLacked{"copies of CUDA arrays"};
  const auto first_of = [](const cudaPitchedPtr& rows, const cudaPos& place, size_t slice) {
    return reinterpret_cast<uint64_t>(rows.ptr) +
           ProductOf(ProductOf(place.z + slice, rows.ysize) + place.y, rows.pitch) + place.x;
  };
  for (size_t slice = 0;
       slice < copy.extent.depth && copy.extent.width != 0 && copy.extent.height != 0; ++slice)
    CopyRows(runtime, first_of(copy.dstPtr, copy.dstPos, slice), copy.dstPtr.pitch,
             first_of(copy.srcPtr, copy.srcPos, slice), copy.srcPtr.pitch, copy.extent.width,
             copy.extent.height, copy.kind);
}

void FillBytes(CudaRuntime& runtime, uint64_t address, int value, size_t count_bytes) {
  if (count_bytes == 0) return;
  DeviceAllocation* const allocation = AllocationFor(runtime, address, count_bytes, true);
  if (!allocation)
    return runtime.process.Write(address, std::vector(count_bytes, static_cast<uint8_t>(value)));
  DeviceMemory::Fill(*allocation, address - allocation->address, count_bytes,
                     static_cast<uint8_t>(value));
}

// The driver's fills count elements.
template <typename Element>
void FillElements(CudaRuntime& runtime, uint64_t address, Element value, size_t count) {
  const uint64_t count_bytes = ProductOf(count, sizeof value);
  Demand(address % sizeof value == 0);
  FillBytes(runtime, address, 0, count_bytes);
  if (count == 0 || value == 0) return;
  const DeviceAllocation* const allocation = AllocationFor(runtime, address, count_bytes, true);
  Demand(allocation != nullptr);
  std::fill_n(reinterpret_cast<Element*>(allocation->bytes.get() + (address - allocation->address)),
              count, value);
}

void FillRows(CudaRuntime& runtime, uint64_t address, size_t pitch_bytes, int value,
              size_t width_bytes, size_t rows) {
  if (width_bytes == 0 || rows == 0) return;
  Demand(width_bytes <= pitch_bytes);
  AllocationFor(runtime, address, ProductOf(pitch_bytes, rows - 1) + width_bytes, true);
  for (size_t row = 0; row < rows; ++row)
    FillBytes(runtime, address + row * pitch_bytes, value, width_bytes);
}

void FillVolume(CudaRuntime& runtime, PitchedRows rows, int value, cudaExtent extent) {
  for (size_t slice = 0; slice < extent.depth && extent.width != 0 && extent.height != 0; ++slice)
    FillRows(runtime, rows.address + ProductOf(ProductOf(slice, rows.rows), rows.pitch_bytes),
             rows.pitch_bytes, value, extent.width, extent.height);
}

const DeviceAllocation& SymbolAt(CudaRuntime& runtime, uint64_t symbol) {
  const DeviceAllocation* const variable = runtime.modules.VariableAt(symbol);
  Demand(variable != nullptr, cudaErrorInvalidSymbol);
  return *variable;
}

void CopyToSymbol(CudaRuntime& runtime, uint64_t symbol, uint64_t from, size_t count_bytes,
                  size_t offset_bytes, int kind) {
  Demand(kind != cudaMemcpyHostToHost && kind != cudaMemcpyDeviceToHost,
         cudaErrorInvalidMemcpyDirection);
  Demand(offset_bytes <= SymbolAt(runtime, symbol).size_bytes);
  Copy(runtime, SymbolAt(runtime, symbol).address + offset_bytes, from, count_bytes, kind);
}

void CopyFromSymbol(CudaRuntime& runtime, uint64_t to, uint64_t symbol, size_t count_bytes,
                    size_t offset_bytes, int kind) {
  Demand(kind != cudaMemcpyHostToHost && kind != cudaMemcpyHostToDevice,
         cudaErrorInvalidMemcpyDirection);
  Demand(offset_bytes <= SymbolAt(runtime, symbol).size_bytes);
  Copy(runtime, to, SymbolAt(runtime, symbol).address + offset_bytes, count_bytes, kind);
}

void DescribePointer(CudaRuntime& runtime, Remote<cudaPointerAttributes> result, uint64_t address) {
  constexpr std::array kTypes = {cudaMemoryTypeDevice, cudaMemoryTypeDevice, cudaMemoryTypeManaged,
                                 cudaMemoryTypeHost, cudaMemoryTypeHost};
  const DeviceAllocation* const allocation = runtime.memory.Find(address);
  const cudaMemoryType type =
      allocation ? kTypes[static_cast<size_t>(allocation->kind)] : cudaMemoryTypeUnregistered;
  void* const pointer = std::bit_cast<void*>(address);
  runtime.Set(result, {type, allocation ? 0 : cudaInvalidDeviceId, allocation ? pointer : nullptr,
                       type == cudaMemoryTypeDevice ? nullptr : pointer});
}

// A call's asynchronous form has a stream after the other's parameters. The work is done at once
// all the same.
template <auto kHandle, typename... Parameters>
void AddBothForms(CallTable& table, const std::string& name,
                  void (* /*signature*/)(CudaRuntime&, Parameters...)) {
  table.Add({name.c_str()}, kHandle);
  table.Add(
      {(name + "Async").c_str()},
      +[](CudaRuntime& runtime, Parameters... parameters, Handle stream) {
        runtime.UseStream(stream);
        kHandle(runtime, parameters...);
      });
}

template <auto kHandle>
void AddBothForms(CallTable& table, const std::string& name) {
  AddBothForms<kHandle>(table, name, kHandle);
}

void Free(CudaRuntime& runtime, uint64_t address) {
  Release(runtime, address, {MemoryKind::kDevice, MemoryKind::kManaged});
}

}  // namespace

void AddMemoryCalls(CallTable& table) {
  table.Add({"cudaMalloc"}, Allocate<MemoryKind::kDevice>);
  table.Add({"cudaMallocManaged"}, Allocate<MemoryKind::kManaged>);
  table.Add({"cudaMallocHost", "cudaHostAlloc"}, Allocate<MemoryKind::kPinned>);
  table.Add({"cudaMallocAsync"}, AllocateInStream);
  table.Add({"cudaMallocPitch"}, AllocatePitched);
  table.Add({"cudaMalloc3D"}, AllocateVolume);
  table.Add({"cudaHostRegister"}, RegisterHostMemory);
  table.Add(
      {"cudaFreeHost"}, +[](CudaRuntime& runtime, uint64_t address) {
        Release(runtime, address, {MemoryKind::kPinned});
      });
  table.Add(
      {"cudaHostUnregister"}, +[](CudaRuntime& runtime, uint64_t address) {
        Release(runtime, address, {MemoryKind::kRegistered}, cudaErrorHostMemoryNotRegistered);
      });
  table.Add(
      {"cudaHostGetDevicePointer"},
      +[](CudaRuntime& runtime, Remote<uint64_t> result, uint64_t address) {
        const DeviceAllocation* const allocation = runtime.memory.Find(address);
        Demand(allocation && allocation->kind >= MemoryKind::kPinned);
        runtime.Set(result, address);
      });
  AddBothForms<Free>(table, "cudaFree");
  AddBothForms<Copy>(table, "cudaMemcpy");
  AddBothForms<CopyRows>(table, "cudaMemcpy2D");
  AddBothForms<CopyVolume>(table, "cudaMemcpy3D");
  AddBothForms<CopyToSymbol>(table, "cudaMemcpyToSymbol");
  AddBothForms<CopyFromSymbol>(table, "cudaMemcpyFromSymbol");
  AddBothForms<FillBytes>(table, "cudaMemset");
  AddBothForms<FillElements<uint8_t>>(table, "cuMemsetD8");
  AddBothForms<FillElements<uint16_t>>(table, "cuMemsetD16");
  AddBothForms<FillElements<uint32_t>>(table, "cuMemsetD32");
  table.Add({"cuMemsetD8_v2"}, FillElements<uint8_t>);
  table.Add({"cuMemsetD16_v2"}, FillElements<uint16_t>);
  table.Add({"cuMemsetD32_v2"}, FillElements<uint32_t>);
  AddBothForms<FillRows>(table, "cudaMemset2D");
  AddBothForms<FillVolume>(table, "cudaMemset3D");
  table.Add(
      {"cudaGetSymbolAddress"},
      +[](CudaRuntime& runtime, Remote<uint64_t> result, uint64_t symbol) {
        runtime.Set(result, SymbolAt(runtime, symbol).address);
      });
  table.Add(
      {"cudaGetSymbolSize"}, +[](CudaRuntime& runtime, Remote<size_t> result, uint64_t symbol) {
        runtime.Set(result, SymbolAt(runtime, symbol).size_bytes);
      });
  table.Add({"cudaPointerGetAttributes"}, DescribePointer);
  table.Add(
      {"cudaMemGetInfo"},
      +[](CudaRuntime& runtime, Remote<size_t> free_bytes, Remote<size_t> total_bytes) {
        runtime.Set(free_bytes, FreeBytes(runtime));
        runtime.Set(total_bytes, PropertiesOf(runtime).totalGlobalMem);
      });
  // These change only where managed memory lies.
  table.Add(
      {"cudaMemPrefetchAsync", "cudaMemAdvise"},
      +[](CudaRuntime& runtime, uint64_t address, size_t count_bytes) {
        AllocationFor(runtime, address, count_bytes, true);
      });
}

}  // namespace atomcheck
