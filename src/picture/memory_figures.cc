// Banks, and TMA boxes.
#include <algorithm>

#include "sim/traffic.h"
#include "src/expr/sweep.h"
#include "src/picture/figures.h"
#include "src/semantics/tma_moves.h"

namespace atomcheck {
namespace {

// A tensor is drawn in at most this many blocks each way.
constexpr int64_t kMostBlocks = 24;

// Along one dimension: the tensor in blocks, and whatever the box adds at either end.
struct Axis {
  Axis(int64_t extent, int64_t least, int64_t most) : extent(extent) {
    while (step * 4 <= most - least + 1) step *= 2;
    const int64_t first = FloorDiv(least, step);
    const int64_t last = FloorDiv(most, step);
    step = last - first >= kMostBlocks ? step * CeilDiv(last - first + 1, kMostBlocks) : step;
    const int64_t start = std::max(std::min<int64_t>(FloorDiv(least, step), 0),
                                   FloorDiv(most, step) - kMostBlocks + 1);
    const int64_t end = std::min(std::max(FloorDiv(most, step) + 1, CeilDiv(extent, step)),
                                 start + kMostBlocks + 1);
    for (int64_t block = std::min(start, FloorDiv(least, step)); block < end; ++block)
      starts.push_back(block * step);
  }

  size_t BlockOf(int64_t coordinate) const { return (coordinate - starts[0]) / step; }

  int64_t extent;
  int64_t step = 1;
  std::vector<int64_t> starts;
};

Grid DrawOverTensor(const TensorMap& map, const std::vector<int64_t>& inner,
                    const std::vector<int64_t>& outer, const std::vector<int64_t>& inside) {
  enum Place : uint8_t { kInBox = 0, kOutside = 1, kInTensor = 2 };
  const auto axis = [&](int dimension, const std::vector<int64_t>& coordinates) {
    return Axis(dimension < map.rank() ? ConcreteValue(map.dims[dimension], "a dimension") : 1,
                std::ranges::min(coordinates), std::ranges::max(coordinates));
  };
  const Axis across = axis(0, inner);
  const Axis down = axis(1, outer);
  Grid grid{.title = Cat("tensor ", Join(map.dims, " x "), ", in blocks of ", across.step, " x ",
                         down.step),
            .row_name = "dimension 1",
            .column_name = "dimension 0",
            .owner_names = {"box", "out", ""}};
  grid.Lay(down.starts, across.starts);
  for (size_t i = 0; i < grid.cells.size(); ++i) {
    const int64_t row = grid.rows[i / grid.columns.size()];
    const int64_t column = grid.columns[i % grid.columns.size()];
    if (row >= 0 && row < down.extent && column >= 0 && column < across.extent)
      grid.cells[i].owner = kInTensor;
  }
  for (size_t i = 0; i < inner.size(); ++i) {
    Cell& cell = grid.At(down.BlockOf(outer[i]), across.BlockOf(inner[i]));
    if (cell.owner != kOutside) cell.owner = inside[i] != 0 ? kInBox : kOutside;
  }
  return grid;
}

}  // namespace

std::optional<Figure> DrawBanks(const Program& program, const Step& step,
                                const Elements& elements) {
  const auto* issue = std::get_if<LaneIssue>(&step.issue);
  const std::optional<BankUse> use =
      issue ? MeasureTraffic(*issue, *program.architecture, {}).banks : std::nullopt;
  if (!use || use->wavefronts == 0) return std::nullopt;
  const std::vector<BankRequest> requests = MapBanks(*issue, *use, *program.architecture, {});
  std::vector<int64_t> phase_of_row;
  for (const BankRequest& request : requests) {
    while (std::ranges::count(phase_of_row, request.phase) <= request.wavefront)
      phase_of_row.push_back(request.phase);
  }
  Grid grid{.title = Cat("warp ", use->warp, ", call ", use->call),
            .row_name = "phase",
            .column_name = "bank",
            .owner = {"", "lane"}};
  grid.Lay(phase_of_row, Numbers(issue->phases->banks));
  for (const BankRequest& request : requests) {
    const int64_t first_row = std::ranges::find(phase_of_row, request.phase) - phase_of_row.begin();
    grid.At(first_row + request.wavefront, request.bank) = {
        static_cast<int32_t>(request.lane), elements.Find(Space::kShared, request.word * kWordBits),
        kNone, request.word * kWordBits / kByteBits, request.wavefront > 0};
  }
  return Figure{
      Cat("banks: ", Count(use->wavefronts, "wavefront"), " (ideal ", use->ideal_wavefronts, ')'),
      "Each row is a wavefront of the worst access, and shows the lane that each bank serves. "
      "Marked words had to wait.",
      {std::move(grid)}};
}

std::optional<Figure> DrawBox(const TensorIssue& issue, const Witness& witness,
                              const Elements& elements) {
  const std::optional<BoxWalk> walk = WalkBox(issue);
  if (!walk || CountPoints(walk->move.index) > kMostCells) return std::nullopt;
  const TensorMap& map = issue.map;
  const Move& move = walk->move;
  const int64_t unit_bits = map.interleave == Interleave::kNone ? map.type->bits : walk->row_bits;
  enum Column : uint8_t { kInner, kOuter, kInside, kSharedBit, kRow, kChunk };
  const auto table =
      Tabulate(move.index, {walk->coords[0] / unit_bits, map.rank() > 1 ? walk->coords[1] : 0,
                            move.guard && move.reads, move.bit(SharedSide(issue.direction)),
                            walk->row, walk->bit_in_row / kChunkBits});

  const int64_t first_line = FloorDiv(std::ranges::min(table[kSharedBit]), kLineBits);
  Grid image{.title = Cat("shared memory, swizzle ", map.swizzle->name),
             .row_name = "128-byte line",
             .column_name = "16-byte chunk",
             .owner = {"k", "chunk of its row"},
             .value = {"r", "row of the box"}};
  image.Lay(Numbers(FloorDiv(std::ranges::max(table[kSharedBit]), kLineBits) - first_line + 1,
                    first_line),
            Numbers(kLineBits / kChunkBits));
  for (size_t i = table[kRow].size(); i-- > 0;) {
    const int64_t bit = table[kSharedBit][i];
    const int64_t chunk_byte = FloorDiv(bit, kChunkBits) * kChunkBits / kByteBits;
    const bool is_marked = witness("address") && FloorDiv(*witness("address") * kByteBits,
                                                          kChunkBits) == FloorDiv(bit, kChunkBits);
    image.At(FloorDiv(bit, kLineBits) - first_line, FloorMod(bit, kLineBits) / kChunkBits) = {
        static_cast<int32_t>(table[kChunk][i]), elements.Find(Space::kShared, bit), table[kRow][i],
        chunk_byte, is_marked};
  }
  return Figure{
      Cat("box ", Join(map.box, " x "), " of ", map.name, " at (", Join(issue.coords, ", "), ')'),
      "Left: the box over the tensor's first two dimensions; `out` is beyond its edge. Right: "
      "where chunk k of row r lies.",
      {DrawOverTensor(map, table[kInner], table[kOuter], table[kInside]), std::move(image)}};
}

}  // namespace atomcheck
