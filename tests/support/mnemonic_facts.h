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

// What becomes of one element that a route walks.
struct PieceFacts {
  enum class Fate : uint8_t { kKept, kUndefined, kZero, kCopied };

  Fate fate = Fate::kCopied;
  // Bits count through a lane's registers, or from the address that it gives.
  int64_t from_lane = 0, from_bit = 0, to_lane = 0, to_bit = 0;
};

using OperandValues = std::map<std::string, int64_t>;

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
  // Where operands steer the route: some values for them, and what must then happen.
  std::vector<OperandValues> samples;
  std::function<PieceFacts(const OperandValues& operands, int64_t lane, int64_t element)> piece;
  InactiveLanes inactive_lanes = InactiveLanes::kRefused;
  bool works_in_place = false, lanes_may_collide = false, has_assumption = false;
  Side first_in_assembly = Side::kDst;
};

// Throws if the mnemonic is of no family that it knows.
MnemonicFacts FactsOf(const std::string& mnemonic);

}  // namespace atomcheck
