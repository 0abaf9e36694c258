// The fragments of one matrix instruction, held against a device or against a recording of one.
#pragma once

#include <string>

#include "gpu_validation/mma_experiments.h"
#include "src/catalogue/mma_forms.h"
#include "src/trial/trial.h"

namespace atomcheck {

// The element in each slot, as its column-major index within the operand.
std::vector<int64_t> ElementsBySlot(const MmaForm& form, MmaOperand operand, bool a_in_shared);

template <typename T>
void AddNumbers(const std::vector<T>& numbers, Hash& hash) {
  hash.Add({reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(T)});
}

class FragmentTrial {
 public:
  // Of an mma.sync or a wgmma.
  explicit FragmentTrial(const MmaForm& form);

  // As those of Trial.
  TrialResult RunOn(Device& device) const;
  std::string Replay(const Recording& recording) const;

 private:
  SlotNames Predict(const MmaExperiment& experiment) const;
  std::string LaunchHash() const;
  std::string Describe(const MmaExperiment& experiment, int64_t index, uint32_t seen,
                       uint32_t expected) const;

  MmaMnemonic mma_;
  std::vector<MmaExperiment> experiments_;
  // For A, B and C, the element in each slot, with A in registers.
  std::array<std::vector<int64_t>, 3> elements_;
};

}  // namespace atomcheck
