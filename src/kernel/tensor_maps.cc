// Tensor maps as bytes in memory, and the proxy through which the copy engine reads them.
#include <algorithm>
#include <bit>

#include "src/catalogue/tma_tables.h"
#include "src/kernel/actions.h"
#include "src/kernel/tables.h"
#include "src/semantics/instructions.h"
#include "src/semantics/map_rules.h"
#include "src/semantics/tma_moves.h"

namespace atomcheck {
namespace {

constexpr int64_t kMapAlignBytes = 64;
constexpr size_t kMostCachedMaps = 1024;
constexpr int kWidestSwizzleCode = 3;
constexpr uint64_t kMapMark = 0x70616D5F616D7461;
constexpr size_t kMostCorners = kMostTmaRank - 2;

// Kernels build maps from zeros, so zero is every field's first value. It has no padding.
struct MapFields {
  uint64_t address;
  std::array<uint8_t, 6> unused;  // CUTLASS clears a bit here, to mend the maps of some drivers.
  uint8_t fill, mode;
  std::array<uint64_t, kMostTmaRank - 1> strides_bytes;
  std::array<uint32_t, kMostTmaRank> dims, box;
  std::array<uint16_t, kMostTmaRank> element_strides;
  std::array<int16_t, kMostCorners> lower_corner, upper_corner;
  std::array<uint8_t, kMostTmaRank> dims_bit_32;
  uint8_t last_dimension, type, interleave, swizzle, atomicity;
  uint64_t mark;
};
static_assert(sizeof(MapFields) == kTensorMapBytes &&
              std::has_unique_object_representations_v<MapFields>);

using MapBytes = Scratch<kTensorMapBytes>;

// A value too large for its field must still break the driver's rules.
template <typename Field>
void SetField(Field& field, Int value) {
  field = static_cast<Field>(
      std::clamp<Int>(value, std::numeric_limits<Field>::min(), std::numeric_limits<Field>::max()));
}

template <typename Fields>
void SetFields(Fields& fields, const std::vector<Expr>& values) {
  for (size_t i = 0; i < std::min(fields.size(), values.size()); ++i)
    SetField(fields[i], values[i].constant().value());
}

template <typename Fields>
std::vector<Expr> FirstOf(const Fields& fields, size_t count) {
  return {fields.begin(), fields.begin() + count};
}

// tensormap.replace numbers three types otherwise than the driver does.
Int DriverCodeOfType(uint64_t ptx_code) {
  constexpr std::array kReordered = {"f32_ftz", "f64", "bf16"};
  constexpr uint64_t kFirstReordered = 8;
  return ptx_code - kFirstReordered < kReordered.size()
             ? FindTmaType(kReordered[ptx_code - kFirstReordered]).code
             : Int{ptx_code};
}

void Replace(MapFields& fields, const action::ReplaceInMap& replace, uint64_t value) {
  using enum action::MapPart;
  const size_t i = replace.dimension;
  fields.mark = kMapMark;
  const auto word = static_cast<uint32_t>(value);
  switch (replace.part) {
    case kAddress:
      return SetField(fields.address, value);
    case kRank:
      return SetField(fields.last_dimension, word);
    case kBox:
      return SetField(fields.box[i], word);
    case kDim:
      fields.dims_bit_32[i] = 0;
      return SetField(fields.dims[i], word);
    case kStride:
      return SetField(fields.strides_bytes[i], value);
    case kElementStride:
      return SetField(fields.element_strides[i], word);
    case kType:
      return SetField(fields.type, DriverCodeOfType(word));
    case kInterleave:
      return SetField(fields.interleave, word);
    case kSwizzle:
      return SetField(fields.swizzle, word);
    case kAtomicity:
      return SetField(fields.atomicity, word);
    case kFill:
      return SetField(fields.fill, word);
  }
}

MapFields FieldsOf(std::string_view bytes) {
  MapFields fields{};
  bytes.copy(reinterpret_cast<char*>(&fields), sizeof fields);
  return fields;
}

std::string BytesOfFields(const MapFields& fields) {
  const auto bytes = std::bit_cast<std::array<char, kTensorMapBytes>>(fields);
  return {bytes.begin(), bytes.end()};
}

std::optional<TensorMap> MapOf(const MapFields& fields) {
  const auto type = std::ranges::find(AllTmaTypes(), fields.type, &TmaType::code);
  const auto swizzle = std::ranges::find(
      AllTmaSwizzles(),
      fields.swizzle + (fields.swizzle == kWidestSwizzleCode ? fields.atomicity : 0),
      &TmaSwizzle::code);
  if (fields.mark != kMapMark || fields.last_dimension >= kMostTmaRank ||
      type == AllTmaTypes().end() || fields.swizzle > kWidestSwizzleCode ||
      swizzle == AllTmaSwizzles().end() || fields.interleave >= Spellings(Interleave{}).size() ||
      fields.fill >= Spellings(Fill{}).size() || fields.mode >= Spellings(TmaMode{}).size()) {
    return std::nullopt;
  }
  const size_t rank = fields.last_dimension + 1;
  const auto mode = static_cast<TmaMode>(fields.mode);
  const size_t corners = mode == TmaMode::kIm2col && rank > 2 ? rank - 2 : 0;
  TensorMap map{"the map",
                mode,
                &*type,
                fields.address,
                FirstOf(fields.dims, rank),
                FirstOf(fields.strides_bytes, rank - 1),
                FirstOf(fields.box, mode == TmaMode::kIm2col ? 2 : rank),
                FirstOf(fields.element_strides, rank),
                static_cast<Interleave>(fields.interleave),
                &*swizzle,
                static_cast<Fill>(fields.fill),
                FirstOf(fields.lower_corner, corners),
                FirstOf(fields.upper_corner, corners)};
  for (size_t i = 0; i < rank; ++i) map.dims[i] = map.dims[i] + fields.dims_bit_32[i];
  return map;
}

const TensorMap& CheckedMap(Turn& turn, const MapBytes& stored, int lane) {
  std::map<std::string, TensorMap>& maps = turn.run.tables.maps;
  const std::string key(stored.bytes.begin(), stored.bytes.end());
  if (const auto found = maps.find(key); found != maps.end()) return found->second;
  const auto fields = std::bit_cast<MapFields>(stored.bytes);
  if (fields.mark == kMapMark && fields.swizzle == kWidestSwizzleCode + 1)
    turn.run.findings.GiveUp(turn.pc, "the 96B swizzle is not modelled");
  std::optional<TensorMap> decoded = MapOf(fields);
  if (!decoded) turn.Misuse(OneLane(lane), "gives the address of bytes that are no tensor map");
  TensorMap map = std::move(*decoded);
  Part part;
  RequireArchitecture(map.type->name, map.type->architectures, {}, turn.run.target, part);
  RequireArchitecture(map.swizzle->name, map.swizzle->architectures, {}, turn.run.target, part);
  RequireDriverRules(map, turn.run.target, [](MapField, size_t) { return Location{}; }, part);
  turn.Judge(part, OneLane(lane));
  if (maps.size() == kMostCachedMaps) maps.clear();
  return maps[key] = std::move(map);
}

// The kernel's own writes that a map in global memory still holds.
std::vector<Instant> WritesTo(Run& run, const Pointer& map) {
  std::vector<Instant> writes;
  for (uint64_t at = 0; at < kTensorMapBytes; at += kChunkBytes) {
    const Footprints* const chunk = GlobalFootprints(run, map.address + at);
    for (const ChunkFootprint& footprint :
         chunk ? std::span(*chunk) : std::span<const ChunkFootprint>()) {
      if (footprint.manner.writes() && footprint.bytes != 0 &&
          !std::ranges::contains(writes, footprint.instant))
        writes.push_back(footprint.instant);
    }
  }
  return writes;
}

void CheckAcquired(Turn& turn, const Pointer& map, int lane) {
  const std::vector<Instant> writes = WritesTo(turn.run, map);
  const auto found = turn.cta.acquired_maps.find(map.address);
  if (found != turn.cta.acquired_maps.end() && found->second.writes == writes &&
      turn.warp.order.ViewOf(lane).TimeOf(Track::kStreams, found->second.slot) >=
          found->second.version) {
    return;
  }
  Findings& findings = turn.run.findings;
  if (writes.empty() && !turn.run.options.is_strict)
    return findings.Assume(
        "a tensor map that the host put in global memory needs no fence.proxy.tensormap");
  const Pc writer = writes.empty() ? kNoPc : writes.back().place;
  if (!findings.IsNew(Rule::kProxyFence, Severity::kError, turn.pc, writer)) return;
  findings
      .Add(Rule::kProxyFence, turn.pc, writer,
           Cat(turn.Who(OneLane(lane)), " uses the tensor map at ", DescribePlace(turn.run, map, 1),
               ", which ", writes.empty() ? "the host" : Cat("line ", findings.LineOf(writer)),
               " has written, but ",
               writes.empty() ? "no acquiring" : "no releasing and then acquiring",
               " fence.proxy.tensormap lies between them"))
      .missing = MissingOrder::kMapFence;
}

Pointer MapPointer(Turn& turn, const Address& address, int lane) {
  const Pointer pointer = Resolve(turn, address, lane);
  RequireAligned(turn, pointer, kMapAlignBytes, lane);
  return pointer;
}

}  // namespace

std::string EncodeTensorMap(const TensorMap& map) {
  MapFields fields{.mark = kMapMark};
  SetField(fields.address, map.address_bytes.constant().value());
  SetFields(fields.strides_bytes, map.strides_bytes);
  SetFields(fields.dims, map.dims);
  SetFields(fields.box, map.box);
  SetFields(fields.element_strides, map.element_strides);
  SetFields(fields.lower_corner, map.lower_corner);
  SetFields(fields.upper_corner, map.upper_corner);
  for (int i = 0; i < std::min(map.rank(), kMostTmaRank); ++i)
    SetField(fields.dims_bit_32[i], map.dims[i].constant().value() - fields.dims[i]);
  SetField(fields.last_dimension, map.rank() - 1);
  SetField(fields.type, map.type->code);
  SetField(fields.swizzle, std::min(map.swizzle->code, kWidestSwizzleCode));
  SetField(fields.atomicity, map.swizzle->code - fields.swizzle);
  fields.interleave = static_cast<uint8_t>(map.interleave);
  fields.fill = static_cast<uint8_t>(map.fill);
  fields.mode = static_cast<uint8_t>(map.mode);
  return BytesOfFields(fields);
}

bool IsTensorMap(std::string_view bytes) { return FieldsOf(bytes).mark == kMapMark; }

std::optional<TensorMap> DecodeTensorMap(std::string_view bytes) { return MapOf(FieldsOf(bytes)); }

std::string WithReplacedField(std::string_view map, const action::ReplaceInMap& replace,
                              uint64_t value) {
  MapFields fields = FieldsOf(map);
  Replace(fields, replace, value);
  return BytesOfFields(fields);
}

const TensorMap& FetchTensorMap(Turn& turn, const Address& address, int lane,
                                Completion completion) {
  const Pointer pointer = MapPointer(turn, address, lane);
  if (pointer.window == Window::kShared || pointer.window == Window::kLocal)
    turn.Misuse(OneLane(lane),
                "gives a tensor map that is not in a kernel's parameter, in constant memory or in "
                "global memory; a parameter needs __grid_constant__");
  MapBytes stored;
  const Data into = stored.data();
  WarpOrder& order = turn.warp.order;
  const Instant instant =
      order.NowIn(turn.StreamOf(lane, ThreadStream::kMapReads), OneLane(lane), turn.pc);
  ReadMemory(turn,
             {order.ViewOf(lane),
              instant,
              {Effect::kRead, Channel::kTensorMap, SyncScope::kWeak, completion}},
             pointer, kTensorMapBytes, &into);
  Lineage lineage;
  for (const Tag tag : stored.tags) lineage.Add({0, tag, tag.is_unknown()});
  turn.CheckSteering(lineage, lane, "a tensor map");
  if (pointer.window == Window::kGlobal) CheckAcquired(turn, pointer, lane);
  return CheckedMap(turn, stored, lane);
}

LaneMask Execute(const action::ReplaceInMap& replace, Turn& turn) {
  for (const int lane : LanesOf(turn.lanes)) {
    const Pointer pointer = MapPointer(turn, replace.map, lane);
    MapBytes stored;
    const Data data = stored.data();
    ReadMemory(turn, AccessorOf(turn, lane, {}), pointer, kTensorMapBytes, &data);
    const auto replaced = [&](std::array<uint8_t, kTensorMapBytes> bytes) {
      auto fields = std::bit_cast<MapFields>(bytes);
      Replace(fields, replace, turn.Steering(replace.value, lane, "a field of a tensor map"));
      return std::bit_cast<std::array<uint8_t, kTensorMapBytes>>(fields);
    };
    // The field's bytes are those that come out the same whatever was there.
    std::array<uint8_t, kTensorMapBytes> inverted;
    std::ranges::transform(stored.bytes, inverted.begin(), std::bit_not<uint8_t>{});
    inverted = replaced(inverted);
    stored.bytes = replaced(stored.bytes);
    for (size_t i = 0; i < kTensorMapBytes; ++i)
      stored.tags[i] = stored.bytes[i] == inverted[i] ? Tag{} : stored.tags[i];
    WriteMemory(turn, AccessorOf(turn, lane, {Effect::kWrite}), pointer, kTensorMapBytes, data);
  }
  return turn.lanes;
}

// The warp copies as one, so what any lane has written is copied.
LaneMask Execute(const action::PublishMap& publish, Turn& turn) {
  const int lane = FirstLane(turn.lanes);
  for (const Address& address : {publish.from, publish.to})
    turn.Uniform(address.base, "the address");
  const Clock known = turn.warp.order.Release(turn.lanes);
  const Clock* const clock = &known;
  const Viewpoint view{{&clock, 1}, turn.cluster.number};
  MapBytes stored;
  const Data data = stored.data();
  ReadMemory(turn, {view, turn.Now(OneLane(lane))}, MapPointer(turn, publish.from, lane),
             kTensorMapBytes, &data);
  WriteMemory(turn, {view, turn.Now(OneLane(lane)), {Effect::kWrite}},
              MapPointer(turn, publish.to, lane), kTensorMapBytes, data);
  turn.run.NoteMapFence(publish.scope);
  Clock fenced;
  fenced[Track::kThreadsFencedMaps] = known[Track::kThreads];
  turn.warp.order.Acquire(turn.lanes, fenced);
  return turn.lanes;
}

LaneMask Execute(const action::AcquireMap& acquire, Turn& turn) {
  for (const int lane : LanesOf(turn.lanes)) {
    const Pointer pointer = Resolve(turn, acquire.map, lane);
    if (pointer.window != Window::kGlobal) continue;
    const std::vector<Instant> writes = WritesTo(turn.run, pointer);
    const Viewpoint view = turn.warp.order.ViewOf(lane);
    const auto is_released = [&](const Instant& write) {
      return view.Unseen(write, write.track == Track::kThreads ? Track::kThreadsFencedMaps
                                                               : write.track) == 0;
    };
    if (!std::ranges::all_of(writes, is_released)) continue;
    for (const Instant& write : writes) {
      if (turn.run.detector.ScopeBetween(write, turn.Now(OneLane(lane))) >
          std::min(acquire.scope, turn.run.narrowest_map_fence))
        turn.run.findings.Doubt(turn.pc,
                                "another block wrote this tensor map, and some "
                                "fence.proxy.tensormap has too narrow a scope for that");
    }
    const auto [found, is_new] =
        turn.cta.acquired_maps.try_emplace(pointer.address, turn.cluster.next_slot);
    turn.cluster.next_slot += is_new;
    AcquiredMap& acquired = found->second;
    if (is_new || acquired.writes != writes)
      acquired = {acquired.slot, acquired.version + 1, writes};
    turn.warp.order.Learn(OneLane(lane), Track::kStreams, acquired.slot, acquired.version);
  }
  return turn.lanes;
}

}  // namespace atomcheck
