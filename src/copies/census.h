// Counts a kernel's copies as it runs.
#pragma once

#include <map>
#include <unordered_map>
#include <vector>

#include "sim/warp_traffic.h"
#include "src/copies/seen_copy.h"
#include "src/kernel/observer.h"

namespace atomcheck {

class CopyCensus : public KernelObserver {
 public:
  explicit CopyCensus(const Architecture& architecture) : architecture_(architecture) {}

  // In the order of the PTX. An instruction is there once for each operand that it reads through a
  // descriptor, and once for each space that its generic address reaches.
  std::vector<const SeenCopy*> Copies() const;

  void OnRestart() override { seen_.clear(); }
  void OnLaneCopy(const Executed& executed, const LaneCopyEvent& event) override;
  void OnTensorCopy(const Executed& executed, const TensorIssue& issue,
                    int64_t moved_bytes) override;
  void OnBulkCopy(const Executed& executed, const BulkIssue& issue) override;
  void OnDescriptorRead(const Executed& executed, const OperandIssue& issue) override;
  std::unique_ptr<KernelObserver> ForLaterClusters() const override {
    return std::make_unique<CopyCensus>(architecture_);
  }
  void Append(const KernelObserver& later) override;

 private:
  // One side of a warp's run, moved back by whole lines of memory, which changes no cost.
  struct Pattern {
    std::array<int64_t, kWarpLanes> bytes{};  // Or kInactiveLane.
    std::array<int8_t, kWarpLanes> source_lines{};

    bool operator==(const Pattern&) const = default;
  };
  struct PatternHash {
    size_t operator()(const Pattern& pattern) const;
  };
  // A kernel's accesses follow few patterns, so each is counted once.
  struct Counter {
    std::optional<BankCounter> banks;
    int64_t source_line_bytes = 0;
    std::unordered_map<Pattern, Traffic, PatternHash> known;
  };

  template <typename Sample, typename Matches, typename Make>
  SeenCopy& Find(const Executed& executed, Matches matches, Make make);
  Counter& CounterFor(const Instruction& entry, Side side);
  const Traffic& TrafficOf(const LaneCopyEvent& event, Side side, uint32_t lanes);

  const Architecture& architecture_;
  std::unordered_map<const PtxInstruction*, std::vector<SeenCopy>> seen_;
  std::map<std::pair<const Instruction*, Side>, Counter> counters_;
};

}  // namespace atomcheck
