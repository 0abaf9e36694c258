// What nvcc makes of a header and probe.cuh: strings, and a function for each operation's copy().
#pragma once

#include <map>
#include <optional>
#include <string>

#include "src/ptx/module.h"

namespace atomcheck {

std::string CopyFunctionName(size_t operation);

class ProbeModule {
 public:
  explicit ProbeModule(std::string text);

  // The bytes of a variable up to the first zero, or none if there is no such variable.
  std::string String(const std::string& variable) const;

  bool CanCall(const std::string& function) const;
  // nvcc passes inline assembly on unread. A fault in one operation's leaves the others whole.
  std::optional<std::string> FaultIn(const std::string& function) const;
  const PtxFunction& Function(const std::string& function) const;

  // Without the other operations, which a device may not be able to load.
  std::string TextWithOnly(const std::string& function) const;

 private:
  std::string text_;
  PtxModule module_;
  std::map<std::string, std::string> faults_;
};

}  // namespace atomcheck
