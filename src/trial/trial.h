// One document, held against a device or against a recording of one.
#pragma once

#include <optional>
#include <string>

#include "gpu_validation/device.h"
#include "gpu_validation/recording.h"
#include "src/simulate/simulate.h"

namespace atomcheck {

struct TrialResult {
  Recording recording;
  std::string difference;  // Empty if the simulator agrees.
  std::string agreement;   // What agreed.
  std::string doubt;       // Why nothing was compared, if the simulator could not get to the end.
};

class Trial {
 public:
  Trial(const Document& document, const Settings& settings);
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  const Program& program() const { return program_; }
  // Whether a kernel would run and fault.
  bool expects_fault() const;

  // The caller names the recording and adds the document's text.
  TrialResult RunOn(Device& device) const;
  // How the simulator differs from the recording; empty if it does not.
  std::string Replay(const Recording& recording) const;

 private:
  struct Prediction {
    Images images;
    BySpace<std::vector<int64_t>> undefined_bytes;
  };

  bool Has(Consequence consequence) const;
  bool launches() const { return !program_.steps.empty() && !Has(Consequence::kRefusal); }
  Images InputOf(int round) const;
  // One copy of the on-chip images for each block, as the device wants them.
  Images ForDevice(const Images& input) const;
  Prediction Predict(const Images& input) const;
  std::vector<Space> RecordedSpaces() const;  // Tensor memory only where it is used.
  std::string LaunchHash(const Launch& launch) const;
  std::string CompareVerdicts(const std::vector<bool>& accepted) const;
  std::string CompareEnding(int error, WaitOutcome waits) const;
  std::string DescribeByte(Space space, int64_t byte) const;

  Program program_;
  std::vector<Fault> faults_;
  bool miscounts_bytes_ = false;
  BySpace<int64_t> image_bytes_;  // Of one CTA.
  int rounds_ = 1;
};

}  // namespace atomcheck
