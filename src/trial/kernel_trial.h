// A [kernel] document, held against a device or against a recording of one.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include "src/launch/prepared_launch.h"
#include "src/trial/kernel_data.h"
#include "src/trial/trial.h"

namespace atomcheck {

// Why a kernel did not run: it may fault or hang, or the driver refuses its launch.
class KernelWithheld : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class KernelTrial {
 public:
  // Runs the launch, and gives the CUDA error that ended it, or 0.
  using Launcher = std::function<int(const EntryLaunch&)>;

  // It throws if the launch or a loaded file is bad. The limit is for each run.
  KernelTrial(Document document, KernelInputs inputs, std::chrono::seconds time_limit);

  // Those that can load the PTX.
  Architectures architectures() const;
  const std::vector<std::string>& warnings() const { return warnings_; }

  // A kernel that the interpreter cannot finish is launched only if it `records`. The caller adds
  // the device, the name and the document to the recording.
  TrialResult RunOn(const Launcher& launcher, bool records) const;
  // How the simulator differs from the recording; empty if it does not.
  std::string Replay(const Recording& recording) const;

 private:
  class Round;

  std::vector<SeededData> RoundsOfData() const;
  std::unique_ptr<PreparedLaunch> Prepare(std::vector<std::string>* warnings = nullptr) const;

  Document document_;
  KernelInputs inputs_;
  std::chrono::seconds time_limit_;
  std::shared_ptr<const PtxFile> ptx_;
  const PtxInstruction* inexact_;
  std::vector<std::string> warnings_;
};

}  // namespace atomcheck
