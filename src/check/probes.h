// Documents made to be run on a device.
#pragma once

#include <array>
#include <string>

#include "src/check/simulate.h"

namespace atomcheck {

// Runs one catalogue entry on two warps, with scattered addresses and varied operands.
std::string ProbeDocument(const Instruction& instruction);

// The document itself if it has steps or tensor maps. Otherwise a probe for each instruction that
// it defines or that its atoms name. Each comes with a suffix for its name.
std::vector<std::pair<std::string, std::string>> RunnableDocuments(const std::string& text,
                                                                   const Settings& settings);

// kDescriptors are near the driver's limits. kTransfers use every mode that Hopper has; kFaults are
// transfers with one ordinary mistake; kPrograms are tiled copies, of which many are wrong.
// kMixed is mostly descriptors, with a transfer in every eight and a fault now and then.
enum class RandomKind : uint8_t { kMixed, kDescriptors, kTransfers, kFaults, kPrograms };
constexpr auto Spellings(RandomKind) {
  return std::array{"mixed", "descriptors", "transfers", "faults", "programs"};
}

struct RandomCase {
  std::string mode;  // Such as "im2col load", for counting.
  std::string text;
};

// Cases are independent, so any one can be drawn again from its number.
RandomCase DrawCase(RandomKind kind, uint64_t seed, int64_t number);

// Adds the expect_tx that the simulator predicts for the document's loads, if it has any unawaited.
std::string WithWait(const std::string& text);

// With `symbolic`, sizes and strides may be symbols with a few values each.
std::string DrawProgram(uint64_t seed, int64_t number, bool symbolic);

}  // namespace atomcheck
