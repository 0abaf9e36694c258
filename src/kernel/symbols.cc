// Registers' numbers, and where variables and parameters lie.
#include <algorithm>
#include <cstring>
#include <functional>

#include "src/kernel/decoder.h"

namespace atomcheck {
namespace {

using Kind = PtxOperand::Kind;

// From sm_80 on, the system keeps the first of each CTA's shared memory for itself.
constexpr int64_t kReservedSharedBytes = 1024;
constexpr int64_t kFirstReservingGeneration = 80;
constexpr int64_t kLeastDynamicAlignBytes = 16;
constexpr int64_t kMostLocalBytes = 512 << 10;
constexpr int64_t kMostConstantBytes = 1 << 20;
constexpr uint32_t kMostRegisterFileBytes = 64 << 20;
constexpr uint64_t kFirstVariableAddress = uint64_t{1} << 44;
constexpr int64_t kMostVariableBytes = int64_t{1} << 30;
constexpr uint64_t kVariablePitchBytes = uint64_t{1} << 32;

int64_t Append(int64_t& end_byte, const PtxVariable& variable) {
  const int64_t first_byte = RoundUp(end_byte, variable.align_bytes);
  end_byte = CheckedAdd(first_byte, variable.size_bytes);
  return first_byte;
}

void RequireAtMost(int64_t bytes, int64_t most_bytes, const char* what,
                   const PtxVariable& variable) {
  if (bytes > most_bytes)
    throw InputError(Cat(what, " takes ", bytes, " bytes, and the limit is ", most_bytes),
                     variable.location);
}

}  // namespace

Symbols::Symbols(const KernelLaunch& launch, Code& code) : module_(*launch.module), code_(code) {
  FindReachable(*launch.entry);
  PlaceVariables(launch);
  PlaceShared(launch);
  sink_ = Add({.bits = 128});
  carry_ = Add({.bits = 1, .definitions = 2});
}

void Symbols::FindReachable(const PtxFunction& entry) {
  // GCC 15 crashes on a lambda that has `this auto` and uses members.
  const std::function<void(const PtxOperand&)> visit = [&](const PtxOperand& operand) {
    if (operand.kind == Kind::kFunction && !std::ranges::contains(functions_, operand.index))
      functions_.push_back(operand.index);
    if (operand.kind == Kind::kVariable && addresses_.emplace(operand.index, 0).second) {
      for (const PtxRelocation& relocation : module_.variables[operand.index].relocations)
        visit(relocation.target);
    }
    for (const PtxOperand& part : operand.parts) visit(part);
  };
  functions_.push_back(static_cast<uint32_t>(&entry - module_.functions.data()));
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows on the way.
  for (size_t i = 0; i < functions_.size(); ++i) {
    const PtxFunction& function = module_.functions[functions_[i]];
    std::ranges::for_each(function.parameters, visit);
    std::ranges::for_each(function.results, visit);
    for (const PtxInstruction& instruction : function.instructions)
      std::ranges::for_each(instruction.operands, visit);
  }
}

void Symbols::PlaceVariables(const KernelLaunch& launch) {
  std::vector<uint32_t> own_parameters;
  int64_t parameter_bytes = 0, constant_bytes = 0;
  for (size_t i = 0; i < launch.entry->parameters.size(); ++i) {
    const uint32_t index = own_parameters.emplace_back(launch.entry->parameters[i].index);
    addresses_[index] = Append(parameter_bytes, module_.variables[index]);
    RequireAtMost(parameter_bytes, kFirstLocalAddress, "the list of parameters",
                  module_.variables[index]);
    code_.parameters.resize(code_.parameter_addresses.emplace_back(addresses_[index]));
    code_.parameters += launch.arguments.at(i);
    code_.parameters.resize(parameter_bytes);
  }
  for (auto& [index, address] : addresses_) {
    const PtxVariable& variable = module_.variables[index];
    if (variable.space == PtxSpace::kGlobal && launch.variable_addresses.contains(index)) {
      address = launch.variable_addresses.at(index);
    } else if (variable.space == PtxSpace::kGlobal) {
      RequireAtMost(variable.size_bytes, kMostVariableBytes, "the variable", variable);
      address = kFirstVariableAddress + code_.variables.size() * kVariablePitchBytes;
      code_.variables.push_back({variable.name, address, variable.size_bytes,
                                 variable.is_extern ? InitialData::kAny : InitialData::kGiven});
    } else if (variable.space == PtxSpace::kConst) {
      address = Append(constant_bytes, variable);
      RequireAtMost(constant_bytes, kMostConstantBytes, "constant memory", variable);
    } else if (variable.space != PtxSpace::kShared &&
               !std::ranges::contains(own_parameters, index)) {
      address = kFirstLocalAddress + Append(code_.local_bytes, variable);
      RequireAtMost(code_.local_bytes, kMostLocalBytes, "a thread's local memory", variable);
    }
  }
  code_.constants.resize(constant_bytes);
  for (const auto& [index, address] : addresses_) {
    const PtxVariable& variable = module_.variables[index];
    const auto kept = launch.variable_addresses.find(index);
    if (kept == launch.variable_addresses.end()) {
      if (variable.space == PtxSpace::kGlobal)
        code_.variable_bytes.push_back(InitialBytes(variable));
      if (variable.space == PtxSpace::kConst)
        code_.constants.replace(address, variable.size_bytes, InitialBytes(variable));
    } else if (variable.space == PtxSpace::kConst) {
      const GlobalBuffer& buffer =
          *std::ranges::find(launch.buffers, kept->second, &GlobalBuffer::address);
      std::memcpy(&code_.constants[address], buffer.data, variable.size_bytes);
    }
  }
}

void Symbols::PlaceShared(const KernelLaunch& launch) {
  const bool reserves = launch.architecture->generation >= kFirstReservingGeneration;
  code_.first_shared_byte = code_.end_shared_byte = reserves ? kReservedSharedBytes : 0;
  int64_t dynamic_align_bytes = kLeastDynamicAlignBytes;
  for (auto& [index, address] : addresses_) {
    const PtxVariable& variable = module_.variables[index];
    if (variable.space != PtxSpace::kShared) continue;
    if (variable.is_extern) {
      dynamic_align_bytes = std::max(dynamic_align_bytes, variable.align_bytes);
    } else {
      address = Append(code_.end_shared_byte, variable);
    }
  }
  const int64_t first_dynamic_byte = RoundUp(code_.end_shared_byte, dynamic_align_bytes);
  for (auto& [index, address] : addresses_) {
    const PtxVariable& variable = module_.variables[index];
    if (variable.space != PtxSpace::kShared) continue;
    if (variable.is_extern) address = first_dynamic_byte;
    const int64_t size_bytes =
        variable.is_extern ? launch.dynamic_shared_bytes : variable.size_bytes;
    code_.shared_variables.push_back({&variable, address, address + size_bytes});
  }
  if (launch.dynamic_shared_bytes > 0)
    code_.end_shared_byte = CheckedAdd(first_dynamic_byte, launch.dynamic_shared_bytes);
  if (code_.end_shared_byte > kCtaPitchBytes)
    throw InputError("the kernel needs more shared memory than any GPU has",
                     launch.entry->location);
}

std::string LeadingBytesOf(const PtxVariable& variable,
                           const std::map<uint32_t, uint64_t>& addresses) {
  std::string bytes = variable.initial_bytes;
  for (const PtxRelocation& relocation : variable.relocations) {
    const PtxOperand& target = relocation.target;
    uint64_t address = kFirstFunctionAddress + target.index;
    if (target.kind == Kind::kVariable) {
      address = (addresses.contains(target.index) ? addresses.at(target.index) : 0) + target.bits;
      const bool is_in_constant_window = address < kMostConstantBytes;
      if (is_in_constant_window && relocation.is_generic) address += BaseOf(Window::kConst);
    }
    address >>= relocation.first_address_byte * kByteBits;
    bytes.resize(std::max<size_t>(bytes.size(), relocation.offset_bytes + relocation.size_bytes));
    std::memcpy(&bytes[relocation.offset_bytes], &address, relocation.size_bytes);
  }
  bytes.resize(std::min<size_t>(bytes.size(), variable.size_bytes));
  return bytes;
}

std::string Symbols::InitialBytes(const PtxVariable& variable) const {
  std::string bytes = LeadingBytesOf(variable, addresses_);
  bytes.resize(variable.size_bytes);
  return bytes;
}

Reg Symbols::Add(RegisterInfo info) {
  info.pitch_bytes = static_cast<int>(std::max<int64_t>(info.bits, kRegisterBits) / kByteBits);
  info.first_byte = code_.register_file_bytes;
  code_.register_file_bytes += info.pitch_bytes * kLanes;
  if (code_.register_file_bytes > kMostRegisterFileBytes)
    throw InputError("the kernel has more registers and literals than the limit of 2^19 words");
  code_.registers.push_back(info);
  return static_cast<Reg>(code_.registers.size() - 1);
}

void Symbols::Enter(const PtxFunction& function) {
  first_register_ = static_cast<Reg>(code_.registers.size());
  for (const PtxRegister& declared : function.registers)
    Add({.declared = &declared, .bits = BitsOf(declared.type)});
}

Reg Symbols::Literal(uint64_t bits, int width_bits) {
  const auto [found, is_new] =
      literals_.emplace(std::pair(bits, std::max<int>(width_bits, kRegisterBits)), 0);
  if (is_new) found->second = Add({.bits = found->first.second, .literal = bits});
  return found->second;
}

std::optional<Reg> Symbols::Source(const PtxOperand& operand, PtxType type) {
  switch (operand.kind) {
    case Kind::kRegister:
      return first_register_ + operand.index;
    case Kind::kCarry:
      return carry_;
    case Kind::kInteger:
    case Kind::kFloat32:
    case Kind::kFloat64:
      return Literal(ImmediateBits(operand, type), BitsOf(type));
    case Kind::kFunction:
      return Literal(kFirstFunctionAddress + operand.index, 64);
    case Kind::kVariable: {
      const uint64_t address = addresses_.at(operand.index) + operand.bits;
      if (module_.variables[operand.index].space != PtxSpace::kShared) return Literal(address, 64);
      const auto [found, is_new] = shared_addresses_.emplace(address, 0);
      if (is_new) found->second = Add({.bits = 64, .shared_address = address});
      return found->second;
    }
    case Kind::kSpecial: {
      const std::optional<SpecialRegister> special = FindSpecialRegister(operand.name);
      if (!special) return std::nullopt;
      const auto [found, is_new] = specials_.emplace(operand.name, 0);
      if (is_new) found->second = Add({.bits = 64, .special = special});
      return found->second;
    }
    default:
      return std::nullopt;
  }
}

std::optional<Reg> Symbols::Destination(const PtxOperand& operand) {
  if (operand.kind == Kind::kSink) return sink_;
  if (operand.kind != Kind::kRegister && operand.kind != Kind::kCarry) return std::nullopt;
  return Source(operand, PtxType::kB32);
}

action::Passed Symbols::PassedAs(const PtxOperand& operand) {
  if (operand.kind == Kind::kVariable && module_.variables[operand.index].space == PtxSpace::kParam)
    return {std::nullopt, addresses_.at(operand.index),
            module_.variables[operand.index].size_bytes};
  const std::optional<Reg> reg =
      Source(operand, operand.kind == Kind::kFloat32 ? PtxType::kB32 : PtxType::kB64);
  if (!reg) throw NotKnown{"this kind of argument is not known"};
  return {reg, 0, info(*reg).pitch_bytes};
}

}  // namespace atomcheck
