// Tensors with no address may take turns in the same bytes, but those in use together need room
// together.
#include <algorithm>

#include "src/contents/sources.h"
#include "src/expr/fold.h"
#include "src/ir/tensor_memory.h"

namespace atomcheck {
namespace {

// A use, and the step from which its tensor must have been kept for it.
struct Tenancy {
  const Use* use = nullptr;
  size_t first_step = 0;
};

size_t FirstStepNeeded(const History& history, const Use& use) {
  if (use.access.writes()) return use.step();
  const std::vector<Source> sources =
      SourcesOf(history, Holder::Of(use), PiecesOf(history, use).spot);
  return sources.empty() ? 0 : sources.back().fill->first_step();
}

bool IsDoneBefore(const Use& earlier, const Use& later, const BlockGrid& grid) {
  return Folded(OrderOf(earlier.moment, later.moment)
                    .Orders(earlier.access.thread, later.access.thread,
                            AreInFirstBlock(earlier, later, grid)))
      .Is(1);
}

std::vector<const Tensor*> InUseAt(const std::vector<Tenancy>& tenancies, const Use& now,
                                   const BlockGrid& grid) {
  std::vector<const Tensor*> tensors;
  for (const auto& [use, first_step] : tenancies) {
    const Tensor* tensor = use->label->tensor;
    if (use->region.cta != now.region.cta || first_step > now.step() ||
        std::ranges::contains(tensors, tensor))
      continue;
    if (use->step() >= now.step() || (now.access.writes() && !IsDoneBefore(*use, now, grid)))
      tensors.push_back(tensor);
  }
  return tensors;
}

// Fixed tensors may overlap, and the others go wherever bytes are left.
int64_t BytesNeeded(const History& history, const std::vector<const Tensor*>& tensors) {
  std::vector<Footprint> footprints;
  footprints.reserve(tensors.size());
  for (const Tensor* tensor : tensors) footprints.push_back(history.footprints.at(tensor));
  std::ranges::sort(footprints, {}, &Footprint::first_byte);
  int64_t bytes = 0;
  int64_t counted_end_byte = 0;
  for (const auto& [first_byte, end_byte, is_fixed] : footprints) {
    const int64_t start_byte = is_fixed ? std::max(first_byte, counted_end_byte) : first_byte;
    bytes += std::max<int64_t>(end_byte - start_byte, 0);
    if (is_fixed) counted_end_byte = std::max(counted_end_byte, end_byte);
  }
  return bytes;
}

std::string Shortage(const Architecture& architecture, Space space, int64_t bytes) {
  constexpr int64_t kColumnBytes = kTmemCellBits / kByteBits;
  if (space == Space::kTensorMemory)
    return Cat(CeilDiv(bytes, kColumnBytes), " columns, but tensor memory has ", kTmemColumns);
  return Cat(bytes, " bytes, but a block on ", architecture.name, " has at most ",
             architecture.shared_bytes, " bytes of shared memory");
}

void RequireRoomIn(const History& history, Space space, int64_t room_bytes,
                   std::vector<Part>& parts) {
  std::vector<const Tensor*> all;
  for (const auto& [tensor, footprint] : history.footprints) {
    // One that is too large by itself has a finding of its own.
    if (tensor->space == space && footprint.end_byte - footprint.first_byte <= room_bytes)
      all.push_back(tensor);
  }
  if (BytesNeeded(history, all) <= room_bytes) return;
  std::vector<Tenancy> tenancies;
  for (const Use& use : history.uses) {
    if (use.label && std::ranges::contains(all, use.label->tensor))
      tenancies.push_back({&use, FirstStepNeeded(history, use)});
  }
  for (const auto& [use, first_step] : tenancies) {
    const std::vector<const Tensor*> tensors = InUseAt(tenancies, *use, history.grid);
    const int64_t bytes = BytesNeeded(history, tensors);
    if (bytes <= room_bytes) continue;
    std::vector<std::string> names;
    names.reserve(tensors.size());
    for (const Tensor* tensor : tensors) names.push_back(tensor->name);
    parts[use->step()].Require(Rule::kOutOfBounds, use->location, false,
                               Cat(Join(names, ", "), " are in use together and need ",
                                   Shortage(*history.grid.target.architecture, space, bytes),
                                   "\na tensor's room is free once it is read for the last time "
                                   "and a barrier has followed"),
                               Consequence::kWrongResult);
    return;
  }
}

}  // namespace

void RequireRoom(const History& history, std::vector<Part>& parts) {
  RequireRoomIn(history, Space::kShared, history.grid.target.architecture->shared_bytes, parts);
  RequireRoomIn(history, Space::kTensorMemory, kTmemLaneBits / kByteBits, parts);
}

}  // namespace atomcheck
