#include "tests/order/campaign/tiles.h"

#include <algorithm>

#include "src/simulate/tensor_files.h"
#include "tests/order/campaign/cluster.h"

namespace atomcheck::campaign {
namespace {

int64_t BitOn(Side side, const MovedRun& run) { return OnSide(side, run.from_bit, run.to_bit); }

// Where the engine starts in shared memory, before any swizzle.
int64_t FirstSharedBit(const Step& step, Side side) {
  const auto* bulk = std::get_if<BulkIssue>(&step.issue);
  return kByteBits * ConcreteValue(bulk ? OnSide(side, bulk->from_bytes, bulk->to_bytes)
                                        : std::get<TensorIssue>(step.issue).shared_bytes,
                                   "an address");
}

}  // namespace

bool Tile::Has(const Coordinate& place) const {
  const std::vector<int64_t> shape = ConcreteValues(tensor->shape(), "a shape");
  return corner[0] + place[0] < shape[0] && corner[1] + place[1] < shape[1];
}

Tiles::Tiles(const Document& document, const Program& program, const Settings& settings)
    : document_(document),
      program_(program),
      usual_stage_(settings.contains("shared.stage") ? settings.at("shared.stage") : 0) {
  for (const Tensor& tensor : program.tensors) {
    ElementWalk walk = WalkElements(program, tensor);
    walk.coordinate.resize(3, 0);
    const auto columns = Tabulate(walk.variables, Concat(walk.coordinate, {walk.address_bits}));
    Table& table = tables_[&tensor];
    for (size_t i = 0; i < columns[0].size(); ++i) {
      const Placed placed{{columns[0][i], columns[1][i]}, columns[2][i], columns[3][i]};
      table.elements.push_back(placed);
      table.by_bit.emplace(placed.image_bit, i);
      if (placed.coordinate == Coordinate{}) table.stage_bits.push_back(placed.image_bit);
    }
  }
}

int64_t Tiles::StageOf(const MovedRun& run, Side side) const {
  const Step& step = program_.steps[run.step];
  const std::vector<int64_t>& starts =
      tables_.at(program_.FindTensor(step.tensor(side))).stage_bits;
  if (starts.size() == 1) return 0;
  if (DeliveryOf(step))
    return std::ranges::upper_bound(starts, FirstSharedBit(step, side)) - starts.begin() - 1;
  if (program_.FindTensor(step.tensor(Opposite(side)))->shape().size() > kMatrixRank)
    return kAllStages;
  const std::optional<Expr>& stage = document_.steps[run.step].stage;
  return stage ? ConcreteValue(*stage, "a stage") : usual_stage_ % std::ssize(starts);
}

Tile Tiles::Unplaced(const MovedRun& run, Side side) const {
  const Tensor* const tensor = program_.FindTensor(program_.steps[run.step].tensor(side));
  if (!tensor || tensor->space == Space::kGlobal) return {tensor};
  return {tensor, run.block, tensor->space == Space::kShared ? CtaAt(BitOn(side, run)) : 0,
          StageOf(run, side)};
}

const Tiles::Placed& Tiles::Find(const Tile& tile, int64_t image_bit) const {
  const Table& table = tables_.at(tile.tensor);
  for (auto [entry, end] = table.by_bit.equal_range(image_bit - tile.cta * kCtaPitchBits);
       entry != end; ++entry) {
    const Placed& placed = table.elements[entry->second];
    if (tile.stage == kAllStages || placed.stage == tile.stage) return placed;
  }
  throw std::logic_error("a step strays from " + tile.tensor->name);
}

Tile Tiles::Of(const MovedRun& run, Side side) const {
  Tile tile = Unplaced(run, side);
  const Tile near = Unplaced(run, Opposite(side));
  if (!tile.tensor || tile.tensor->space != Space::kGlobal || !near.tensor) return tile;
  const Step& step = program_.steps[run.step];
  Coordinate far_place, near_place;
  if (const auto* issue = std::get_if<TensorIssue>(&step.issue)) {
    for (size_t i = 0; i < far_place.size(); ++i)
      far_place[issue->map.tensor_modes[i]] = ConcreteValue(issue->coords[i], "a coordinate");
    // A box has whole rows, and a swizzle moves elements only within theirs.
    near_place = {Find({near.tensor, 0, 0, near.stage}, FirstSharedBit(step, side)).coordinate[0],
                  0};
  } else if (run.reads) {
    far_place = Find(tile, BitOn(side, run)).coordinate;
    near_place = Find(near, BitOn(Opposite(side), run)).coordinate;
  } else {
    return tile;
  }
  tile.corner = {far_place[0] - near_place[0], far_place[1] - near_place[1]};
  return tile;
}

Element Tiles::ElementAt(const Tile& tile, const Cell& cell) const {
  if (!tile.tensor) return {.cell = cell};
  const Placed& placed = Find(tile, cell.image_bit);
  return {tile.tensor, placed.stage, cell, placed.coordinate};
}

std::vector<Element> Tiles::ElementsOf(const Tile& tile, const Tile& partner) const {
  const Space space = tile.tensor->space;
  const std::vector<int64_t> shape =
      ConcreteValues((space == Space::kGlobal ? partner : tile).tensor->shape(), "a shape");
  std::vector<Element> elements;
  for (const Placed& placed : tables_.at(tile.tensor).elements) {
    const auto is_inside = [&](size_t mode) {
      const int64_t offset = placed.coordinate[mode] - tile.corner[mode];
      return offset >= 0 && offset < shape[mode];
    };
    if (!is_inside(0) || !is_inside(1) || (tile.stage != kAllStages && tile.stage != placed.stage))
      continue;
    elements.push_back({tile.tensor, placed.stage,
                        Cell::At(space, tile.block, placed.image_bit + tile.cta * kCtaPitchBits),
                        placed.coordinate});
  }
  return elements;
}

}  // namespace atomcheck::campaign
