#include "src/lower/stages.h"

#include <algorithm>

namespace atomcheck {
namespace {

// A divisor of `width` that divides the extent for all values of its symbols.
int64_t CommonDivisor(const Expr& extent, int64_t width) {
  if (extent.op() == Op::kVariable) return Narrow(Gcd(extent.variable().step, width));
  if (extent.op() != Op::kMul) return Narrow(Gcd(extent.constant().value_or(1), width));
  const int64_t first = CommonDivisor(extent.operands()[0], width);
  return first * CommonDivisor(extent.operands()[1], width / first);
}

// Whether the step can cut a global tensor along `mode` into tiles of the other's extent.
bool CanPair(const Document& document, const StepDecl& step, const Tensor& global,
             const Tensor& on_chip, size_t mode) {
  const Expr batches = global.shape()[mode];
  const std::optional<Int> width = on_chip.shape()[mode].constant();
  if (!width || CommonDivisor(batches, Narrow(*width)) == *width) return true;
  if (IsUsedByStage(document, on_chip)) return false;
  // The last tile is partial, so the step must be able to stop at the edge.
  if (const auto* copy = std::get_if<CopyStep>(&step.action)) return copy->predicated;
  return (1 < batches && batches < *width).Is(1);
}

// The least distance between two elements that differ along this mode, if any two do.
std::optional<Int> PitchBytes(const Tensor& tensor, size_t mode) {
  std::optional<Int> least;
  for (const Leaf& leaf : tensor.ConcreteLayout().modes()[mode].leaves()) {
    const Int bytes = Abs(leaf.stride) * tensor.type.pitch_bits / kByteBits;
    if (leaf.extent > 1) least = std::min(bytes, least.value_or(bytes));
  }
  return least;
}

bool StaysInOneSlice(const BulkIssue& issue, Side side, Int slice_bytes) {
  const Int offset_bytes = OnSide(side, issue.from_bytes, issue.to_bytes).constant().value_or(0);
  return slice_bytes > 0 && FloorMod(offset_bytes, slice_bytes) + issue.size_bytes <= slice_bytes;
}

}  // namespace

bool IsUsedByStage(const Document& document, const Tensor& tensor) {
  return std::ranges::any_of(document.steps, [&](const StepDecl& step) {
    return step.stage && (step.from == tensor.name || step.to == tensor.name);
  });
}

bool HasStages(const View& view) {
  return IsBlockMemory(view.tensor->space) && view.origin.size() > view.modes.size();
}

size_t RankOfLaneTile(const Document& document, const StepDecl& step, const Tensor& from,
                      const Tensor& to, size_t tiler_rank) {
  const auto* copy = std::get_if<CopyStep>(&step.action);
  const size_t least_rank = std::max({kMatrixRank, tiler_rank, copy ? copy->repeats.size() : 0});
  size_t rank = std::max<size_t>(std::min(from.layout.rank(), to.layout.rank()), tiler_rank);
  const bool has_further_modes =
      HasStages(View::Leading(from, rank)) || HasStages(View::Leading(to, rank));
  if (step.stage && !has_further_modes && rank > least_rank) --rank;
  if (from.space != Space::kGlobal && to.space != Space::kGlobal) return rank;
  const Tensor& global = from.space == Space::kGlobal ? from : to;
  const Tensor& on_chip = from.space == Space::kGlobal ? to : from;
  for (size_t mode = least_rank; mode < rank; ++mode) {
    if (!CanPair(document, step, global, on_chip, mode)) return mode;
  }
  return rank;
}

size_t RankOfBulkTile(const Document& document, const StepDecl& step, const Tensor& far,
                      const Tensor& near, Side near_side) {
  const auto is_stages = [&](size_t mode) {
    const std::optional<Int> slice_bytes = PitchBytes(near, mode);
    return !slice_bytes || std::ranges::all_of(document.steps, [&](const StepDecl& other) {
      const auto* bulk = std::get_if<BulkStep>(&other.action);
      return !bulk || other.from != step.from || other.to != step.to ||
             StaysInOneSlice(bulk->issue, near_side, *slice_bytes);
    });
  };
  size_t rank = std::min(far.layout.rank(), near.layout.rank());
  while (rank > kMatrixRank && is_stages(rank - 1)) --rank;
  return rank;
}

void DropFlatModes(View& tile, std::vector<BoxMode> box, const Tensor& shared) {
  const std::vector<Expr> room = shared.shape();
  const auto fits = [&] {
    return box.size() <= room.size() && std::equal(box.begin(), box.end(), room.begin(),
                                                   [](const BoxMode& mode, const Expr& extent) {
                                                     return mode.elements <= extent.bounds().high;
                                                   });
  };
  for (auto mode = std::ssize(box); mode-- > 0;) {
    // The last mode may be stages. An earlier one is the shared tensor's too if the box fits so.
    const bool is_last = mode + 1 == std::ssize(box);
    const bool is_spare =
        box.size() > room.size() || (box.size() > kMatrixRank && (is_last || !fits()));
    if (!box[mode].is_flat || !is_spare) continue;
    box.erase(box.begin() + mode);
    tile.modes.erase(tile.modes.begin() + mode);
    tile.step.erase(tile.step.begin() + mode);
  }
}

void AssumeStagesOverBatch(const View& one, const View& other, Program& program) {
  const View& global = one.tensor->space == Space::kGlobal ? one : other;
  const View& staged = one.tensor->space == Space::kGlobal ? other : one;
  const size_t rank = staged.modes.size();
  if (global.tensor->space != Space::kGlobal || global.origin.size() <= rank || !HasStages(staged))
    return;
  program.Assume(Cat("the modes of ", staged.tensor->name, " from ", rank,
                     " on are stages, which are not paired with the batches of ",
                     global.tensor->name));
}

}  // namespace atomcheck
