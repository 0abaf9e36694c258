#include "src/lower/engine.h"

#include <algorithm>
#include <numeric>

namespace atomcheck {
namespace {

// A box that goes further on in its tile starts as far from the tile's corner in the other tensor.
View FromCorner(View far, const std::vector<Expr>& start) {
  const View given = far;
  for (size_t i = 0; i < far.modes.size(); ++i) {
    // An offset may pick its stage by a symbol, and still have one place within the stage.
    const Expr place = Assignment()(start[i]);
    if (!LookAlike({start[i]}, {place})) return given;
    if (place.Is(0) || far.modes[i] == View::kNoMode) continue;
    Expr& origin = far.origin[far.modes[i]];
    origin = origin - place * far.step[i];
    if (origin.bounds().low < 0) return given;
  }
  return far;
}

}  // namespace

EngineSource SourceOfEngine(const StepDecl& decl, const Delivery& delivery,
                            std::string_view instruction_key) {
  const Node& source = decl.source;
  return {.instruction = source.LocationOf(instruction_key),
          .rows = source.LocationOf("rows"),
          .from_address = source.LocationOf("from_offset"),
          .to_address = source.LocationOf("to_offset"),
          .receivers = source.LocationOf(delivery.multicast ? "multicast" : "to_cta"),
          .cta_group = source.LocationOf("cta_group"),
          .reduction = source.LocationOf("reduce")};
}

std::vector<Leg> LegsOf(const Step& step) {
  std::vector<Leg> legs;
  for (const Access& access : step.accesses) {
    if (access.writes()) {
      legs.back().to_cta = access.cta;
    } else {
      legs.push_back({access.cta});
    }
  }
  return legs;
}

EngineTile TileOfBox(const Context& context, const View& far, const Tensor& shared,
                     const Expr& offset_bytes, Direction direction, const Leg& leg) {
  const size_t rank = far.modes.size();
  const Layout layout = shared.ConcreteLayout();
  const std::vector<Expr> start = shared.layout.CoordinateOfPlain(
      shared.layout.FirstPlainOffset() + offset_bytes * kByteBits / shared.type.pitch_bits);
  View near = View::Leading(shared, rank);
  std::copy(start.begin() + std::ssize(far.modes), start.end(),
            near.origin.begin() + std::ssize(far.modes));
  Contribution box{.manner = Manner::kBoxes,
                   .from_cta = leg.from_cta,
                   .to_cta = leg.to_cta,
                   .start = offset_bytes};
  OnSide(GlobalSide(direction), box.from, box.to) = FromCorner(far, start);
  OnSide(SharedSide(direction), box.from, box.to) = near;

  const TileFill* fill = context.fills.Continued(box);
  const Contribution& first = fill ? fill->parts.front().contribution : box;
  EngineTile tile{first.view(GlobalSide(direction)), first.view(SharedSide(direction)),
                  layout.mode_sizes(), box};
  tile.shape.resize(rank);
  return tile;
}

Transfer EngineTransfer(const Move& move, const EngineTile& tile, Direction direction,
                        Location location) {
  const int64_t piece_bits = std::gcd(move.run_bits, tile.near.tensor->type.bits);
  const Expr bit = Expr::Variable({"bit", {0, move.run_bits - piece_bits}, piece_bits});
  return {.location = location,
          .index = Concat(move.index, {bit}),
          .guard = move.guard,
          .reads = move.reads,
          .defined = move.defined,
          .from = {OnSide(GlobalSide(direction), tile.far, tile.near), 0, move.from_bit + bit},
          .to = {OnSide(SharedSide(direction), tile.far, tile.near), 0, move.to_bit + bit},
          .tile_shape = tile.shape,
          .mover = Mover::kEngine};
}

}  // namespace atomcheck
