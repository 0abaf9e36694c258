// Runs a grid at the speed of memory: blocks that differ only in where their tiles lie share one
// plan.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "sim/block_plan.h"

namespace atomcheck {

class FastPath {
 public:
  // Nothing if the grid is too small to repay a plan, or a block too large for one. The arguments
  // must outlive it.
  static std::optional<FastPath> For(const Program& program, std::span<CompiledMove> moves,
                                     const Images& initial);

  // Goes through the blocks, last to first. `interpret` gets those that have no plan, and block 0.
  // `report` is told now and then how many are done.
  void Run(Bytes& global, const std::function<void(int64_t block)>& interpret,
           const std::function<void(int64_t)>& report);

 private:
  FastPath(std::span<CompiledMove> moves, const Images& initial, int64_t blocks, size_t key_count,
           Sweep sweep)
      : moves_(moves),
        initial_(initial),
        blocks_(blocks),
        key_count_(key_count),
        sweep_(std::move(sweep)) {}

  BlockPlan* PlanFor(const std::vector<int64_t>& keys, int64_t block, const Shifts* shifts);

  std::span<CompiledMove> moves_;
  const Images& initial_;
  int64_t blocks_;
  size_t key_count_;
  Sweep sweep_;  // Over blocks: their keys, and then each move's shifts.
  std::map<std::vector<int64_t>, std::optional<BlockPlan>> plans_;
};

}  // namespace atomcheck
