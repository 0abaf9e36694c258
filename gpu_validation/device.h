// A CUDA device, reached through dlopen so that the binary also runs where there is no driver.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>

#include "gpu_validation/entry_launch.h"
#include "gpu_validation/launch.h"

namespace atomcheck {

// There is no device that can run this.
class NoDevice : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Here `shared` holds every CTA's image, and `registers` every block's, one after another.
struct DeviceState {
  Images images;
  WaitOutcome waits = WaitOutcome::kBalanced;
  int error =
      0;  // The CUDA error that ended the kernel. After one, this process can use no device.
};

// "the kernel ended with CUDA error 700".
std::string DescribeEnding(int error);

class Device {
 public:
  Device();
  ~Device();
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;

  const std::string& name() const;
  const std::string& driver_version() const;
  // "sm_90a".
  const std::string& target() const;

  // Whether the driver encodes the map.
  bool Accepts(const TensorMap& map);
  DeviceState Run(const Launch& launch, Images images);
  // Gives an error as DeviceState has it. A kernel that outlasts its limit runs on until this
  // process ends, which must be soon.
  int Run(const EntryLaunch& launch);

 private:
  class Context;
  std::unique_ptr<Context> context_;
};

}  // namespace atomcheck
