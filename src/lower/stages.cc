#include "src/lower/stages.h"

#include <algorithm>
#include <set>

#include "src/expr/multiples.h"

namespace atomcheck {
namespace {

// Whether the step can cut a global tensor along `mode` into tiles of the other's extent.
bool CanPair(const Document& document, const StepDecl& step, const Tensor& global,
             const Tensor& on_chip, size_t mode) {
  const Expr batches = global.shape()[mode];
  const std::optional<Int> width = on_chip.shape()[mode].constant();
  if (!width || IsSurelyMultiple(batches, Narrow(*width))) return true;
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

// The first that has a stride of 1, or else 0.
int ContiguousMode(const Tensor& tensor) {
  for (int mode = 0; mode < tensor.layout.rank(); ++mode) {
    for (const SymbolicLeaf& leaf : tensor.layout.modes[mode]) {
      if (leaf.stride.Is(1) && !leaf.extent.Is(1)) return mode;
    }
  }
  return 0;
}

bool StaysInOneSlice(const BulkIssue& issue, Side side, Int slice_bytes) {
  const Int offset_bytes = OnSide(side, issue.from_bytes, issue.to_bytes).constant().value_or(0);
  return slice_bytes > 0 && FloorMod(offset_bytes, slice_bytes) + issue.size_bytes <= slice_bytes;
}

// How many modes of the shared tensor one step takes at once, as far as that shows by itself.
size_t RankTakenBy(const Document& document, const Program& program, const StepDecl& step,
                   const Tensor& shared) {
  if (const auto* tma = std::get_if<TmaStep>(&step.action)) {
    const TensorMap& map = *std::ranges::find(program.tensor_maps, tma->map, &TensorMap::name);
    std::set<int> modes;
    for (int i = 0; i < std::ssize(map.box); ++i) {
      if (!map.box[i].Is(1)) modes.insert(map.tensor_modes.empty() ? i : map.tensor_modes[i]);
    }
    return modes.size();
  }
  if (const auto* bulk = std::get_if<BulkStep>(&step.action)) {
    size_t rank = shared.shape().size();
    while (rank > kMatrixRank &&
           bulk->issue.size_bytes <= PitchBytes(shared, rank - 1).value_or(INT64_MAX))
      --rank;
    return rank;
  }
  if (std::holds_alternative<OperandStep>(step.action)) return kMatrixRank;
  const Tensor& partner = *program.FindTensor(step.from == shared.name ? step.to : step.from);
  if (!partner.in_memory()) return partner.register_shape.size();
  return RankOfLaneTile(document, step, shared, partner, 1);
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

size_t LeastRankOfBox(const Document& document, const Program& program, const Tensor& shared,
                      const Expr& offset_bytes) {
  if (!offset_bytes.constant()) {
    const bool may_be_vector = shared.shape().size() == kMatrixRank && ContiguousMode(shared) == 0;
    return may_be_vector ? 1 : kMatrixRank;
  }
  // Boxes at fixed places may be the slices of a tile that another step takes whole.
  size_t rank = kMatrixRank;
  for (const StepDecl& step : document.steps) {
    if (step.from == shared.name || step.to == shared.name)
      rank = std::max(rank, RankTakenBy(document, program, step, shared));
  }
  return rank;
}

View TileOfBulkCopy(const Document& document, const StepDecl& step, const Tensor& far,
                    const Tensor& near, Side near_side, size_t least_rank) {
  const auto is_stages = [&](size_t mode) {
    const std::optional<Int> slice_bytes = PitchBytes(near, mode);
    return !slice_bytes || std::ranges::all_of(document.steps, [&](const StepDecl& other) {
      const auto* bulk = std::get_if<BulkStep>(&other.action);
      return !bulk || other.from != step.from || other.to != step.to ||
             StaysInOneSlice(bulk->issue, near_side, *slice_bytes);
    });
  };
  size_t rank = std::min(far.layout.rank(), near.layout.rank());
  while (rank > least_rank && is_stages(rank - 1)) --rank;
  // The tile must reach the contiguous mode, so in (L,M,K):(M*K,K,1) the batch comes first.
  View tile = View::Leading(far, rank);
  const int batch_modes = std::max(ContiguousMode(far) + 1 - static_cast<int>(rank), 0);
  for (int& mode : tile.modes) mode += far.space == Space::kGlobal ? batch_modes : 0;
  return tile;
}

void DropFlatModes(View& tile, std::vector<BoxMode> box, const Tensor& shared, size_t least_rank) {
  const std::vector<Expr> room = shared.shape();
  const auto fits = [&] {
    return box.size() <= room.size() && std::equal(box.begin(), box.end(), room.begin(),
                                                   [](const BoxMode& mode, const Expr& extent) {
                                                     return mode.elements <= extent.bounds().high;
                                                   });
  };
  for (auto mode = std::ssize(box); mode-- > 0;) {
    // The last mode may be stages. An earlier one is the shared tensor's too if the box fits so.
    const bool may_be_stages = mode + 1 == std::ssize(box) && box.size() > least_rank;
    const bool is_misplaced = !fits() && box.size() > std::min(least_rank, kMatrixRank);
    const bool is_spare = box.size() > room.size() || may_be_stages || is_misplaced;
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
