// `sim` for a library's caller: steps or a kernel, from bytes to bytes.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "src/launch/simulate_kernel.h"

namespace atomcheck {

struct SimulationRequest {
  std::string document_path = "-";
  std::string architecture;
  Settings settings;
  std::map<std::string, std::string> loads;  // Raw bytes, or a .npy file's.
  std::vector<std::string> saves;
  bool saves_npy = false;
  bool is_strict = false;
};

struct SimulationResult {
  RunEnd end = RunEnd::kFinished;
  std::string cause;  // Why it did not finish.
  std::vector<std::string> warnings;
  std::map<std::string, std::string> saved;
  std::map<std::string, std::string> types;  // Of the tensors.
};

// It throws on bad input.
SimulationResult SimulateDocument(std::string_view text, SimulationRequest request);

}  // namespace atomcheck
