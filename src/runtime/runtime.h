// The state behind one process's CUDA calls, and how a call finds its handler.
#pragma once

#include <driver_types.h>

#include <cstring>
#include <functional>
#include <map>
#include <set>

#include "src/runtime/modules.h"
#include "src/runtime/program_checks.h"

namespace atomcheck {

// A handler throws one of these, or else the call succeeds.
struct CallError {
  cudaError_t code;  // The driver's codes that are used have the same numbers.
};
struct CallLacked {
  std::string what;
};

inline void Demand(bool holds, cudaError_t code = cudaErrorInvalidValue) {
  if (!holds) throw CallError{code};
}

// A pointer into the program.
template <typename T>
struct Remote {
  uint64_t address = 0;

  explicit operator bool() const { return address != 0; }
  Remote operator+(size_t count) const { return {address + count * sizeof(T)}; }
};

// Of a stream or an event.
using Handle = uint64_t;

struct LaunchShape {
  dim3 grid, block;
  uint64_t shared_bytes = 0;
  Handle stream = 0;
};

class CudaRuntime {
 public:
  CudaRuntime(HostProcess& process, ProgramChecks& checks, const ProgramOptions& options,
              const std::string& program_name)
      : process(process),
        checks(checks),
        options(options),
        memory(process),
        modules(process, memory, program_name, options.architecture) {}

  uint64_t Serve(const CallMessage& call);

  template <typename T>
  T Get(Remote<T> pointer) {
    Demand(bool(pointer));
    T value;
    process.Read(pointer.address, {reinterpret_cast<uint8_t*>(&value), sizeof value});
    return value;
  }
  template <typename T>
  void Set(Remote<T> pointer, const std::type_identity_t<T>& value) {
    Demand(bool(pointer));
    process.Write(pointer.address, {reinterpret_cast<const uint8_t*>(&value), sizeof value});
  }

  // A launch's fault comes to light here, and then fails every later call.
  void Synchronize();
  void UseStream(Handle stream);

  struct Thread {
    cudaError_t last_error = cudaSuccess;
    std::vector<LaunchShape> pushed;
  };
  struct Stream {
    unsigned flags = 0;
    int priority = 0;
  };
  struct Event {
    unsigned flags = 0;
    std::optional<std::chrono::steady_clock::time_point> recorded;
  };

  HostProcess& process;
  ProgramChecks& checks;
  const ProgramOptions& options;
  DeviceMemory memory;
  DeviceModules modules;
  Thread* thread = nullptr;  // The caller's.
  std::map<Handle, Stream> streams;
  std::map<Handle, Event> events;
  Handle last_handle = 0x100;
  std::map<int, size_t> limits;
  cudaError_t fault = cudaSuccess;
  bool is_fault_seen = false;

 private:
  std::map<int64_t, Thread> threads_;
  std::set<Handle> used_streams_;
};

// A call's arguments, as the x86-64 ABI passes integers, pointers and structs of them.
class CallArguments {
 public:
  explicit CallArguments(const CallMessage& call)
      : registers_(call.registers), stack_(call.stack) {}

  template <typename T>
  T Next() {
    constexpr size_t kWords = (sizeof(T) + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    std::span<const uint64_t>& words =
        kWords <= 2 && kWords <= registers_.size() ? registers_ : stack_;
    T value;
    std::memcpy(static_cast<void*>(&value), words.data(), sizeof value);
    words = words.subspan(kWords);
    return value;
  }

 private:
  std::span<const uint64_t> registers_, stack_;
};

class CallTable {
 public:
  struct Handler {
    std::function<uint64_t(CudaRuntime&, CallArguments)> run;
    bool needs_device = true;  // A fault then makes it fail.
  };

  // A handler may leave out the call's last parameters. One with a result gives that in place of a
  // code.
  template <typename Result, typename... Parameters>
  void Add(std::initializer_list<const char*> names, Result (*handle)(CudaRuntime&, Parameters...),
           bool needs_device = true) {
    const auto run = [handle](CudaRuntime& runtime,
                              [[maybe_unused]] CallArguments arguments) -> uint64_t {
      const std::tuple<CudaRuntime&, Parameters...> values{runtime,
                                                           arguments.Next<Parameters>()...};
      if constexpr (std::is_void_v<Result>) {
        std::apply(handle, values);
        return cudaSuccess;
      } else {
        return std::apply(handle, values);
      }
    };
    for (const char* name : names) handlers_[name] = {run, needs_device};
  }
  template <typename Function>
  void AddForHost(std::initializer_list<const char*> names, Function handle) {
    Add(names, handle, false);
  }

  const Handler* Find(const std::string& name) const;

 private:
  std::map<std::string, Handler> handlers_;
};

void AddDeviceCalls(CallTable& table);
void AddErrorCalls(CallTable& table);
void AddLaunchCalls(CallTable& table);
void AddMapCalls(CallTable& table);
void AddMemoryCalls(CallTable& table);
void AddStreamCalls(CallTable& table);

}  // namespace atomcheck
