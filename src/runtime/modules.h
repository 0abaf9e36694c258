// The kernels and variables that a program registers. A module is read only when it is first used.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>

#include "src/launch/ptx_file.h"
#include "src/runtime/device_memory.h"

namespace atomcheck {

struct DeviceModule {
  uint64_t image_address = 0;
  std::set<std::string> managed_variables;
  // Once it is loaded.
  std::shared_ptr<const PtxFile> ptx;
  const Architecture* target = nullptr;
  std::map<uint32_t, uint64_t> variable_addresses;
};

struct RegisteredName {
  DeviceModule* module = nullptr;
  std::string name;
};

struct RegisteredKernel : RegisteredName {
  const PtxFunction* entry = nullptr;  // Once it is loaded.
  int64_t static_shared_bytes = 0;
  // What the host has set.
  std::optional<int64_t> most_dynamic_shared_bytes;
  bool allows_large_clusters = false;
  Dim3 required_cluster{};
};

class DeviceModules {
 public:
  // With no `architecture`, the GPU is that of the first module's newest PTX.
  DeviceModules(HostProcess& process, DeviceMemory& memory, std::string program_name,
                const Architecture* architecture)
      : process_(process),
        memory_(memory),
        program_name_(std::move(program_name)),
        architecture_(architecture) {}

  const Architecture& architecture();

  // These load its module, and throw if that has no PTX for the GPU. They give null for an address
  // that is not registered.
  RegisteredKernel* KernelAt(uint64_t host_address);
  DeviceAllocation* VariableAt(uint64_t host_address);
  DeviceAllocation* VariableOf(const RegisteredName& variable);
  // Variables get their first values again when they are next used.
  void Unload();

  std::deque<DeviceModule> modules;
  std::map<uint64_t, RegisteredKernel> kernels;  // By their addresses on the host.
  std::map<uint64_t, RegisteredName> variables;

 private:
  std::vector<std::string> PtxOf(const DeviceModule& module);
  void Load(DeviceModule& module);
  void PlaceVariables(DeviceModule& module);

  HostProcess& process_;
  DeviceMemory& memory_;
  std::string program_name_;
  const Architecture* architecture_;
  int64_t loaded_modules_ = 0;
};

}  // namespace atomcheck
