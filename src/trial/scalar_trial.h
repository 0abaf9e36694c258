// A family of scalar instructions, held against a device or against a recording of one.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "gpu_validation/scalar_code.h"
#include "src/scalar/forms.h"
#include "src/trial/trial.h"

namespace atomcheck {

class ScalarTrial {
 public:
  ScalarTrial(const ScalarFamily& family, uint64_t seed);
  // The trial that made this recording.
  explicit ScalarTrial(const Recording& recording);
  ScalarTrial(const ScalarTrial&) = delete;
  ScalarTrial& operator=(const ScalarTrial&) = delete;

  const std::vector<ScalarStatement>& statements() const { return statements_; }
  // What the simulator makes of one statement, cut to the width of its registers.
  std::vector<ThreadValues> Predict(size_t statement) const;

  // As those of Trial.
  TrialResult RunOn(Device& device) const;
  std::string Replay(const Recording& recording) const;
  // The part of RunOn that follows the kernel.
  TrialResult Compare(const ScalarSighting& sighting) const;

 private:
  std::string LaunchHash() const;
  // Up to 1, they agree.
  double Distance(size_t statement, int64_t thread, uint64_t predicted, uint64_t seen) const;
  std::string Describe(size_t statement, size_t output, int64_t thread, uint64_t predicted,
                       uint64_t seen) const;

  ScalarFamily family_;
  uint64_t seed_;
  std::vector<WrittenScalar> forms_;
  std::map<std::vector<PtxType>, std::vector<ThreadValues>> values_;  // By the inputs' types.
  std::vector<ScalarStatement> statements_;
};

}  // namespace atomcheck
