#include "src/copies/copy_layouts.h"

#include <algorithm>
#include <bit>

#include "src/copies/fit_offsets.h"
#include "src/expr/sweep.h"
#include "src/ir/tensor_memory.h"
#include "src/layout/algebra.h"
#include "src/semantics/tma_moves.h"

namespace atomcheck {
namespace {

constexpr uint64_t kAddressLimit = uint64_t{1} << 56;

// ld.v4.f32 has 32. cp.async has no type, and is taken to move bytes.
int64_t BitsOfMnemonic(const std::string& mnemonic) {
  for (const std::string_view word : Split(mnemonic, '.')) {
    if (const std::optional<PtxType> type = PtxTypeNamed(word))
      return std::min<int64_t>(BitsOf(*type), 64);
  }
  return kByteBits;
}

// In elements, for each thread. A lane whose address is ignored repeats an earlier one's.
std::optional<std::vector<int64_t>> StartsOf(const Instruction& entry, Side side,
                                             std::span<const WarpRun> runs, int64_t element_bits) {
  const Operand& operand = entry.operand(side);
  const int64_t unit_bits = AddressUnitBits(operand.space);
  const int64_t naming_lanes = operand.is_uniform ? 1
                               : entry.lanes > 1  ? operand.lanes
                                                  : kWarpLanes;
  std::vector<int64_t> starts;
  for (const WarpRun& run : runs) {
    if (entry.lanes > 1 && run.lanes != UINT32_MAX) return std::nullopt;
    for (uint32_t lanes = run.lanes; lanes != 0; lanes &= lanes - 1) {
      const uint64_t address = run.addresses(side)[std::countr_zero(lanes) % naming_lanes];
      if (address >= kAddressLimit || address * unit_bits % element_bits != 0) return std::nullopt;
      starts.push_back(static_cast<int64_t>(address * unit_bits / element_bits));
    }
  }
  return starts;
}

// Follows the route from each of the threads' registers to the other side, which is in memory.
std::optional<Layout> HeldLayout(const Instruction& entry, Side memory,
                                 const std::vector<int64_t>& steps,
                                 const std::vector<Expr>& parameters) {
  const Route route = entry.BoundRoute(parameters);
  const Position &there = OnSide(memory, route.from, route.to),
                 &here = OnSide(memory, route.to, route.from);
  const Expr element_in_memory =
      entry.AddressOf(entry.operand(memory), 0, there.element * route.element_bits, parameters) /
      route.element_bits;
  const auto table = Tabulate({route.each.lane, route.each.element},
                              {here.lane, here.element, there.lane, element_in_memory});
  const int64_t threads = std::ssize(steps);
  std::vector<int64_t> offsets(threads * OnSide(memory, entry.to, entry.from).bits /
                               route.element_bits);
  for (int64_t first = 0; first < threads; first += entry.lanes) {
    for (size_t i = 0; i < table[0].size(); ++i)
      offsets.at(first + table[0][i] + threads * table[1][i]) =
          steps[first + table[2][i]] + table[3][i];
  }
  return FitLayout(offsets, threads);
}

// The same swizzle, on the offsets of elements in place of bytes.
Swizzle OnElements(Swizzle swizzle, int64_t element_bits) {
  if (swizzle.bits != 0) swizzle.base += BitLength(kByteBits) - BitLength(element_bits);
  return swizzle;
}

// A swizzle that acts on the address counts from the start of its pattern.
PlacedLayout InSharedMemory(Layout layout, const Swizzle& on_bytes, int64_t start_bytes,
                            int64_t element_bits) {
  const int64_t into_pattern_bytes = start_bytes % on_bytes.period();
  return {std::move(layout), OnElements(on_bytes, element_bits),
          into_pattern_bytes * kByteBits / element_bits,
          Int{start_bytes - into_pattern_bytes} * kByteBits};
}

}  // namespace

TensorLayout PlacedLayout::WithSwizzle() const {
  TensorLayout whole = TensorLayout::From(layout);
  whole.swizzle = swizzle;
  whole.offset = offset;
  return whole;
}

const ElementType* LayoutFinder::TypeAt(uint64_t address) const {
  for (const GlobalBuffer& buffer : buffers_) {
    if (buffer.tensor && address - buffer.address < static_cast<uint64_t>(buffer.size_bytes))
      return &buffer.tensor->type;
  }
  return nullptr;
}

CopyLayouts LayoutFinder::Find(const PtxInstruction& instruction, const Instruction& entry,
                               std::span<const WarpRun> runs) {
  const bool is_plain = entry.lanes == 1;
  CopyLayouts layouts{.element_bits = is_plain ? BitsOfMnemonic(instruction.mnemonic)
                                               : entry.route.element_bits};
  const bool moves_whole_elements = entry.from.packed_bits == 0 && !entry.route.reads.Is(0);
  if (entry.reads_descriptor() || !moves_whole_elements || !entry.doubt.empty()) return layouts;
  const int first_lane = std::countr_zero(runs[0].lanes);
  for (const Side side : kSides) {
    if (entry.operand(side).space != Space::kGlobal || !is_plain) continue;
    const ElementType* type = TypeAt(runs[0].addresses(side)[first_lane]);
    if (!type || type->bits < kByteBits || entry.operand(side).bits % type->bits != 0) continue;
    layouts.type = type;
    layouts.element_bits = type->bits;
  }
  for (const Side side : kSides) {
    const Operand& operand = entry.operand(side);
    if (!operand.in_memory()) continue;
    const auto starts = StartsOf(entry, side, runs, layouts.element_bits);
    std::optional<int64_t> line;
    if (operand.space == Space::kShared) line = kLineBits / layouts.element_bits;
    const auto found = starts ? UndoSwizzle(*starts, line) : std::nullopt;
    if (!found) continue;
    std::vector<int64_t> key = found->steps;
    std::vector<Expr> parameters;
    key.push_back(layouts.element_bits);
    for (const ByLane& values : runs[0].parameters) {
      key.push_back(static_cast<int64_t>(values[first_lane]));
      parameters.emplace_back(key.back());
    }
    const auto [known, is_new] = known_.try_emplace({&entry, std::move(key)});
    Pair& pair = known->second;
    if (is_new) {
      const int64_t values = operand.bits / layouts.element_bits;
      if (!operand.runs)
        pair.given = Layout({FitLayout(found->steps).value(), Layout(values, values > 1 ? 1 : 0)});
      pair.held = is_plain ? pair.given : HeldLayout(entry, side, found->steps, parameters);
    }
    const auto placed = [&](const Layout& layout) {
      return PlacedLayout{layout, found->swizzle, found->offset,
                          Int{found->base} * layouts.element_bits};
    };
    layouts.of(side) = pair.given.transform(placed);
    if (!OnSide(side, entry.to, entry.from).in_memory())
      OnSide(side, layouts.to, layouts.from) = pair.held.transform(placed);
  }
  return layouts;
}

CopyLayouts LayoutsOf(const TensorIssue& issue) {
  const TensorMap& map = issue.map;
  const int64_t bits = map.type->bits;
  CopyLayouts layouts{.element_bits = bits};
  const bool is_plain_box =
      map.mode == TmaMode::kTiled && map.interleave == Interleave::kNone &&
      issue.gathered_rows.empty() && bits == map.type->shared_bits && map.swizzle->is_known &&
      std::ranges::all_of(map.element_strides, [](const Expr& step) { return step.Is(1); });
  if (!is_plain_box) return layouts;
  const std::vector<int64_t> box = ConcreteValues(map.box, "a box");
  const int64_t rows = Product(box) / box[0];
  int64_t pitch = ConcreteValue(PlainSharedBit(map, rows, 1, 0), "a box") / bits;
  std::vector<Layout> global = {Layout(box[0], 1)}, shared = global;
  for (size_t i = 1; i < box.size(); pitch *= box[i++]) {
    global.emplace_back(box[i],
                        ConcreteValue(map.strides_bytes[i - 1], "a stride") * kByteBits / bits);
    shared.emplace_back(box[i], pitch);
  }
  layouts.of(GlobalSide(issue.direction)) = PlacedLayout{Layout(global)};
  layouts.of(SharedSide(issue.direction)) =
      InSharedMemory(Layout(shared), map.swizzle->pattern,
                     ConcreteValue(issue.shared_bytes, "an address") % kCtaPitchBytes, bits);
  return layouts;
}

CopyLayouts LayoutFinder::Find(const OperandIssue& issue) {
  const MatrixDescriptor& descriptor = issue.descriptor;
  const int64_t slot_bits = issue.instruction.kind->slot_bits;
  CopyLayouts layouts{.element_bits = slot_bits};
  if (slot_bits < kByteBits || !descriptor.base_offset.Is(0)) return layouts;
  const auto [rows, columns] = issue.instruction.ExtentOf(issue.operand, issue.space);
  const auto [known, is_new] = known_operands_.try_emplace(
      {descriptor.mode,
       issue.major,
       {rows, columns, slot_bits, ConcreteValue(descriptor.leading_bytes, "a descriptor"),
        ConcreteValue(descriptor.stride_bytes, "a descriptor")}});
  std::optional<Layout>& layout = known->second;
  if (is_new) {
    const Expr row = Expr::Index("row", rows), k = Expr::Index("k", columns);
    const Expr offset =
        descriptor.OffsetBytes(issue.major, row, k, slot_bits) / (slot_bits / kByteBits);
    layout = FitLayout(Tabulate({k, row}, {offset})[0], rows);
  }
  if (layout) {
    layouts.from = InSharedMemory(
        *layout, descriptor.mode->swizzle->pattern,
        ConcreteValue(descriptor.start_bytes, "an address") % kCtaPitchBytes, slot_bits);
  }
  return layouts;
}

}  // namespace atomcheck
