// Streams and events. All work is done when it is issued, so none is ever pending.
#include "src/runtime/runtime.h"

namespace atomcheck {
namespace {

constexpr int kMostUrgentPriority = -5;

void CreateStream(CudaRuntime& runtime, Remote<Handle> result, unsigned flags, int priority) {
  Demand(flags <= cudaStreamNonBlocking);
  runtime.Set(result, ++runtime.last_handle);
  runtime.streams[runtime.last_handle] = {flags, std::clamp(priority, kMostUrgentPriority, 0)};
}

CudaRuntime::Stream StreamAt(CudaRuntime& runtime, Handle stream) {
  runtime.UseStream(stream);
  return runtime.streams.contains(stream) ? runtime.streams[stream] : CudaRuntime::Stream{};
}

void AwaitStream(CudaRuntime& runtime, Handle stream) {
  runtime.UseStream(stream);
  runtime.Synchronize();
}

void CreateEvent(CudaRuntime& runtime, Remote<Handle> result, unsigned flags) {
  Demand(flags <= (cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess));
  runtime.Set(result, ++runtime.last_handle);
  runtime.events[runtime.last_handle] = {flags};
}

CudaRuntime::Event& EventAt(CudaRuntime& runtime, Handle event) {
  Demand(runtime.events.contains(event), cudaErrorInvalidResourceHandle);
  return runtime.events[event];
}

// It is the time that atomcheck took, and says nothing of a GPU's.
void MeasureBetween(CudaRuntime& runtime, Remote<float> milliseconds, Handle first, Handle second) {
  const auto time_of = [&](Handle handle) {
    const CudaRuntime::Event& event = EventAt(runtime, handle);
    if (!event.recorded || (event.flags & cudaEventDisableTiming) != 0)
      throw CallError{cudaErrorInvalidResourceHandle};
    return *event.recorded;
  };
  runtime.Set(milliseconds,
              std::chrono::duration<float, std::milli>(time_of(second) - time_of(first)).count());
}

}  // namespace

void AddStreamCalls(CallTable& table) {
  table.Add(
      {"cudaStreamCreate"},
      +[](CudaRuntime& runtime, Remote<Handle> result) { CreateStream(runtime, result, 0, 0); });
  table.Add(
      {"cudaStreamCreateWithFlags"},
      +[](CudaRuntime& runtime, Remote<Handle> result, unsigned flags) {
        CreateStream(runtime, result, flags, 0);
      });
  table.Add({"cudaStreamCreateWithPriority"}, CreateStream);
  table.Add(
      {"cudaStreamDestroy"}, +[](CudaRuntime& runtime, Handle stream) {
        Demand(runtime.streams.erase(stream) != 0, cudaErrorInvalidResourceHandle);
      });
  table.Add({"cudaStreamSynchronize", "cudaStreamQuery", "cuStreamSynchronize"}, AwaitStream);
  table.Add(
      {"cudaStreamGetFlags"}, +[](CudaRuntime& runtime, Handle stream, Remote<unsigned> flags) {
        runtime.Set(flags, StreamAt(runtime, stream).flags);
      });
  table.Add(
      {"cudaStreamGetPriority"}, +[](CudaRuntime& runtime, Handle stream, Remote<int> priority) {
        runtime.Set(priority, StreamAt(runtime, stream).priority);
      });
  // The device is 0, and no stream is ever being captured.
  table.Add(
      {"cudaStreamGetDevice", "cudaStreamIsCapturing"},
      +[](CudaRuntime& runtime, Handle stream, Remote<int> result) {
        runtime.UseStream(stream);
        runtime.Set(result, 0);
      });
  table.Add(
      {"cudaDeviceGetStreamPriorityRange"},
      +[](CudaRuntime& runtime, Remote<int> least, Remote<int> greatest) {
        if (least) runtime.Set(least, 0);
        if (greatest) runtime.Set(greatest, kMostUrgentPriority);
      });
  table.Add(
      {"cudaStreamWaitEvent"}, +[](CudaRuntime& runtime, Handle stream, Handle event) {
        runtime.UseStream(stream);
        EventAt(runtime, event);
      });
  table.Add(
      {"cudaLaunchHostFunc"},
      +[](CudaRuntime& runtime, Handle stream, uint64_t function, uint64_t data) {
        runtime.UseStream(stream);
        Demand(function != 0);
        if (runtime.fault == cudaSuccess) runtime.process.CallBack(function, data);
      });
  table.Add(
      {"cudaStreamAddCallback"},
      +[](CudaRuntime& runtime, Handle stream, uint64_t function, uint64_t data) {
        runtime.UseStream(stream);
        Demand(function != 0);
        runtime.process.CallBack(function, stream, runtime.fault, data);
      });

  table.Add(
      {"cudaEventCreate"},
      +[](CudaRuntime& runtime, Remote<Handle> result) { CreateEvent(runtime, result, 0); });
  table.Add({"cudaEventCreateWithFlags"}, CreateEvent);
  table.Add(
      {"cudaEventDestroy"}, +[](CudaRuntime& runtime, Handle event) {
        Demand(runtime.events.erase(event) != 0, cudaErrorInvalidResourceHandle);
      });
  table.Add(
      {"cudaEventRecord", "cudaEventRecordWithFlags"},
      +[](CudaRuntime& runtime, Handle event, Handle stream) {
        runtime.UseStream(stream);
        EventAt(runtime, event).recorded = std::chrono::steady_clock::now();
      });
  table.Add(
      {"cudaEventSynchronize", "cudaEventQuery"}, +[](CudaRuntime& runtime, Handle event) {
        EventAt(runtime, event);
        runtime.Synchronize();
      });
  table.Add({"cudaEventElapsedTime"}, MeasureBetween);
}

}  // namespace atomcheck
