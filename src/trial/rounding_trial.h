// What one matrix instruction computes from drawn numbers, held against a device or against a
// recording of one.
#pragma once

#include <string>
#include <vector>

#include "gpu_validation/mma_experiments.h"
#include "src/number/product.h"
#include "src/trial/product_inputs.h"
#include "src/trial/trial.h"

namespace atomcheck {

// NVIDIA's forms with known fragments and no scales. Of wgmma, the least N of each set of types,
// and the largest with f16 inputs.
std::vector<const MmaForm*> FormsWhoseRoundingIsTried();

class RoundingTrial {
 public:
  // The instruction with one choice of what its form leaves open.
  struct Variant {
    std::string name;
    MmaMnemonic mma;
    WgmmaOperands operands;
    MatrixProduct product;                         // With no matrices.
    std::array<std::vector<int64_t>, 3> elements;  // In the slots of A, B and C.
  };

  static std::vector<Variant> VariantsOf(const MmaForm& form);

  // In each round, every variant runs once on each distribution.
  RoundingTrial(const MmaForm& form, const RoundingRounds& rounds)
      : RoundingTrial(form, rounds, VariantsOf(form)) {}
  RoundingTrial(const MmaForm& form, const RoundingRounds& rounds, std::vector<Variant> variants);

  // As those of Trial.
  TrialResult RunOn(Device& device) const;
  std::string Replay(const Recording& recording) const;

 private:
  // A block for each distribution.
  SlotInputs Draw(size_t variant, int64_t round) const;
  SlotValues Predict(const Variant& variant, SlotInputs inputs) const;
  std::string Describe(const Variant& variant, const SlotInputs& inputs, int64_t index,
                       uint64_t seen, uint64_t expected) const;

  const MmaForm& form_;
  RoundingRounds rounds_;
  std::vector<Variant> variants_;
};

}  // namespace atomcheck
