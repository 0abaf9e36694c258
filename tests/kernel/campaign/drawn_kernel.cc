#include "tests/kernel/campaign/drawn_kernel.h"

#include <algorithm>
#include <bit>
#include <ranges>
#include <span>

namespace atomcheck::drawn {
namespace {

bool IsAmong(Op op, std::initializer_list<Op> ops) { return std::ranges::contains(ops, op); }

class Form {
 public:
  Form(const DrawnKernel& kernel, size_t place)
      : kernel_(kernel), place_(place), step_(kernel.steps[place]) {}

  bool IsGood() const {
    if (step_.who == 0 || (step_.who & ~kernel_.Everyone()) != 0) return false;
    if (step_.id < 0 || step_.id >= kMostIds || step_.count < 0 || step_.slices < 0) return false;
    if (NamesMbarrier(step_) && !CanReach(step_.block)) return false;
    if (TakesWholeWarp(step_.op) && !HasWholeWarps()) return false;
    return Exists(step_.from) && Exists(step_.to) && SuitsItsOp();
  }

 private:
  bool IsAt(int block) const { return (step_.who & ~kernel_.OfBlock(block)) == 0; }
  bool CanReach(int block) const {
    return block < kernel_.blocks() && (kernel_.grid == Grid::kCluster || IsAt(block));
  }
  bool IsOwn(const Tile& tile, Memory memory = Memory::kShared) const {
    return tile.memory == memory && IsAt(tile.block);
  }
  bool IsBySingleLanes() const { return kernel_.followers == 1 || (step_.who & ~kLeaders) == 0; }
  auto Earlier() const { return std::span(kernel_.steps).first(place_); }

  bool Exists(const Tile& tile) const {
    switch (tile.memory) {
      case Memory::kNone:
        return true;
      case Memory::kShared:
        return tile.index < kSharedTiles && CanReach(tile.block);
      case Memory::kGlobal:
        return tile.index < kGlobalTiles && tile.block == 0;
      case Memory::kTensor:
        return tile.index < kAccumulators && IsAt(tile.block);
    }
    return false;
  }

  bool HasWholeWarps() const {
    return kernel_.followers == 31 && step_.who == WholeWarps(step_.who) &&
           std::ranges::none_of(Earlier(), [&](const Step& earlier) {
             return earlier.op == Op::kExit && (earlier.who & step_.who) != 0;
           });
  }

  bool IsOnlyInit() const {
    return std::ranges::none_of(Earlier(), [&](const Step& earlier) {
      return earlier.op == Op::kInit && earlier.id == step_.id && earlier.block == step_.block;
    });
  }

  bool HasToken() const {
    for (const Step& earlier : Earlier() | std::views::reverse) {
      if (earlier.op == Op::kArrive && (earlier.who & step_.who) != 0)
        return earlier.who == step_.who && earlier.id == step_.id && earlier.block == step_.block;
    }
    return false;
  }

  bool IsGoodBulkCopy() const {
    if (step_.to.memory == Memory::kGlobal) return IsOwn(step_.from);
    if (step_.to.memory != Memory::kShared || step_.to.block != step_.block) return false;
    return step_.from.memory == Memory::kGlobal ||
           (IsOwn(step_.from) && step_.from.block != step_.to.block);
  }

  bool SuitsItsOp() const {
    const bool is_cluster = kernel_.grid == Grid::kCluster;
    const bool is_by_one_lane = std::has_single_bit(step_.who) && IsBySingleLanes();
    const bool is_by_warpgroup = step_.who == kWarpgroup && kernel_.block_warps >= 4;
    const bool has_tensor_memory = kernel_.Uses(Op::kTensorFree);
    switch (step_.op) {
      case Op::kStore:
        return !step_.is_crossed || kernel_.followers == 1;
      case Op::kBarrierSync:
        return step_.count <= kernel_.block_warps;
      case Op::kBarrierArrive:
        return step_.count >= 1 && step_.count <= kernel_.block_warps;
      case Op::kClusterArrive:
      case Op::kClusterWait:
        return is_cluster;
      case Op::kInit:
        return is_by_one_lane && IsAt(step_.block) && step_.count > 0 && IsOnlyInit();
      case Op::kInvalidate:
        return is_by_one_lane && IsAt(step_.block);
      case Op::kArrive:
      case Op::kArriveAndDrop:
        return step_.slices == 0 ? step_.count > 0 : step_.count == 1 && IsBySingleLanes();
      case Op::kExpect:
        return step_.slices > 0 && IsBySingleLanes();
      case Op::kPeek:
        return WaitAfter(kernel_, place_) < kernel_.steps.size();
      case Op::kWait:
        return IsAt(step_.block) && step_.count <= 1;
      case Op::kTokenWait:
        return IsAt(step_.block) && HasToken();
      case Op::kCopy:
        return step_.from.memory == Memory::kGlobal && IsOwn(step_.to);
      case Op::kCopyArrive:
      case Op::kCopyArriveNoIncrement:
        return IsAt(step_.block);
      case Op::kBulkCopy:
        return IsBySingleLanes() && IsGoodBulkCopy();
      case Op::kMulticast:
        return is_cluster && IsBySingleLanes() && step_.from.memory == Memory::kGlobal &&
               IsOwn(step_.to) && IsAt(step_.block);
      case Op::kAsyncStore:
        return is_cluster && step_.to.memory == Memory::kShared && step_.to.block == step_.block;
      case Op::kWgmma:
        return is_by_warpgroup && IsOwn(step_.from) && !has_tensor_memory;
      case Op::kWgmmaCommit:
      case Op::kWgmmaWait:
        return is_by_warpgroup && !has_tensor_memory;
      case Op::kTensorMma:
        return has_tensor_memory && is_by_one_lane && IsOwn(step_.from) &&
               IsOwn(step_.to, Memory::kTensor);
      case Op::kTensorCommit:
        return has_tensor_memory && is_by_one_lane && IsAt(step_.block);
      case Op::kTensorLoad:
        return has_tensor_memory && IsOwn(step_.from, Memory::kTensor);
      case Op::kTensorLoadWait:
        return has_tensor_memory;
      case Op::kTensorFree:
        return kernel_.grid == Grid::kOneBlock && step_.who == OfWarp(0) &&
               std::ranges::count(kernel_.steps, Op::kTensorFree, &Step::op) == 1;
      case Op::kFlagStore:
      case Op::kFlagAdd:
        return IsBySingleLanes() && step_.count > 0;
      default:
        return true;
    }
  }

  const DrawnKernel& kernel_;
  size_t place_;
  const Step& step_;
};

}  // namespace

bool DrawnKernel::Uses(Op op) const { return std::ranges::contains(steps, op, &Step::op); }

bool NamesMbarrier(const Step& step) {
  if (step.op == Op::kBulkCopy) return step.to.memory == Memory::kShared;
  return IsAmong(step.op, {Op::kInit, Op::kInvalidate, Op::kArrive, Op::kArriveAndDrop, Op::kExpect,
                           Op::kWait, Op::kTokenWait, Op::kCopyArrive, Op::kCopyArriveNoIncrement,
                           Op::kMulticast, Op::kAsyncStore, Op::kTensorCommit});
}

bool TakesWholeWarp(Op op) {
  return IsAmong(op, {Op::kWgmma, Op::kWgmmaCommit, Op::kWgmmaWait, Op::kTensorLoad,
                      Op::kTensorLoadWait, Op::kTensorFree});
}

size_t WaitAfter(const DrawnKernel& kernel, size_t place) {
  const Strands who = kernel.steps[place].who;
  for (size_t later = place + 1; later < kernel.steps.size(); ++later) {
    const Step& step = kernel.steps[later];
    if ((step.who & who) == 0 || !IsAmong(step.op, {Op::kPeek, Op::kWait, Op::kExit})) continue;
    if (step.op == Op::kWait && step.who == who) return later;
    break;
  }
  return kernel.steps.size();
}

bool IsWellFormed(const DrawnKernel& kernel) {
  if (kernel.strands() > kMostStrands) return false;
  for (size_t place = 0; place < kernel.steps.size(); ++place) {
    if (!Form(kernel, place).IsGood()) return false;
  }
  return true;
}

}  // namespace atomcheck::drawn
