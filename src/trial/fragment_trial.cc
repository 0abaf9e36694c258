#include "src/trial/fragment_trial.h"

#include <algorithm>
#include <numeric>

namespace atomcheck {
namespace {

std::vector<int64_t> Inverse(const std::vector<int64_t>& permutation) {
  std::vector<int64_t> inverse(permutation.size());
  for (int64_t i = 0; i < std::ssize(permutation); ++i) inverse.at(permutation[i]) = i;
  return inverse;
}

}  // namespace

std::vector<int64_t> ElementsBySlot(const MmaForm& form, MmaOperand operand, bool a_in_shared) {
  std::vector<int64_t> elements = {0};
  if (!form.InRegisters(operand) || (operand == MmaOperand::kA && a_in_shared)) {
    elements.resize(form.shape_mnk[ModesOf(operand)[0]] * form.shape_mnk[ModesOf(operand)[1]]);
    std::ranges::iota(elements, 0);
    return elements;
  }
  const Layout fragment = form.FragmentOf(operand);
  for (const Leaf& leaf : fragment.leaves()) {
    const int64_t period = std::ssize(elements);
    elements.resize(period * leaf.extent);
    for (int64_t i = period; i < std::ssize(elements); ++i)
      elements[i] = elements[i - period] + leaf.stride;
  }
  return elements;
}

FragmentTrial::FragmentTrial(const MmaForm& form)
    : mma_(MmaMnemonic::Parse(form.instruction)), experiments_(ExperimentsOn(mma_)) {
  for (const MmaOperand operand : {MmaOperand::kA, MmaOperand::kB, MmaOperand::kC})
    elements_[static_cast<size_t>(operand)] = ElementsBySlot(form, operand, false);
}

SlotNames FragmentTrial::Predict(const MmaExperiment& experiment) const {
  const auto elements_of = [&](MmaInput input) {
    std::vector<int64_t> elements = elements_[static_cast<size_t>(input)];
    if (input == MmaInput::kA && experiment.a_in_shared) std::ranges::iota(elements, 0);
    return elements;
  };
  const std::vector<int64_t> result_slots = Inverse(elements_of(MmaInput::kC));
  SlotNames names(experiment.hot_slots.size() * result_slots.size());
  if (!experiment.hot) {
    std::ranges::iota(names, 1);
    return names;
  }
  const bool spells_a = experiment.spelled == MmaInput::kA;
  const int64_t spelled_rows = spells_a ? mma_.m : mma_.n;
  const int64_t hot_rows = spells_a ? mma_.n : mma_.m;
  const std::vector<int64_t> spelled_slots = Inverse(elements_of(experiment.spelled));
  const std::vector<int64_t> hot_elements = elements_of(*experiment.hot);
  for (size_t run = 0; run < experiment.hot_slots.size(); ++run) {
    for (const int64_t slot : experiment.hot_slots[run]) {
      const int64_t hot_row = hot_elements[slot] % hot_rows;
      const int64_t k = hot_elements[slot] / hot_rows;
      for (int64_t row = 0; row < spelled_rows; ++row) {
        const int64_t result = spells_a ? row + mma_.m * hot_row : hot_row + mma_.m * row;
        names[run * result_slots.size() + result_slots[result]] =
            spelled_slots[row + spelled_rows * k] + 1;
      }
    }
  }
  return names;
}

std::string FragmentTrial::LaunchHash() const {
  Hash hash;
  for (const MmaExperiment& experiment : experiments_) {
    hash.Add(Cat(MmaStatement(mma_, {.a_in_shared = experiment.a_in_shared}), experiment.spelled));
    for (const std::vector<int64_t>& slots : experiment.hot_slots) AddNumbers(slots, hash);
  }
  return hash.Text();
}

std::string FragmentTrial::Describe(const MmaExperiment& experiment, int64_t index, uint32_t seen,
                                    uint32_t expected) const {
  const auto source = [&](uint32_t name) {
    return name == 0          ? "nothing"
           : name == kGarbled ? "a number other than 0 and 1"
                              : Cat("slot ", name - 1, " of ", experiment.spelled);
  };
  const int64_t slot = index % (mma_.m * mma_.n);
  return Cat("in run ", index / (mma_.m * mma_.n),
             experiment.a_in_shared ? " with A in shared memory" : "", ", value ",
             slot / mma_.threads(), " of thread ", slot % mma_.threads(), "'s D gets ",
             source(seen), " on the device and ", source(expected), " by the catalogue");
}

TrialResult FragmentTrial::RunOn(Device& device) const {
  TrialResult result{
      {.device = device.name(), .driver = device.driver_version(), .launch_hash = LaunchHash()}};
  Hash hash;
  int64_t runs = 0;
  for (const MmaExperiment& experiment : experiments_) {
    const MmaSighting sighting = RunExperiment(mma_, experiment, device);
    if (sighting.error != 0) {
      result.recording.error = sighting.error;
      result.difference = DescribeEnding(sighting.error);
      return result;
    }
    AddNumbers(sighting.spelled, hash);
    runs += std::ssize(experiment.hot_slots);
    const SlotNames predicted = Predict(experiment);
    const auto [seen, expected] = std::ranges::mismatch(sighting.spelled, predicted);
    if (expected != predicted.end() && result.difference.empty())
      result.difference = Describe(experiment, expected - predicted.begin(), *seen, *expected);
  }
  result.recording.image_hashes[Space::kRegisters] = hash.Text();
  result.agreement = Cat("its fragments, in ", Count(runs, "run"));
  return result;
}

std::string FragmentTrial::Replay(const Recording& recording) const {
  if (LaunchHash() != recording.launch_hash)
    return "the document no longer makes the launch that was recorded";
  Hash hash;
  for (const MmaExperiment& experiment : experiments_) AddNumbers(Predict(experiment), hash);
  return hash.Text() == recording.image_hashes[Space::kRegisters]
             ? ""
             : "by the catalogue's fragments, other inputs meet in a result than on the device";
}

}  // namespace atomcheck
