// Random descriptors and transfers. Each draw is sequenced, so that every compiler draws the same
// case.
#include <algorithm>

#include "src/base/random.h"
#include "src/base/text.h"
#include "src/catalogue/tma_tables.h"
#include "src/generate/random_cases.h"
#include "src/layout/layout.h"

namespace atomcheck {
namespace {

constexpr int64_t kTransferEvery = 8;
constexpr int64_t kFaultEvery = 4096;
constexpr int64_t kLargestRoomBytes = 16384;
constexpr int kHopperTypes = 13;

using Numbers = std::vector<int64_t>;

std::string Line(std::string_view key, const Numbers& values) {
  return Cat(key, " = [", Join(values, ", "), "]\n");
}
std::string Line(std::string_view key, int64_t value) { return Cat(key, " = ", value, '\n'); }
std::string Line(std::string_view key, const std::string& word) {
  return Cat(key, " = \"", word, "\"\n");
}

struct MapDraw {
  TmaMode mode = TmaMode::kTiled;
  const TmaType* type = nullptr;
  const TmaSwizzle* swizzle = nullptr;
  Interleave interleave = Interleave::kNone;
  Fill fill = Fill::kZero;
  int64_t address = 0;
  Numbers dims, strides, box, steps, lower, upper;

  int64_t bytes() const { return std::max<int64_t>(type->bits / kByteBits, 1); }
  int64_t chunk() const { return 16 / bytes(); }
  size_t first_pixel_dimension() const { return interleave == Interleave::kNone ? 1 : 0; }
  int64_t pixels(size_t corner) const { return dims[corner + first_pixel_dimension()]; }

  std::string Text() const {
    std::string text = "[tensor_map.m]\n" + Line("dtype", type->name) + Line("address", address) +
                       Line("dims", dims) + Line("strides", strides) +
                       Line("element_strides", steps) + Line("interleave", ToString(interleave)) +
                       Line("swizzle", swizzle->name) + Line("oob_fill", ToString(fill));
    if (mode == TmaMode::kTiled) return text + Line("box", box);
    return text + Line("mode", ToString(mode)) + Line("channels_per_pixel", box[0]) +
           Line("pixels_per_column", box[1]) + Line("lower_corner", lower) +
           Line("upper_corner", upper);
  }
};

// A small map that the driver accepts, whose rows do not overlap.
MapDraw DrawLegalMap(Random& random, TmaMode mode, bool interleaved) {
  MapDraw map{.mode = mode};
  map.type = &AllTmaTypes()[random.Between(0, kHopperTypes - 1)];
  map.swizzle = &AllTmaSwizzles()[random.Between(0, 3)];
  if (interleaved)
    map.interleave = random.Pick<Interleave>({Interleave::k16Bytes, Interleave::k32Bytes});
  if (map.type->is_float() && random.OneIn(3)) map.fill = Fill::kNan;
  const int64_t align = map.interleave == Interleave::k32Bytes ? 32 : 16;
  map.address = align * random.Between(0, 8);
  const int64_t rank = random.Between(interleaved || mode == TmaMode::kIm2col ? 3 : 1, 5);
  const int64_t largest = rank <= 2 ? 40 : rank == 3 ? 12 : 6;
  int64_t span_bytes = 0;
  for (int64_t i = 0; i < rank; ++i) {
    if (i > 0)
      map.strides.push_back(RoundUp(span_bytes, align) + align * random.Pick({0, 0, 1, 3}));
    map.dims.push_back(random.Between(1, i == 0 && !interleaved ? 10 * map.chunk() : largest));
    span_bytes = map.dims[i] * (i > 0         ? map.strides.back()
                                : interleaved ? BytesOf(map.interleave)
                                              : map.bytes());
    map.steps.push_back(random.OneIn(4) ? random.Between(1, 8) : 1);
    map.box.push_back(random.Between(1, largest));
  }
  map.box[0] = map.chunk() * random.Between(1, interleaved ? 2
                                               : map.swizzle->span_bytes == 0
                                                   ? 16
                                                   : map.swizzle->span_bytes / 16);
  if (mode == TmaMode::kIm2col) {
    map.box = {map.box[0], random.Between(1, 48)};
    for (int64_t i = 0; i + 2 < rank; ++i) {
      map.lower.push_back(random.Between(-3, std::min<int64_t>(2, map.pixels(i) - 1)));
      map.upper.push_back(
          random.Between(std::max<int64_t>(-3, map.lower.back() + 1 - map.pixels(i)), 2));
    }
    return map;
  }
  const auto room_bytes = [&] {
    return Product({map.box.begin() + 1, map.box.end()}) * (interleaved ? 32 * map.box[0] : 256);
  };
  while (room_bytes() > kLargestRoomBytes) {
    int64_t& extent = map.box[random.Between(1, rank - 1)];
    extent = CeilDiv<int64_t>(extent, 2);
  }
  return map;
}

void PushToLimit(Random& random, MapDraw& map) {
  const auto some = [&](Numbers& values, std::initializer_list<int64_t> limits) {
    if (values.empty()) return;
    const int64_t limit = random.Pick(limits);
    const int64_t value = limit + random.Between(-1, 1);
    values[random.Between(0, std::ssize(values) - 1)] = value;
  };
  constexpr int64_t kOne = 1;
  switch (random.Between(0, 13)) {
    case 0:
      map.address += random.Pick({1, 4, 8, 16, kOne << 56, kOne << 57});
      return;
    case 1:
      return some(map.dims, {1, kOne << 31, kOne << 32});
    case 2:
      if (!map.strides.empty())
        map.strides.back() =
            random.Pick({0, 8, 16, 24, 48, (kOne << 40) - 32, (kOne << 40) - 16, kOne << 40});
      return;
    case 3:
      return some(map.box, {1, 128, 256, 1024});
    case 4:
      map.box[0] = map.chunk() * random.Between(1, 18);
      return;
    case 5:
      return some(map.steps, {1, 8});
    case 6:
      map.swizzle = &random.Among(AllTmaSwizzles());
      return;
    case 7:
      map.fill = Fill::kNan;
      return;
    case 8:
      map.interleave = random.Pick<Interleave>({Interleave::k16Bytes, Interleave::k32Bytes});
      return;
    case 9:
      for (size_t i = 1; i < map.box.size(); ++i)
        map.box[i] = random.Between(1, map.box.size() > 3            ? 24
                                       : map.mode == TmaMode::kTiled ? 256
                                                                     : 1024);
      return;
    case 10:
      return some(random.OneIn(2) ? map.lower : map.upper,
                  {-32768, -128, -16, -4, 4, 15, 127, 32767});
    case 11:
      map.type = &random.Among(AllTmaTypes());
      return;
    case 12:
      map.box[0] = random.Between(1, 256);
      return;
    default:
      map.dims.push_back(2);
      map.strides.push_back(1024);
      map.steps.push_back(1);
      if (map.mode == TmaMode::kTiled) map.box.push_back(1);
      if (map.mode == TmaMode::kIm2col) map.lower.push_back(0), map.upper.push_back(0);
  }
}

RandomCase DrawDescriptor(Random& random) {
  const TmaMode mode = random.OneIn(4) ? TmaMode::kIm2col : TmaMode::kTiled;
  MapDraw map = DrawLegalMap(random, mode, random.OneIn(6));
  for (int64_t i = random.Between(0, 3); i > 0; --i) PushToLimit(random, map);
  return {Cat(mode, " descriptor"), "arch = \"sm_90\"\n" + map.Text()};
}

// Gives a load some receivers. Returns the document's `cluster` line.
std::string DrawCluster(Random& random, std::string& step) {
  const int64_t ctas = random.Pick({2, 2, 4});
  step += Line("cta", random.Between(0, ctas - 1));
  step += Line("multicast", random.Between(1, (1 << ctas) - 1));
  return Line("cluster", ctas);
}

Numbers DrawCoords(Random& random, const MapDraw& map, bool is_load) {
  Numbers coords;
  for (size_t i = 0; i < map.dims.size(); ++i) {
    const size_t corner = i - map.first_pixel_dimension();
    if (corner < map.lower.size()) {
      coords.push_back(random.Between(map.lower[corner], map.dims[i] - 1 + map.upper[corner]));
      continue;
    }
    const int64_t unit = i == 0 && map.interleave == Interleave::kNone ? map.chunk() : 1;
    coords.push_back(
        random.OneIn(2) ? 0 : unit * random.Between(is_load ? -2 : 0, CeilDiv(map.dims[i], unit)));
  }
  return coords;
}

RandomCase DrawTensorTransfer(Random& random, bool faulty) {
  const bool is_load = random.OneIn(2);
  const TmaMode mode = random.OneIn(3) ? TmaMode::kIm2col : TmaMode::kTiled;
  const bool interleaved = random.OneIn(5);
  MapDraw map = DrawLegalMap(random, mode, interleaved);
  const int64_t mistake = faulty ? random.Between(1, 6) : 0;
  for (size_t i = 0; i < map.lower.size() && !is_load && mistake != 4; ++i) {
    map.lower[i] = std::max<int64_t>(map.lower[i], 0);
    map.upper[i] = std::clamp<int64_t>(map.upper[i], map.lower[i] + 1 - map.pixels(i), 0);
  }
  Numbers coords = DrawCoords(random, map, is_load);
  int64_t smem = 128 * random.Between(0, 12);
  if (mistake == 1) smem += random.Pick({16, 32, 64});
  if (mistake == 2) coords[0] += random.Between(1, map.chunk() - 1);
  if (mistake == 3) coords[random.Between(0, std::ssize(coords) - 1)] = -map.chunk();
  if (mistake == 5 && !map.lower.empty())
    coords[map.first_pixel_dimension()] =
        random.OneIn(2) ? map.lower[0] - 1 : map.pixels(0) + map.upper[0];
  RandomCase drawn{Cat(interleaved ? "interleaved " : "", mode, is_load ? " load" : " store")};
  std::string step =
      Line(is_load ? "tma_load" : "tma_store", "m") + Line("coords", coords) + Line("smem", smem);
  if (is_load && mode == TmaMode::kIm2col) {
    Numbers offsets(map.lower.size());
    for (int64_t& offset : offsets) offset = random.Between(0, 3);
    step += Line("im2col_offsets", offsets);
  }
  if (is_load && random.OneIn(4)) {
    drawn.text = DrawCluster(random, step);
    drawn.mode += ", multicast";
  } else if (!is_load &&
             (mistake == 6 || (random.OneIn(2) && !map.type->tensor_reductions.empty()))) {
    step += Line("reduce", ToString(mistake == 6 ? static_cast<Reduction>(random.Between(0, 7))
                                                 : random.Among(map.type->tensor_reductions)));
    drawn.mode += ", reducing";
  }
  drawn.text += map.Text() + "[[step]]\n" + step;
  return drawn;
}

RandomCase DrawBulkTransfer(Random& random, bool faulty) {
  const int64_t direction = random.Between(0, 2);
  const bool from_global = direction == 0;
  const bool to_global = direction == 1;
  RandomCase drawn{from_global ? "bulk load" : to_global ? "bulk store" : "bulk copy between CTAs"};
  std::string step =
      Line("from", from_global ? "global" : "shared") + Line("to", to_global ? "global" : "shared");
  step += Line("bulk_copy", 16 * random.Between(1, 256));
  const int64_t mistake = faulty ? random.Between(1, 2) : 0;
  step += Line("from_offset", 16 * random.Between(0, 64) + (mistake == 1 ? 8 : 0));
  step += Line("to_offset", 16 * random.Between(0, 64) + (mistake == 2 ? 4 : 0));
  if (from_global && random.OneIn(2)) {
    drawn.text = DrawCluster(random, step);
    drawn.mode += ", multicast";
  } else if (!from_global && !to_global) {
    const int64_t cta = random.Between(0, 3);
    step += Line("cta", cta) + Line("to_cta", (cta + random.Between(1, 3)) % 4);
    drawn.text = Line("cluster", 4);
  }
  const TmaType& type = AllTmaTypes()[random.Between(0, kHopperTypes - 1)];
  const std::vector<Reduction>& reductions =
      to_global ? type.bulk_reductions : type.cluster_reductions;
  if (!from_global && !reductions.empty() && !random.OneIn(4)) {
    step += Line("dtype", type.name) + Line("reduce", ToString(random.Among(reductions)));
    drawn.mode += ", reducing";
  }
  drawn.text += "[[step]]\n" + step;
  return drawn;
}

}  // namespace

RandomCase DrawCase(RandomKind kind, uint64_t seed, int64_t number) {
  if (kind == RandomKind::kPrograms) return {"tiled copy", DrawProgram(seed, number, false)};
  Random random(seed, number);
  if (kind == RandomKind::kMixed) {
    kind = random.OneIn(kFaultEvery)      ? RandomKind::kFaults
           : random.OneIn(kTransferEvery) ? RandomKind::kTransfers
                                          : RandomKind::kDescriptors;
  }
  if (kind == RandomKind::kDescriptors) return DrawDescriptor(random);
  const bool faulty = kind == RandomKind::kFaults;
  RandomCase drawn =
      random.OneIn(6) ? DrawBulkTransfer(random, faulty) : DrawTensorTransfer(random, faulty);
  if (faulty) drawn.mode = "transfer with a mistake";
  return drawn;
}

}  // namespace atomcheck
