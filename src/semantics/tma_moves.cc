#include "src/semantics/tma_moves.h"

#include <algorithm>

#include "src/expr/evaluate.h"
#include "src/ir/tensor.h"

namespace atomcheck {
namespace {

constexpr uint16_t kNanFill = 0x7FF7;
constexpr int64_t kPackedGroup = 16;
constexpr int64_t kLargestBoxElements = int64_t{1} << 26;

Expr Visits(const TensorMap& map, int dimension) {
  const Expr stride = Max(map.element_strides[dimension], 1);
  return (Min(map.box[dimension], kLargestBoxElements) + stride - 1) / stride;
}

// How many coordinates each dimension after the first contributes to a tiled box.
Expr RowsAlong(const TensorMap& map, int dimension) {
  const bool collapses = map.interleave != Interleave::kNone && dimension == map.rank() - 2;
  return collapses ? 1 : Visits(map, dimension);
}

// With interleave, dimension 0 counts units of 16 or 32 bytes, and each unit is a row.
Expr RowCount(const TensorMap& map) {
  if (map.mode == TmaMode::kIm2col) return map.box[1];
  Expr rows = map.interleave == Interleave::kNone ? 1 : Visits(map, 0);
  for (int i = 1; i < map.rank(); ++i) rows = Min(rows * RowsAlong(map, i), kLargestBoxElements);
  return rows;
}

Expr RowElements(const TensorMap& map) {
  return map.interleave == Interleave::kNone ? map.box[0]
                                             : BytesOf(map.interleave) * kByteBits / map.type->bits;
}

Expr RowPitchBits(const TensorMap& map) {
  const Expr bits = RowElements(map) * map.type->shared_bits;
  return map.interleave == Interleave::kNone ? Max(bits, map.swizzle->span_bytes * kByteBits)
                                             : bits;
}

// Pixels run along W, H and D between the corners, wrapping round and carrying, and then along N.
std::vector<Expr> PixelCoords(const TensorIssue& issue, const Expr& pixel) {
  const TensorMap& map = issue.map;
  std::vector<Expr> coords = issue.coords;
  Expr steps = pixel;
  for (size_t corner = 0; corner < map.lower_corner.size(); ++corner) {
    const size_t i = DimensionOfCorner(map, corner);
    const Expr& stride = map.element_strides[i];
    const Expr& lower = map.lower_corner[corner];
    const Expr end = map.dims[i] + map.upper_corner[corner];
    const auto count_from = [&](const Expr& start) {
      return Max((end - start + stride - 1) / stride, 1);
    };
    const Expr beyond = steps - count_from(issue.coords[i]);
    const Expr offset = issue.im2col_offsets.empty() ? 0 : issue.im2col_offsets[corner];
    coords[i] = offset + Select(beyond < 0, issue.coords[i] + steps * stride,
                                lower + beyond % count_from(lower) * stride);
    steps = Select(beyond < 0, 0, beyond / count_from(lower) + 1);
  }
  coords.back() = coords.back() + steps * map.element_strides.back();
  return coords;
}

// The coordinates at which a row starts.
std::vector<Expr> RowCoords(const TensorIssue& issue, const Expr& row) {
  const TensorMap& map = issue.map;
  if (map.mode == TmaMode::kIm2col) return PixelCoords(issue, row);
  std::vector<Expr> coords = issue.coords;
  for (size_t i = 0; i < issue.gathered_rows.size(); ++i) {
    coords[1] = Select(Equal(row, i), issue.gathered_rows[i], coords[1]);
  }
  if (!issue.gathered_rows.empty()) return coords;
  std::vector<Expr> counts = {map.interleave == Interleave::kNone ? 1 : Visits(map, 0)};
  for (int i = 1; i < map.rank(); ++i) counts.push_back(RowsAlong(map, i));
  const std::vector<int64_t> extents = ConcreteValues(counts, "a box");
  const std::vector<Expr> steps = Unflatten(row, extents);
  for (int i = 0; i < map.rank(); ++i) {
    if (extents[i] > 1) coords[i] = coords[i] + steps[i] * map.element_strides[i];
  }
  return coords;
}

// Whole chunks where nothing can tell the elements of one apart.
int64_t RunBits(const TensorIssue& issue, int64_t row_bits) {
  const TensorMap& map = issue.map;
  const int64_t bits = map.type->bits;
  const bool by_element = issue.delivery.reduction ||
                          (issue.is_load() && map.type->rounds_to_tf32) ||
                          bits != map.type->shared_bits || row_bits % kChunkBits != 0;
  const bool clips_inside_chunk = issue.is_load() && map.interleave == Interleave::kNone &&
                                  !IsMultiple(map.dims[0] * bits, kChunkBits).Is(1);
  return by_element || clips_inside_chunk ? bits : kChunkBits;
}

Expr SharedBitInRow(const TensorIssue& issue, const Expr& bit_in_row) {
  const TmaType& type = *issue.map.type;
  if (type.bits == type.shared_bits) return bit_in_row;
  const Expr element = bit_in_row / type.bits;
  // A padded load packs each 16 elements and then pads; a store takes one element from each byte.
  if (!issue.is_load()) return element * kByteBits;
  return element / kPackedGroup * kChunkBits + element % kPackedGroup * type.bits;
}

}  // namespace

Expr WindowEnd(const TensorMap& map, size_t corner) {
  constexpr int64_t kHalfRange = int64_t{1} << 31;
  const Expr end = map.dims[DimensionOfCorner(map, corner)] + map.upper_corner[corner];
  return end.bounds().high < kHalfRange ? end : (end + kHalfRange) % (2 * kHalfRange) - kHalfRange;
}

Expr SharedRoomBytes(const TensorMap& map) { return RowCount(map) * RowPitchBits(map) / kByteBits; }

Expr PlainSharedBit(const TensorMap& map, int64_t rows, const Expr& row, const Expr& bit_in_row) {
  const int64_t span_bits = map.swizzle->span_bytes * kByteBits;
  const Expr pitch_bits = RowPitchBits(map);
  if (map.interleave != Interleave::kNone || span_bits == 0 || pitch_bits.Is(span_bits)) {
    return row * pitch_bits + bit_in_row;
  }
  return (bit_in_row / span_bits * rows + row) * span_bits + bit_in_row % span_bits;
}

std::optional<BoxWalk> WalkBox(const TensorIssue& issue) {
  const TensorMap& map = issue.map;
  const bool interleaved = map.interleave != Interleave::kNone;
  const int least_rank = interleaved || map.mode == TmaMode::kIm2col ? 3 : 1;
  if (map.rank() < least_rank || map.rank() > kMostTmaRank) return std::nullopt;
  for (const int64_t value :
       ConcreteValues(Concat(map.box, map.element_strides), "a box that is transferred")) {
    if (value < 1 || value > kLargestBoxElements) return std::nullopt;
  }
  const int64_t bits = map.type->bits;
  BoxWalk walk{.rows = issue.gathered_rows.empty() ? ConcreteValue(RowCount(map), "a box")
                                                   : std::ssize(issue.gathered_rows),
               .row_bits = ConcreteValue(RowElements(map), "a box") * bits};
  if (walk.rows * (walk.row_bits / bits) >= kLargestBoxElements || walk.row_bits == 0)
    return std::nullopt;
  const int64_t run_bits = RunBits(issue, walk.row_bits);
  const Expr run = Expr::Index("run", walk.row_bits / run_bits);
  walk.row = Expr::Index("row", walk.rows);
  walk.bit_in_row = run * run_bits;
  walk.tx_bytes = walk.rows * walk.row_bits / kByteBits;

  const int64_t unit_bits = interleaved ? walk.row_bits : bits;
  walk.coords = RowCoords(issue, walk.row);
  walk.coords[0] = walk.coords[0] * unit_bits + walk.bit_in_row;
  std::vector<Expr> tested = walk.coords;
  if (!issue.is_load() && bits == map.type->shared_bits)
    tested[0] = tested[0] / kChunkBits * kChunkBits;
  std::vector<Expr> extents = map.dims;
  extents[0] = extents[0] * unit_bits;
  const Expr inside = AllBelow(tested, extents);
  Expr global_bit = map.address_bytes * kByteBits + walk.coords[0];
  for (int i = 1; i < map.rank(); ++i) {
    global_bit = global_bit + walk.coords[i] * map.strides_bytes[i - 1] * kByteBits;
  }
  const Expr plain =
      issue.shared_bytes * kByteBits +
      PlainSharedBit(map, walk.rows, walk.row, SharedBitInRow(issue, walk.bit_in_row));
  const Expr shared_bit = map.swizzle->pattern(plain / kByteBits) * kByteBits + plain % kByteBits;

  walk.move = {.index = {walk.row, run},
               .guard = issue.is_load() ? true : inside,
               .reads = issue.is_load() ? inside : true,
               .defined = map.swizzle->is_known,
               .from = issue.is_load() ? Space::kGlobal : Space::kShared,
               .to = issue.is_load() ? Space::kShared : Space::kGlobal,
               .from_bit = issue.is_load() ? global_bit : shared_bit,
               .to_bit = issue.is_load() ? shared_bit : global_bit,
               .run_bits = run_bits,
               .fill = map.fill == Fill::kNan ? kNanFill : uint16_t{0},
               .rounds_to_tf32 = issue.is_load() && map.type->rounds_to_tf32,
               .reduction = issue.delivery.reduction,
               .format = map.type->format};
  return walk;
}

}  // namespace atomcheck
