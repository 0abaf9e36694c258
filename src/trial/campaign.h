// Many trials on a device, each shielded from the faults of the others.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "gpu_validation/recording.h"
#include "src/scalar/forms.h"
#include "src/simulate/simulate.h"

namespace atomcheck {

class KernelTrial;

// Round r draws its values with seed r. The first is recorded.
struct ScalarCase {
  ScalarFamily family;
  int64_t rounds = 1;
};

struct GpuCase {
  std::string name;
  std::string text;
  Settings settings;
  // A drawn case gets its wait from the simulator, and is shrunk if it differs.
  bool is_drawn = false;
  std::optional<ScalarCase> scalar;  // In place of a document.
  // With these, the document's matrix instruction gets drawn numbers.
  std::optional<RoundingRounds> rounding;
  std::shared_ptr<const KernelTrial> kernel;  // For a document with a [kernel].
};

// Over several cases, the greatest decides the exit status.
enum class Outcome : uint8_t { kAgrees, kNoDevice, kDiffers, kInvalid };
constexpr auto Spellings(Outcome) { return std::array{"agrees", "not run", "DIFFERS", "invalid"}; }

// How far a case got, whether or not the simulator expected that.
enum class Ending : uint8_t {
  kNone,
  kNeedsMore,
  kMapsAccepted,
  kMapRefused,
  kKernelFaulted,
  kKernelFinished
};
constexpr auto Spellings(Ending) {
  return std::array{"none",
                    "it needs more than this device or these options give",
                    "the driver accepts it",
                    "the driver refuses it",
                    "it faults",
                    "it runs to its end"};
}

struct CaseReport {
  Outcome outcome = Outcome::kAgrees;
  std::string message;
  std::string device;
  std::string recording;  // A line of JSON, if one was asked for and the device ran.
  std::string document;   // Of a drawn case that differs.
  Ending ending = Ending::kNone;

  // Other cases may still run on this device.
  static CaseReport Needs(const std::string& what) {
    return {
        .outcome = Outcome::kNoDevice, .message = "needs " + what, .ending = Ending::kNeedsMore};
  }
};

struct CampaignOptions {
  int workers = 1;
  bool records = false;
};

// `collect` may return false to stop. With several workers, cases finish out of order.
void RunCampaign(int64_t cases, const std::function<GpuCase(int64_t)>& case_of,
                 const CampaignOptions& options,
                 const std::function<bool(int64_t, const CaseReport&)>& collect);

// How the simulator differs from the recording; empty if it does not.
std::string ReplayRecording(const Recording& recording);

// In a process of its own, since a fault spoils the device for whoever caused it.
CaseReport RunInChild(const std::function<CaseReport()>& run);

}  // namespace atomcheck
