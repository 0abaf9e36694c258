#include "src/suggest/candidates.h"

#include <algorithm>
#include <numeric>

#include "src/catalogue/catalogue.h"
#include "src/catalogue/features.h"
#include "src/catalogue/tables.h"
#include "src/catalogue/tma_tables.h"

namespace atomcheck {
namespace {

constexpr int64_t kUsualBlockThreads = 128;
constexpr int64_t kLongestBoxEdge = 256;

const TensorDecl& TensorOn(const Document& open, Side side) {
  return *std::ranges::find(open.tensors, open.steps[0].tensor(side), &TensorDecl::name);
}

// It needs nothing but addresses, and is no other entry in a rarer form.
bool IsPlainCopy(const Instruction& instruction, bool is_predicated) {
  const auto has_usual_value = [&](const Parameter& parameter) {
    return (is_predicated || !parameter.masked) &&
           (parameter.usual || parameter.is_swizzle_span || parameter.distance_to_run);
  };
  return !instruction.reduction && instruction.doubt.empty() && !instruction.from.is_generic &&
         !instruction.to.is_generic && !instruction.cta_parameter() && instruction.ctas == 1 &&
         std::ranges::all_of(instruction.parameters, has_usual_value);
}

// Of the tile that a block copies between two memories.
std::vector<int64_t> TileOf(const Document& open) {
  const TensorDecl &from = TensorOn(open, Side::kSrc), &to = TensorOn(open, Side::kDst);
  const TensorLayout& on_chip = (IsBlockMemory(to.space) ? to : from).layout;
  std::vector<Expr> shape = on_chip.shape();
  shape.resize(
      std::min({shape.size(), from.layout.modes.size(), to.layout.modes.size(), kMatrixRank}));
  return ConcreteValues(shape, "with no `threads`, the extent of a tile");
}

// Vectors along one mode, and as many threads beside each other as that has room for.
std::optional<ThreadsAndValues> AlongMode(const std::vector<int64_t>& tile, size_t mode,
                                          int64_t vector) {
  if (vector == 0 || tile[mode] % vector != 0) return std::nullopt;
  const int64_t across = std::gcd(tile[mode] / vector, kUsualBlockThreads);
  std::vector<Layout> threads, values;
  for (size_t i = 0; i < tile.size(); ++i) {
    threads.push_back(i == mode ? Layout(across, 1)
                                : Layout(std::gcd(tile[i], kUsualBlockThreads / across), across));
    values.emplace_back(i == mode ? vector : 1, 1);
  }
  return ThreadsAndValues{Layout(threads), Layout(values)};
}

void AddLaneCopies(const Document& open, std::vector<CandidateCopy>& candidates) {
  const TensorDecl &from = TensorOn(open, Side::kSrc), &to = TensorOn(open, Side::kDst);
  const auto has_addresses = [](Space space) {
    return space == Space::kGlobal || space == Space::kShared;
  };
  const bool needs_threads = has_addresses(from.space) && has_addresses(to.space) &&
                             !std::get<CopyStep>(open.steps[0].action).tiling;
  const std::vector<int64_t> tile = needs_threads ? TileOf(open) : std::vector<int64_t>{};
  for (const InstructionPtr& instruction : AllInstructions()) {
    if (instruction->from.space != from.space || instruction->to.space != to.space ||
        !std::ranges::contains(instruction->architectures, open.architecture) ||
        !IsPlainCopy(*instruction, std::get<CopyStep>(open.steps[0].action).predicated))
      continue;
    Document document = open;
    auto& copy = std::get<CopyStep>(document.steps[0].action);
    copy.atom.name = instruction->name;
    if (!needs_threads) candidates.push_back({instruction->name, "", document});
    for (size_t mode = tile.size(); mode-- > 0;) {
      const auto tiling = AlongMode(tile, mode, instruction->to.bits / to.type.bits);
      if (!tiling) continue;
      copy.tiling = *tiling;
      candidates.push_back({instruction->name,
                            Cat("threads = ", tiling->threads, ", values = ", tiling->values),
                            document});
    }
  }
}

// Boxes side by side along `inner`, each as wide as the swizzle allows.
CandidateCopy TensorCopy(Document document, std::vector<int64_t> box, size_t inner,
                         const TmaSwizzle& swizzle) {
  const StepDecl open = document.steps[0];
  const bool is_load = TensorOn(document, Side::kSrc).space == Space::kGlobal;
  const TensorDecl global = TensorOn(document, is_load ? Side::kSrc : Side::kDst);
  TensorDecl& shared = *std::ranges::find(document.tensors, Space::kShared, &TensorDecl::space);
  // The swizzle's pattern starts anew every eight rows.
  const bool may_move = !shared.source.Find("align") && !shared.address_bytes;
  if (may_move) shared.align_bytes = std::max(shared.align_bytes, swizzle.span_bytes * 8);
  const int64_t width = box[inner], bits = global.type.bits;
  box[inner] = std::gcd(
      width, swizzle.span_bytes == 0 ? kLongestBoxEdge : swizzle.span_bytes * kByteBits / bits);
  const int64_t boxes = width / box[inner], box_bytes = Product(box) * bits / kByteBits;
  box.resize(global.layout.rank(), 1);
  document.maps = {
      {.map = {.name = "map", .type = &FindTmaType(global.type.name), .swizzle = &swizzle},
       .tensor = global.name,
       .tile = {box.begin(), box.end()}}};
  document.steps.clear();
  for (int64_t i = 0; i < boxes; ++i) {
    std::vector<Expr> corner(box.size());
    corner[inner] = i * box[inner];
    document.steps.push_back(
        {.from = open.from,
         .to = open.to,
         .action = TmaStep{.map = "map",
                           .direction = is_load ? Direction::kLoad : Direction::kStore,
                           .at = corner,
                           .shared_bytes = i * box_bytes}});
  }
  if (is_load) document.steps.push_back({.action = WaitStep{boxes * box_bytes}});
  return {
      "cp.async.bulk.tensor",
      Cat("box = ", Join(box, "x"), ", swizzle = ", swizzle.name, ", align = ", shared.align_bytes),
      document};
}

void AddTensorCopies(const Document& open, std::vector<CandidateCopy>& candidates) {
  const auto spaces =
      std::minmax({TensorOn(open, Side::kSrc).space, TensorOn(open, Side::kDst).space});
  if (spaces != std::pair(Space::kGlobal, Space::kShared) ||
      !std::ranges::contains(EntryOf(Feature::kTensorCopy).architectures, open.architecture))
    return;
  try {
    const std::vector<int64_t> tile = TileOf(open);
    for (const TmaSwizzle& swizzle : AllTmaSwizzles()) {
      if (!swizzle.is_known || !std::ranges::contains(swizzle.architectures, open.architecture))
        continue;
      for (size_t inner = tile.size(); inner-- > 0;)
        candidates.push_back(TensorCopy(open, tile, inner, swizzle));
    }
  } catch (const InputError&) {
    return;  // TMA has no such type, or the tile has symbols.
  }
}

}  // namespace

std::vector<CandidateCopy> CandidatesFor(const Document& open) {
  std::vector<CandidateCopy> candidates;
  AddLaneCopies(open, candidates);
  AddTensorCopies(open, candidates);
  return candidates;
}

}  // namespace atomcheck
