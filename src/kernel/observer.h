// What a run tells of the copies that it makes.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "src/ir/issue.h"
#include "src/origin/tag.h"
#include "src/ptx/module.h"

namespace atomcheck {

struct Executed {
  const PtxInstruction* instruction = nullptr;
  int64_t block = 0;   // Counted with x fastest.
  int64_t warp = 0;    // Within the block.
  uint32_t lanes = 0;  // Those that ran it.
};

// One warp's run of an instruction of the catalogue.
struct LaneCopyEvent {
  const std::shared_ptr<const Instruction>& entry;
  // What each lane gave, where that side is in memory: a global address, a byte of its CTA's shared
  // memory, or lane << 16 | column.
  const std::array<uint64_t, 32>&from_addresses, &to_addresses;
  // Each lane's value for each of the entry's parameters.
  std::span<const std::array<uint64_t, 32>> parameters;
};

// Bytes that a copy has just written, or that an MMA has read.
struct Landing {
  Space space = Space::kGlobal;
  int64_t block = 0;                  // Whose memory it is.
  uint64_t address = 0;               // In a register, its byte. In an MMA, the row.
  const PtxRegister* name = nullptr;  // Of a register.
  int64_t thread = 0;                 // Whose register it is. In an MMA, the k.
  MatrixOperand operand = MatrixOperand::kA;
  std::span<const Tag> tags;
};

// The parts of shared memory that something reaches, each as its first byte and its end. Small gaps
// count as reached.
struct SharedSpans {
  static constexpr uint64_t kLargestGapBytes = 1024;
  std::vector<std::pair<uint64_t, uint64_t>> spans;

  void Add(uint64_t first, uint64_t end) {
    std::erase_if(spans, [&](const std::pair<uint64_t, uint64_t>& span) {
      if (span.second + kLargestGapBytes < first || end + kLargestGapBytes < span.first)
        return false;
      first = std::min(first, span.first);
      end = std::max(end, span.second);
      return true;
    });
    spans.emplace_back(first, end);
  }
};

enum class StepKind : uint8_t {
  kLoad,
  kStore,
  kAsyncCopy,
  kMma,
  kFence,
  kArrive,
  kWait,
  kBarrier,
  kOther
};
constexpr auto Spellings(StepKind) {
  return std::array{"load",   "store", "async copy", "MMA",  "fence",
                    "arrive", "wait",  "barrier",    "other"};
}

// One warp's run of an instruction that copies, multiplies matrices or synchronizes.
struct WarpStep {
  Executed executed;
  StepKind kind = StepKind::kOther;
  uint32_t cluster = 0;
  uint16_t warp = 0;  // In its cluster.
  int32_t time = 0;   // Each warp counts its own.
  SharedSpans read, written;
  std::vector<int32_t> follows;  // Of a wait or a barrier: each warp's time that it comes after.
  bool is_unfinished = false;    // The run was ended while the warp stood here.
};

struct KernelFinding;

class KernelObserver {
 public:
  virtual ~KernelObserver() = default;

  // The run starts over, so all that it has told is to be forgotten.
  virtual void OnRestart() {}
  virtual void OnLaneCopy(const Executed&, const LaneCopyEvent&) {}
  virtual void OnTensorCopy(const Executed&, const TensorIssue&, int64_t /*moved_bytes*/) {}
  virtual void OnBulkCopy(const Executed&, const BulkIssue&) {}
  // One operand, read from shared memory through a descriptor.
  virtual void OnDescriptorRead(const Executed&, const OperandIssue&) {}
  // An arrival, or a copy's bytes, on the mbarrier at that offset of a shared variable.
  virtual void OnMbarrierSignal(const Executed&, const PtxVariable&, int64_t /*offset_bytes*/) {}

  // These are many, so they are told only to one who asks.
  virtual bool WantsLandings() const { return false; }
  virtual void OnLanding(const Executed&, const Landing&) {}
  virtual bool WantsSteps() const { return false; }
  // With all that has been found so far.
  virtual void OnStep(const WarpStep&, std::span<const KernelFinding>) {}

  // One for later clusters, which another core runs. Null if this one must see them all in turn.
  virtual std::unique_ptr<KernelObserver> ForLaterClusters() const { return nullptr; }
  // Goes on as if it had been told all that such a one was.
  virtual void Append(const KernelObserver&) {}
};

}  // namespace atomcheck
