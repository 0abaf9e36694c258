#include "src/rehearsal/scenery.h"

#include <cstring>

#include "src/base/text.h"

namespace atomcheck {
namespace {

// A stretch starts, and a row ends, at a multiple of this many elements, so that each visit is as
// well aligned as its distance from its origin is.
constexpr int64_t kRoundElements = 64;
constexpr int64_t kSpareBytes = int64_t{1} << 40, kSpareAlignBytes = 128;
constexpr int64_t kLargestStandInBytes = int64_t{1} << 35;
constexpr size_t kMostOrigins = 1 << 16;

[[noreturn]] void ThrowTooLarge() {
  throw Unfollowed{.reason = "one block's tiles are too many to rehearse"};
}

}  // namespace

TensorMap MapAt(const OpenMap& map, const Valuation& at) {
  TensorMap made = map.shape;
  made.address_bytes = at(map.address);
  std::ranges::transform(map.dims, made.dims.begin(), at);
  std::ranges::transform(map.strides_bytes, made.strides_bytes.begin(), at);
  return made;
}

Scenery::Scenery(const Script& script, const Valuation& sizes)
    : script_(script), sizes_(sizes), extents_(script.tiles.axes.size()) {
  LayOutAxes();
}

const Formula& Scenery::OriginIn(const Formula& origin, const Turns& turns) {
  const auto [known, is_new] = origins_.try_emplace({origin.node(), turns});
  if (is_new) {
    if (origins_.size() > kMostOrigins) ThrowTooLarge();
    Replacement in_turns;
    for (const auto& [turn, number] : turns) in_turns.Set(turn, number);
    known->second = in_turns(origin.varying());
  }
  return known->second;
}

void Scenery::Reserve(size_t axis, const Formula& origin, const Bounds& distances,
                      const std::vector<const Induction*>& loops, Turns& turns) {
  if (turns.size() < loops.size()) {
    const Induction& loop = *loops[turns.size()];
    const Int last = std::ranges::max(loop.last_turn | std::views::transform(std::cref(sizes_)));
    for (turns.emplace_back(loop.turn, 0); turns.back().second <= last; ++turns.back().second)
      Reserve(axis, origin, distances, loops, turns);
    turns.pop_back();
    return;
  }
  const Formula& there = OriginIn(origin, turns);
  const auto [entry, is_new] = stretches_.try_emplace({axis, there.varying().key()});
  Stretch& stretch = entry->second;
  if (is_new) in_order_.emplace_back(axis, &stretch);
  stretch.least = std::min(stretch.least, there.offset() + distances.low);
  stretch.end = std::max(stretch.end, there.offset() + distances.high + 1);
}

void Scenery::LayOutAxes() {
  for (const auto& [axis, origin, loops, distances] : script_.origins) {
    Turns turns;
    Reserve(axis, origin, distances, loops, turns);
  }
  for (const auto& [axis, stretch] : in_order_) {
    stretch->origin =
        extents_[axis] - FloorDiv<Int>(stretch->least, kRoundElements) * kRoundElements;
    extents_[axis] = RoundUp(Narrow(stretch->origin + stretch->end), kRoundElements);
  }
  for (size_t axis = 0; axis < extents_.size(); ++axis) {
    if (script_.tiles.axes[axis].is_summed)
      extents_[axis] = Narrow(sizes_(script_.tiles.axes[axis].extent));
    extents_[axis] = std::max<int64_t>(extents_[axis], 1);
  }
}

GlobalBuffer Scenery::BufferOf(size_t tensor) {
  const TiledTensor& tiled = script_.tiles.tensors.at(tensor);
  const GlobalBuffer& real = script_.launch.sample.buffers[tensor];
  const int64_t bits = script_.views[tensor].element_bits;
  StandIn& stand_in = stand_ins_[tensor] = {.strides = std::vector<int64_t>(tiled.axes.size())};
  for (const size_t axis : tiled.axes) stand_in.extents.push_back(extents_[axis]);
  Int span = 1;
  for (const size_t place : tiled.order) {
    stand_in.strides[place] = Narrow(span);
    span *= RoundUp(stand_in.extents[place], span == 1 ? kRoundElements : 1);
    if (span * bits > Int{kLargestStandInBytes} * kByteBits) ThrowTooLarge();
  }
  GlobalBuffer buffer{real.name, UsualBufferAddress(tensor), Narrow(span * bits / kByteBits),
                      real.initial == InitialData::kUnwritten ? real.initial : InitialData::kAny};
  if (!tiled.is_stated) return buffer;
  buffer.tensor = {.name = real.name, .type = real.tensor->type};
  for (size_t place = 0; place < tiled.axes.size(); ++place)
    buffer.tensor->layout.modes.push_back({{stand_in.extents[place], stand_in.strides[place]}});
  return buffer;
}

KernelLaunch Scenery::Launch() {
  const OpenLaunch& open = script_.launch;
  KernelLaunch launch = open.sample;
  Dim3& cluster = launch.chosen_clusters.emplace_back();
  for (size_t axis = 0; axis < cluster.size(); ++axis) {
    cluster[axis] = Narrow(sizes_(open.cluster[axis]));
    launch.grid[axis] = Narrow(sizes_(open.clusters[axis])) * launch.cluster[axis];
  }
  for (const OpenField& field : open.fields) {
    char* const bytes = &launch.arguments[field.parameter][field.offset_bytes];
    if (const auto* const map = std::get_if<OpenMap>(&field.value)) {
      EncodeTensorMap(MapAt(*map, sizes_)).copy(bytes, kTensorMapBytes);
    } else if (!field.is_float) {
      const Int value = sizes_(std::get<Formula>(field.value));
      std::memcpy(bytes, &value, field.size_bytes);
    }
  }
  launch.statements = script_.tiles.statements;
  launch.buffers = {
      {"any tensor", next_spare_ = UsualBufferAddress(open.sample.buffers.size()), kSpareBytes}};
  for (const auto& [tensor, tiled] : script_.tiles.tensors)
    launch.buffers.push_back(BufferOf(tensor));
  for (const auto& [buffer, map] : open.stored_maps) {
    std::string& bytes = stored_maps_.emplace_back(EncodeTensorMap(MapAt(map, sizes_)));
    launch.buffers.emplace_back(open.sample.buffers[buffer]).data =
        reinterpret_cast<uint8_t*>(bytes.data());
  }
  return launch;
}

std::vector<Int> Scenery::PlaceOf(size_t number, const Valuation& at) {
  const Visit& visit = script_.outline.visits[number];
  const VisitTile& tile = script_.tiles.of_visits.at(number);
  std::vector<Int> place;
  for (const size_t axis : script_.tiles.tensors.at(visit.tensor).axes) {
    const Formula& first = tile.sides[place.size()].first;
    if (script_.tiles.axes[axis].is_summed) {
      place.push_back(at(first));
      continue;
    }
    Turns turns;
    for (const Induction* loop : InductionsAround(visit.passage)) {
      if (first.Mentions(loop->turn))
        turns.emplace_back(loop->turn, at(first.algebra().Of(loop->turn)));
    }
    const Formula& origin = OriginIn(first, turns);
    const auto stretch = stretches_.find({axis, origin.varying().key()});
    if (stretch == stretches_.end()) LeaveOutline(visit.pc);
    place.push_back(stretch->second.origin + origin.offset() + first.offset());
  }
  return place;
}

// Visits that surely read the same share their bytes, since what they load may then race.
uint64_t Scenery::SpareBytes(const Visit& visit, const Valuation& at, int64_t size_bytes) {
  const auto fill = script_.roles.fills.find({visit.passage, visit.pc});
  std::vector<Formula::Key> key = {
      {visit.tensor, size_bytes},
      visit.offset_bytes.key(),
      visit.moves.key(),
      {visit.map ? visit.pc : 0, fill == script_.roles.fills.end() ? 0 : fill->second}};
  key.append_range(visit.coords | std::views::transform(&Formula::key));
  for (const Induction* loop : InductionsAround(visit.passage))
    key.emplace_back(loop->turn, at.values().at(loop->turn));
  const auto [known, is_new] = spare_.try_emplace(std::move(key), next_spare_);
  if (is_new) next_spare_ += RoundUp(size_bytes, kSpareAlignBytes);
  return known->second;
}

uint64_t Scenery::AddressOf(size_t number, const Valuation& at) {
  const Visit& visit = script_.outline.visits[number];
  if (!stand_ins_.contains(visit.tensor))
    return SpareBytes(visit, at, Narrow(at(visit.size_bytes)));
  const std::vector<Int> place = PlaceOf(number, at);
  const StandIn& stand_in = stand_ins_.at(visit.tensor);
  const VisitTile& tile = script_.tiles.of_visits.at(number);
  Int elements = 0;
  for (size_t i = 0; i < place.size(); ++i) {
    if (place[i] < 0 || place[i] + at(tile.sides[i].count) > stand_in.extents[i])
      LeaveOutline(visit.pc);
    elements += place[i] * stand_in.strides[i];
  }
  const Int bits = elements * script_.views[visit.tensor].element_bits + tile.first_bit;
  if (bits % kByteBits != 0) LeaveOutline(visit.pc);
  return UsualBufferAddress(visit.tensor) + Narrow(bits / kByteBits);
}

void Scenery::Redirect(size_t number, const Valuation& at, TensorIssue& issue) {
  const Visit& visit = script_.outline.visits[number];
  TensorMap& map = issue.map;
  if (EncodeTensorMap(map) != EncodeTensorMap(MapAt(*visit.map, at))) LeaveOutline(visit.pc);
  const int64_t bits = map.type->bits;
  issue.coords.assign(map.dims.size(), 0);
  if (!stand_ins_.contains(visit.tensor)) {
    map.dims = map.box;
    int64_t span_bytes =
        RoundUp(Narrow(map.box[0].constant().value() * bits / kByteBits), kSpareAlignBytes);
    for (size_t i = 1; i < map.dims.size(); ++i)
      map.strides_bytes[i - 1] =
          std::exchange(span_bytes, span_bytes * Narrow(*map.box[i].constant()));
    map.address_bytes = SpareBytes(visit, at, span_bytes);
    return;
  }
  std::vector<Int> place = PlaceOf(number, at);
  const StandIn& stand_in = stand_ins_.at(visit.tensor);
  for (size_t i = 0; const size_t mode : script_.tiles.of_visits.at(number).map_modes) {
    issue.coords[i] = std::exchange(place[mode], 0);
    map.dims[i] = stand_in.extents[mode];
    if (i++ > 0) map.strides_bytes[i - 2] = stand_in.strides[mode] * bits / kByteBits;
  }
  Int elements = 0;
  for (size_t i = 0; i < place.size(); ++i) elements += place[i] * stand_in.strides[i];
  map.address_bytes = UsualBufferAddress(visit.tensor) + elements * bits / kByteBits;
}

}  // namespace atomcheck
