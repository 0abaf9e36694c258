// A second description of each instruction, worked out from its mnemonic, to hold the catalogue to.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "src/ir/instruction.h"

namespace atomcheck {

struct PhaseFacts {
  int64_t banks = 32;
  std::function<int64_t(int64_t lane)> phase;
  std::function<int64_t(int64_t lane)> merged_phase = nullptr;
  int64_t source_line_bytes = 0;
  bool has_caveat = false;
};

struct MnemonicFacts {
  std::string architectures;  // As DescribeArchitectures gives them.
  Evidence evidence = Evidence::kHardware;
  int64_t lanes = 1, ctas = 1;
  Operand from, to;  // Without their runs.
  int64_t element_bits = 0;
  bool is_assignment = false, is_in_doubt = false;
  std::optional<Reduction> reduction;
  NumberFormat format = NumberFormat::kUnsigned;
  Proxy proxy = Proxy::kGeneric;
  Completion completion = Completion::kAtOnce;
  std::vector<std::string> aliases;
  std::string former_name;  // In version 0.1.0, if that was another.
  std::string parameters;   // Each as "name least..most", then whatever else it has.
  std::map<std::string, PhaseFacts> phases;  // By architecture; "" is any.
  // For a destination's lane and element, the source's. Empty where a recording or CUTLASS gives
  // the route.
  std::function<std::pair<int64_t, int64_t>(int64_t lane, int64_t element)> source;
};

// Throws if the mnemonic is of no family that it knows.
MnemonicFacts FactsOf(const std::string& mnemonic);

}  // namespace atomcheck
