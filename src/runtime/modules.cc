#include "src/runtime/modules.h"

#include <algorithm>

#include "src/catalogue/tables.h"
#include "src/launch/launch_limits.h"
#include "src/runtime/fat_binary.h"
#include "src/runtime/program_report.h"

namespace atomcheck {

std::vector<std::string> DeviceModules::PtxOf(const DeviceModule& module) {
  return PtxIn(process_.ReadBytes(
      module.image_address,
      FatBinaryBytes(process_.ReadBytes(module.image_address, kFatBinaryHeaderBytes))));
}

const Architecture& DeviceModules::architecture() {
  for (auto module = modules.begin(); !architecture_ && module != modules.end(); ++module) {
    const std::vector<std::string> texts = PtxOf(*module);
    if (!texts.empty()) architecture_ = &TargetFor({}, PtxFile(program_name_, texts[0]));
  }
  if (!architecture_) architecture_ = &UsualGpu();
  return *architecture_;
}

void DeviceModules::PlaceVariables(DeviceModule& module) {
  const PtxModule& code = module.ptx->module();
  for (uint32_t index = 0; index < code.variables.size(); ++index) {
    const PtxVariable& variable = code.variables[index];
    if ((variable.space != PtxSpace::kGlobal && variable.space != PtxSpace::kConst) ||
        variable.is_extern)
      continue;
    const MemoryKind kind = module.managed_variables.contains(variable.name)
                                ? MemoryKind::kManaged
                                : MemoryKind::kVariable;
    const DeviceAllocation* const allocation =
        memory_.Allocate(kind, variable.size_bytes, variable.name);
    if (!allocation) throw std::bad_alloc();
    module.variable_addresses[index] = allocation->address;
  }
  for (const auto& [index, address] : module.variable_addresses) {
    const std::string bytes = LeadingBytesOf(code.variables[index], module.variable_addresses);
    std::ranges::copy(bytes, memory_.allocations().at(address).bytes.get());
  }
}

void DeviceModules::Load(DeviceModule& module) {
  if (module.ptx) return;
  const Document on_this_gpu{.architecture = &architecture()};
  const std::string name = ++loaded_modules_ == 1
                               ? program_name_ + ".ptx"
                               : Cat(program_name_, '.', loaded_modules_, ".ptx");
  std::vector<std::string> targets;
  for (std::string& text : PtxOf(module)) {
    auto ptx = std::make_shared<const PtxFile>(name, std::move(text));
    try {
      module.target = &TargetFor(on_this_gpu, *ptx);
    } catch (const InputError&) {
      targets.push_back(ptx->module().target);
      continue;
    }
    module.ptx = std::move(ptx);
    return PlaceVariables(module);
  }
  const std::string virtual_name =
      "compute" + architecture().name.substr(architecture().name.find('_'));
  throw InputError(Cat(
      "the program has ", targets.empty() ? "no PTX" : Cat("PTX only for ", Join(targets, ", ")),
      ", and atomcheck cannot run machine code\nbuild it with -gencode arch=", virtual_name,
      ",code=", virtual_name, targets.empty() ? "" : ", or give another --arch"));
}

RegisteredKernel* DeviceModules::KernelAt(uint64_t host_address) {
  const auto found = kernels.find(host_address);
  if (found == kernels.end()) return nullptr;
  RegisteredKernel& kernel = found->second;
  if (kernel.entry) return &kernel;
  Load(*kernel.module);
  kernel.entry = &FindEntry(kernel.module->ptx->module(), kernel.name);
  kernel.static_shared_bytes = StaticSharedBytes(kernel.module->ptx->module(), *kernel.entry);
  return &kernel;
}

DeviceAllocation* DeviceModules::VariableOf(const RegisteredName& variable) {
  Load(*variable.module);
  for (const auto& [index, address] : variable.module->variable_addresses) {
    if (variable.module->ptx->module().variables[index].name == variable.name)
      return &memory_.allocations().at(address);
  }
  return nullptr;
}

DeviceAllocation* DeviceModules::VariableAt(uint64_t host_address) {
  const auto found = variables.find(host_address);
  return found == variables.end() ? nullptr : VariableOf(found->second);
}

void DeviceModules::Unload() {
  for (DeviceModule& module : modules) module = {module.image_address, module.managed_variables};
  for (auto& [address, kernel] : kernels) kernel = {{kernel.module, kernel.name}};
}

}  // namespace atomcheck
