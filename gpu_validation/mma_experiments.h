// Experiments that show which inputs of a matrix instruction meet in which result.
//
// They speak only of slots. In registers, value v of thread t is slot t + threads * v. wgmma's
// operands in shared memory have the plainest layout, where element (row, k) is slot row + rows *
// k.
//
// One input is zero but for a few "hot" slots that hold 1, no two of them in a row. Another input
// spells each slot's number, plus 1, a bit in each round. So over the rounds every result spells
// either 0 or the one slot that reached it.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "gpu_validation/device.h"
#include "gpu_validation/mma_text.h"

namespace atomcheck {

enum class MmaInput : uint8_t { kA, kB, kC };
constexpr auto Spellings(MmaInput) { return std::array{"A", "B", "C"}; }

struct MmaExperiment {
  MmaInput spelled = MmaInput::kA;
  std::optional<MmaInput> hot;
  std::vector<std::vector<int64_t>> hot_slots;  // For each run.
  bool a_in_shared = false;
};

std::vector<MmaExperiment> ExperimentsOn(const MmaMnemonic& mma);

// For each run, what each slot of D spelled.
using SlotNames = std::vector<uint32_t>;
// A result was neither 0 nor 1.
inline constexpr uint32_t kGarbled = UINT32_MAX;

Launch PrepareExperiment(const MmaMnemonic& mma, const MmaExperiment& experiment,
                         const std::string& target);

struct MmaSighting {
  SlotNames spelled;
  int error = 0;  // As in DeviceState.
};
MmaSighting RunExperiment(const MmaMnemonic& mma, const MmaExperiment& experiment, Device& device);

// The bits in each slot, of one block after another.
using SlotValues = std::vector<uint64_t>;
using SlotInputs = std::array<SlotValues, 3>;  // By MmaInput.

struct SlotResults {
  SlotValues d;
  int error = 0;  // As in DeviceState.
};

// Each block runs the instruction once, on any numbers at all.
Launch PrepareProducts(const MmaMnemonic& mma, const WgmmaOperands& operands, int64_t blocks,
                       const std::string& target);
SlotResults RunProducts(const MmaMnemonic& mma, const WgmmaOperands& operands,
                        const SlotInputs& inputs, Device& device);

}  // namespace atomcheck
