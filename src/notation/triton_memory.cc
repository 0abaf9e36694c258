// Triton's layouts of shared memory and of tensor memory.
#include <algorithm>

#include "src/notation/spreader.h"
#include "src/notation/triton_families.h"

namespace atomcheck {
namespace {

using enum LinearAxis;

constexpr int64_t kLargestBoxExtent = 256;

// The extents that a layout of this rank speaks of. Those before them count buffers.
std::vector<int64_t> OfOneBuffer(std::vector<int64_t> shape, size_t rank) {
  if (shape.size() > rank) shape.erase(shape.begin(), shape.end() - static_cast<ptrdiff_t>(rank));
  return shape;
}

Spreader InShared(const TritonFields& fields, size_t rank, const std::vector<int64_t>& shape) {
  return {Space::kShared, rank, OfOneBuffer(shape, rank), ClusterOf(fields)};
}

// Row r has its vectors XORed with r / rows_per_phase % phases. AMD's rotating form XORs the number
// of that group of rows in too.
LinearLayout Swizzled(const TritonFields& fields, const std::vector<int64_t>& shape) {
  const std::vector<int64_t> order = fields.Order();
  const int64_t vector = fields.PowerOfTwo({"vec"}), phases = fields.PowerOfTwo({"maxPhase"}),
                rows_per_phase = fields.PowerOfTwo({"perPhase"});
  Spreader spreader = InShared(fields, order.size(), shape);
  const int64_t columns = spreader.extent(order[0], std::max<int64_t>(vector * phases, 2));
  spreader.Add(kOffset, order[0], columns);
  if (order.size() == 1) return spreader.Finish();
  spreader.Add(kOffset, order[1], spreader.extent(order[1], rows_per_phase * phases));
  for (std::vector<int64_t>& basis : spreader.bases(kOffset)) {
    const int64_t step = basis[order[1]] / rows_per_phase;
    const int64_t turn = fields.family() == "amdrotatingshared" ? step / phases : 0;
    basis[order[0]] ^= (step ^ turn) % phases * vector % columns;
  }
  for (const int64_t dimension : order) spreader.Fill(kOffset, dimension);
  return spreader.Finish();
}

size_t RankOfNvmma(const TritonFields& fields, const std::vector<int64_t>& shape) {
  if (fields.Has({"rank"})) return std::clamp<int64_t>(fields.Number({"rank"}), 1, 8);
  if (fields.Has({"CTAOrder"})) return fields.Order({"CTAOrder"}).size();
  const Bases blocks = ClusterOf(fields);
  if (!blocks.empty()) return std::max<size_t>(blocks[0].size(), 1);
  return shape.size() == 1 ? 1 : 2;
}

// What TMA leaves: boxes one after another, each of rows as wide as the swizzle.
LinearLayout NvmmaShared(const TritonFields& fields, const std::vector<int64_t>& shape) {
  constexpr int64_t kLineBytes = kLineBits / kByteBits;
  const int64_t span_bytes = fields.Number({"swizzlingByteWidth", "swizzle_byte_width"});
  const int64_t bits = fields.PowerOfTwo({"elementBitWidth"});
  if (bits > 64 || !std::ranges::contains(std::array{0, 32, 64, 128}, span_bytes))
    throw InputError("nvmma_shared has swizzles of 0, 32, 64 and 128 bytes, and at most 64 bits");
  const size_t rank = RankOfNvmma(fields, shape);
  const bool is_padded = fields.Flag({"fp4Padded"});
  const size_t inner = fields.Flag({"transposed"}) && span_bytes != 0 ? 0 : rank - 1;
  Spreader spreader = InShared(fields, rank, shape);
  const int64_t chunk = kChunkBits / bits / (is_padded ? 2 : 1);
  const int64_t row_chunks = std::max<int64_t>(span_bytes / kChunkBytes, 1);
  if (span_bytes == 0) {
    spreader.Add(kOffset, inner, std::min(spreader.extent(inner, chunk), kLargestBoxExtent));
  } else {
    if (spreader.extent(inner, INT64_MAX) < chunk * row_chunks)
      throw InputError(Cat("a swizzle of ", span_bytes, " bytes needs rows of at least that many"));
    spreader.Add(kOffset, inner, chunk);
    spreader.Repeat(kOffset, is_padded ? 2 : 1);
    spreader.Add(kOffset, inner, row_chunks);
  }
  const size_t first_row = spreader.bases(kOffset).size();
  for (size_t d = rank; d-- > 0;) {
    const int64_t usual = spreader.bases(kOffset).size() == first_row ? 8 : 1;
    if (d != inner)
      spreader.Add(kOffset, d, std::min(spreader.extent(d, usual), kLargestBoxExtent));
  }
  Bases& offsets = spreader.bases(kOffset);
  for (size_t i = first_row; i < std::min(offsets.size(), first_row + 3); ++i) {
    const int64_t line = (span_bytes << (i - first_row)) / kLineBytes;
    offsets[i][inner] = line % row_chunks * chunk;
  }
  for (size_t d = 0; d < rank; ++d) spreader.Fill(kOffset, d);
  return spreader.Finish();
}

LinearLayout ListedOffsets(const TritonFields& fields, const std::vector<int64_t>& shape) {
  fields.Ignore({"alignment"});
  LinearLayout layout{.space = Space::kShared};
  if (fields.Has({"order"})) {
    const std::vector<int64_t> order = fields.Order();
    Spreader spreader = InShared(fields, order.size(), fields.PowersOfTwo({"shape"}, order.size()));
    for (const int64_t dimension : order) spreader.Fill(kOffset, dimension);
    layout = spreader.Finish();
  } else {
    layout[kOffset] = fields.BasesOf({"offset", "offset_bases"});
    layout[kBlock] = fields.BasesOf({"block", "block_bases"});
    const size_t rank =
        layout[kOffset].empty() ? std::max<size_t>(shape.size(), 1) : layout[kOffset][0].size();
    layout.shape =
        fields.Has({"shape"}) ? fields.PowersOfTwo({"shape"}, rank) : layout.LeastShape(rank);
  }
  if (fields.family() == "paddedshared") layout.padding = fields.Paddings();
  if (!shape.empty() && OfOneBuffer(shape, layout.shape.size()) != layout.shape)
    throw InputError(
        Cat("this layout is of ", Join(layout.shape, "x"), ", not ", Join(shape, "x")));
  return layout;
}

Spreader InTensorMemory(const TritonFields& fields, const std::vector<int64_t>& shape) {
  const auto split = [&](std::string_view name) {
    return fields.Has({name}) ? fields.PowerOfTwo({name}) : 1;
  };
  const std::vector<int64_t> parts = fields.Has({"cta_split_num"})
                                         ? fields.PowersOfTwo({"cta_split_num"}, 2)
                                         : std::vector{split("CTASplitM"), split("CTASplitN")};
  Spreader cluster(Space::kTensorMemory, 2, {}, {});
  for (size_t d = 0; d < 2; ++d) cluster.Add(kRow, d, parts[d]);
  return {Space::kTensorMemory, 2, OfOneBuffer(shape, 2), cluster.bases(kRow)};
}

// A block of 64 rows takes half of each warp's lanes, and the next block takes the others.
LinearLayout TensorMemory(const TritonFields& fields, const std::vector<int64_t>& shape) {
  constexpr int64_t kHalfWarpLanes = 16;
  const std::vector<int64_t> block =
      fields.Has({"block"})
          ? fields.PowersOfTwo({"block"}, 2)
          : std::vector{fields.PowerOfTwo({"blockM"}), fields.PowerOfTwo({"blockN"})};
  if (block[0] != 64 && block[0] != 128) throw InputError("`blockM` is 64 or 128");
  if (fields.Flag({"twoCTAs"}) && block[0] == 64)
    throw InputError("where a pair of CTAs keeps blocks of 64 rows is not known");
  Spreader spreader = InTensorMemory(fields, shape);
  if (spreader.extent(0, block[0]) < block[0])
    throw InputError(Cat("this layout needs at least ", block[0], " rows in each CTA"));
  spreader.Repeat(kColumn, fields.PowerOfTwo({"colStride"}));
  spreader.Add(kRow, 0, block[0]);
  spreader.Add(kColumn, 1, std::min(block[1], spreader.extent(1, block[1])));
  if (block[0] == 64) {
    const bool has_more_rows = spreader.extent(0) > block[0];
    const bool has_more_columns = spreader.extent(1) > block[1];
    has_more_rows || has_more_columns ? spreader.Add(kRow, has_more_rows ? 0 : 1, 2)
                                      : spreader.Repeat(kRow, 2);
    Bases& rows = spreader.bases(kRow);
    std::rotate(rows.begin() + BitLength(kHalfWarpLanes) - 1, rows.end() - 1, rows.end());
  }
  for (size_t d = 0; d < 2; ++d) spreader.Fill(kColumn, d);
  return spreader.Finish();
}

// Each warp's lanes hold a copy, with four scales of a row in a cell.
LinearLayout TensorMemoryScales(const TritonFields& fields, const std::vector<int64_t>& shape) {
  Spreader spreader = InTensorMemory(fields, shape);
  spreader.Add(kRow, 0, kWarpLanes);
  spreader.Repeat(kRow, 4);
  spreader.Add(kColumn, 1, 4);
  spreader.Add(kColumn, 0, 2);
  for (size_t d = 0; d < 2; ++d) spreader.Fill(kColumn, d);
  return spreader.Finish();
}

}  // namespace

std::optional<LinearLayout> ReadInMemory(const TritonFields& fields,
                                         const std::vector<int64_t>& shape) {
  using Family = LinearLayout (*)(const TritonFields&, const std::vector<int64_t>&);
  static const std::map<std::string, Family> kFamilies = {
      {"swizzledshared", Swizzled},
      {"amdrotatingshared", Swizzled},
      {"nvmmashared", NvmmaShared},
      {"sharedlinear", ListedOffsets},
      {"paddedshared", ListedOffsets},
      {"tensormemory", TensorMemory},
      {"tensormemoryencoding", TensorMemory},
      {"tensormemoryscales", TensorMemoryScales},
      {"tensormemoryscalesencoding", TensorMemoryScales}};
  if (!kFamilies.contains(fields.family())) return std::nullopt;
  LinearLayout layout = kFamilies.at(fields.family())(fields, shape);
  if (shape.size() > layout.shape.size())
    layout.buffers.assign(shape.begin(), shape.end() - std::ssize(layout.shape));
  return layout;
}

}  // namespace atomcheck
