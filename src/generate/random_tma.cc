// Random descriptors and transfers. Each draw is sequenced, so that every compiler draws the same
// case.
#include <algorithm>

#include "src/base/random.h"
#include "src/base/text.h"
#include "src/catalogue/tables.h"
#include "src/catalogue/tma_tables.h"
#include "src/document/writer.h"
#include "src/generate/random_cases.h"
#include "src/layout/layout.h"

namespace atomcheck {
namespace {

constexpr int64_t kTransferEvery = 8;
constexpr int64_t kFaultEvery = 4096;
constexpr int64_t kLargestRoomBytes = 16384;
constexpr int kHopperTypes = 13;

using Numbers = std::vector<int64_t>;

constexpr const char* kMapName = "m";

std::vector<Expr> AsExprs(const Numbers& numbers) { return {numbers.begin(), numbers.end()}; }

// The draws pick these by number.
enum class TensorMistake : uint8_t {
  kNone,
  kSharedAddress,
  kInnerCoordinate,
  kNegativeCoordinate,
  kStoreCorners,
  kOutsideCorners,
  kAnyReduction,
};
enum class BulkMistake : uint8_t { kNone, kSourceAddress, kDestinationAddress };

template <typename Mistake>
Mistake DrawMistake(Random& random, RandomKind kind, Mistake last) {
  if (kind != RandomKind::kFaults) return Mistake::kNone;
  return static_cast<Mistake>(random.Between(1, static_cast<int64_t>(last)));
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

  MapDecl Decl() const {
    return {.map = {.name = kMapName,
                    .mode = mode,
                    .type = type,
                    .address_bytes = address,
                    .dims = AsExprs(dims),
                    .strides_bytes = AsExprs(strides),
                    .box = AsExprs(box),
                    .element_strides = AsExprs(steps),
                    .interleave = interleave,
                    .swizzle = swizzle,
                    .fill = fill,
                    .lower_corner = AsExprs(lower),
                    .upper_corner = AsExprs(upper)}};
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
  DocumentWriter out;
  out.SetArchitecture(FindArchitecture("sm_90"));
  out.Add(map.Decl());
  return {Cat(mode, " descriptor"), out.Text()};
}

Delivery DrawMulticast(Random& random, DocumentWriter& out) {
  const int64_t ctas = random.Pick({2, 2, 4});
  out.SetCluster(ctas);
  const int64_t issuer = random.Between(0, ctas - 1);
  return {.cta = issuer, .multicast = random.Between(1, (1 << ctas) - 1)};
}

Numbers DrawCoords(Random& random, const MapDraw& map, Direction direction) {
  const int64_t least_units = direction == Direction::kLoad ? -2 : 0;
  Numbers coords;
  for (size_t i = 0; i < map.dims.size(); ++i) {
    const size_t corner = i - map.first_pixel_dimension();
    if (corner < map.lower.size()) {
      coords.push_back(random.Between(map.lower[corner], map.dims[i] - 1 + map.upper[corner]));
      continue;
    }
    const int64_t unit = i == 0 && map.interleave == Interleave::kNone ? map.chunk() : 1;
    coords.push_back(
        random.OneIn(2) ? 0 : unit * random.Between(least_units, CeilDiv(map.dims[i], unit)));
  }
  return coords;
}

// As a store needs them.
void MoveCornersInside(MapDraw& map) {
  for (size_t i = 0; i < map.lower.size(); ++i) {
    map.lower[i] = std::max<int64_t>(map.lower[i], 0);
    map.upper[i] = std::clamp<int64_t>(map.upper[i], map.lower[i] + 1 - map.pixels(i), 0);
  }
}

TmaStep DrawPlaces(Random& random, const MapDraw& map, Direction direction, TensorMistake mistake) {
  Numbers coords = DrawCoords(random, map, direction);
  int64_t shared_bytes = kTmaSharedAlignBytes * random.Between(0, 12);
  if (mistake == TensorMistake::kSharedAddress) shared_bytes += random.Pick({16, 32, 64});
  if (mistake == TensorMistake::kInnerCoordinate) coords[0] += random.Between(1, map.chunk() - 1);
  if (mistake == TensorMistake::kNegativeCoordinate)
    coords[random.Between(0, std::ssize(coords) - 1)] = -map.chunk();
  if (mistake == TensorMistake::kOutsideCorners && !map.lower.empty()) {
    coords[map.first_pixel_dimension()] =
        random.OneIn(2) ? map.lower[0] - 1 : map.pixels(0) + map.upper[0];
  }
  return {.map = kMapName,
          .direction = direction,
          .coords = AsExprs(coords),
          .shared_bytes = shared_bytes};
}

std::optional<Reduction> DrawReduction(Random& random, const TmaType& type, TensorMistake mistake) {
  if (mistake == TensorMistake::kAnyReduction) return static_cast<Reduction>(random.Between(0, 7));
  if (!random.OneIn(2) || type.tensor_reductions.empty()) return std::nullopt;
  return random.Among(type.tensor_reductions);
}

std::string ModeOf(const std::string& transfer, const Delivery& delivery) {
  return Cat(transfer, delivery.multicast ? ", multicast" : "",
             delivery.reduction ? ", reducing" : "");
}

RandomCase DrawTensorTransfer(Random& random, RandomKind kind) {
  const Direction direction = random.OneIn(2) ? Direction::kLoad : Direction::kStore;
  const TmaMode mode = random.OneIn(3) ? TmaMode::kIm2col : TmaMode::kTiled;
  const bool interleaved = random.OneIn(5);
  MapDraw map = DrawLegalMap(random, mode, interleaved);
  const TensorMistake mistake = DrawMistake(random, kind, TensorMistake::kAnyReduction);
  if (direction == Direction::kStore && mistake != TensorMistake::kStoreCorners)
    MoveCornersInside(map);
  TmaStep tma = DrawPlaces(random, map, direction, mistake);
  DocumentWriter out;
  if (direction == Direction::kLoad) {
    for (size_t i = 0; i < map.lower.size(); ++i)
      tma.im2col_offsets.emplace_back(random.Between(0, 3));
    if (random.OneIn(4)) tma.delivery = DrawMulticast(random, out);
  } else {
    tma.delivery.reduction = DrawReduction(random, *map.type, mistake);
  }
  out.Add(map.Decl());
  out.Add(StepDecl{.action = tma});
  return {ModeOf(Cat(interleaved ? "interleaved " : "", mode, ' ', direction), tma.delivery),
          out.Text()};
}

struct BulkRoute {
  Space from, to;
  const char* name;
};
constexpr std::array<BulkRoute, 3> kBulkRoutes = {
    {{Space::kGlobal, Space::kShared, "bulk load"},
     {Space::kShared, Space::kGlobal, "bulk store"},
     {Space::kShared, Space::kShared, "bulk copy between CTAs"}}};

RandomCase DrawBulkTransfer(Random& random, RandomKind kind) {
  const BulkRoute& route = random.Among(kBulkRoutes);
  BulkIssue issue{.from = route.from, .to = route.to, .size_bytes = 16 * random.Between(1, 256)};
  const BulkMistake mistake = DrawMistake(random, kind, BulkMistake::kDestinationAddress);
  issue.from_bytes = 16 * random.Between(0, 64) + (mistake == BulkMistake::kSourceAddress ? 8 : 0);
  issue.to_bytes =
      16 * random.Between(0, 64) + (mistake == BulkMistake::kDestinationAddress ? 4 : 0);
  DocumentWriter out;
  if (route.from == Space::kGlobal && random.OneIn(2)) {
    issue.delivery = DrawMulticast(random, out);
  } else if (route.from == route.to) {
    constexpr int64_t kCtas = 4;
    out.SetCluster(kCtas);
    issue.delivery.cta = random.Between(0, kCtas - 1);
    issue.to_cta = (issue.delivery.cta + random.Between(1, kCtas - 1)) % kCtas;
  }
  issue.type = &AllTmaTypes()[random.Between(0, kHopperTypes - 1)];
  const std::vector<Reduction>& reductions =
      route.to == Space::kGlobal ? issue.type->bulk_reductions : issue.type->cluster_reductions;
  if (route.from == Space::kShared && !reductions.empty() && !random.OneIn(4))
    issue.delivery.reduction = random.Among(reductions);
  out.Add(StepDecl{.action = BulkStep{issue}});
  return {ModeOf(route.name, issue.delivery), out.Text()};
}

}  // namespace

RandomCase DrawCase(RandomKind kind, uint64_t seed, int64_t number) {
  if (kind == RandomKind::kPrograms) return {"tiled copy", DrawProgram(seed, number, false)};
  if (kind == RandomKind::kOperands) return DrawOperand(seed, number);
  Random random(seed, number);
  if (kind == RandomKind::kMixed) {
    kind = random.OneIn(kFaultEvery)      ? RandomKind::kFaults
           : random.OneIn(kTransferEvery) ? RandomKind::kTransfers
                                          : RandomKind::kDescriptors;
  }
  if (kind == RandomKind::kDescriptors) return DrawDescriptor(random);
  RandomCase drawn =
      random.OneIn(6) ? DrawBulkTransfer(random, kind) : DrawTensorTransfer(random, kind);
  if (kind == RandomKind::kFaults) drawn.mode = "transfer with a mistake";
  return drawn;
}

}  // namespace atomcheck
