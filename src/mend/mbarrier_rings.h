// The mbarriers that a pipeline goes round, as a run shows them.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "src/kernel/launch.h"

namespace atomcheck {

// Evenly spaced mbarriers, one for each stage. Turn t signals stage t % stages, and ends a phase of
// parity t / stages % 2.
struct MbarrierRing {
  const PtxVariable* variable = nullptr;
  int64_t first_byte = 0;
  int64_t pitch_bytes = 0;
  int64_t stages = 1;

  // "global_smem+98312"
  std::string AddressText(int64_t stage) const;
  bool operator==(const MbarrierRing&) const = default;
};

class MbarrierRings : private KernelObserver {
 public:
  MbarrierRings(const KernelLaunch& launch, RunOptions options)
      : launch_(launch), options_(std::move(options)) {}

  // A prologue's copy signals only one stage, so instructions that share an mbarrier are taken
  // together. The first call runs the kernel.
  std::optional<MbarrierRing> SignalledBy(const PtxInstruction* instruction);
  // Those that count arrivals and no bytes, by which consumers free a stage.
  std::vector<MbarrierRing> OfArrivals();

 private:
  using Places = std::set<std::pair<const PtxVariable*, int64_t>>;

  void OnMbarrierSignal(const Executed& executed, const PtxVariable& variable,
                        int64_t offset_bytes) override;
  void RunOnce();
  Places JoinedWithOthers(Places places) const;

  const KernelLaunch& launch_;
  RunOptions options_;
  std::map<const PtxInstruction*, Places> signalled_;
};

}  // namespace atomcheck
