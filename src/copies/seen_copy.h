// What is kept of one copy instruction. It does not grow with how often that runs.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "sim/traffic.h"
#include "src/ir/issue.h"
#include "src/ptx/module.h"
#include "src/verify/copy_report.h"

namespace atomcheck {

using ByLane = std::array<uint64_t, kWarpLanes>;

struct WarpRun {
  int64_t warp = 0;
  uint32_t lanes = 0;
  ByLane from_addresses{}, to_addresses{};
  std::vector<ByLane> parameters;
  int64_t surplus_wavefronts = 0;

  const ByLane& addresses(Side side) const { return OnSide(side, from_addresses, to_addresses); }
};

// One run of each warp of one block: the first, unless a later one has worse bank conflicts.
struct LaneRuns {
  std::shared_ptr<const Instruction> entry;
  int64_t block = 0;
  std::vector<WarpRun> runs;  // By warp.
  std::optional<BankUse> worst_conflict;

  const WarpRun& WorstRun() const;
};

struct DescriptorReads {
  OperandIssue first;
  std::vector<uint64_t> descriptors;  // The first few that differ.
};

struct SeenCopy {
  const PtxInstruction* instruction = nullptr;
  std::variant<LaneRuns, TensorIssue, BulkIssue, DescriptorReads> sample;
  int64_t count = 0;
  int64_t moved_bytes = 0;
  std::optional<CopyCost> wavefronts, sectors;
};

}  // namespace atomcheck
