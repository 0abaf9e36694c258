// What the driver asks of a launch before any of it runs.
#pragma once

#include "src/document/document.h"
#include "src/kernel/launch.h"
#include "src/launch/ptx_file.h"

namespace atomcheck {

// CUDA Programming Guide, "Technical Specifications per Compute Capability".
inline constexpr Dim3 kLargestGrid = {(int64_t{1} << 31) - 1, 65535, 65535};
inline constexpr std::string_view kAxes = "xyz";

// The document's architecture, with the features that the PTX asks for, or else the PTX's own. It
// throws if that GPU cannot run the PTX.
const Architecture& TargetFor(const Document& document, const PtxFile& ptx);

enum class LaunchPart : uint8_t { kGrid, kBlock, kCluster, kSharedMemory };

class LaunchRefusal : public InputError {
 public:
  LaunchRefusal(LaunchPart part, const InputError& error) : InputError(error), part_(part) {}
  LaunchPart part() const { return part_; }

 private:
  LaunchPart part_;
};

int64_t StaticSharedBytes(const PtxModule& module, const PtxFunction& entry);

// Gives a launch, which has its module, entry and architecture, its extents and its shared memory.
// It throws a LaunchRefusal, at the document's line, where the driver would refuse them. What the
// host must ask of the driver first is added to the `assumptions`.
void ShapeLaunch(const KernelDecl& kernel, KernelLaunch& launch,
                 std::vector<std::string>& assumptions);

}  // namespace atomcheck
