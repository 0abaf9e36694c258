// A tensor copy: its coordinates, what faults, and the tile that it must leave in shared memory.
#include <algorithm>

#include "src/catalogue/tables.h"
#include "src/layout/preimage.h"
#include "src/lower/engine.h"
#include "src/lower/tensors.h"
#include "src/semantics/instructions.h"
#include "src/semantics/tma_moves.h"

namespace atomcheck {
namespace {

constexpr int64_t kPaddedCoordinateMultiple = 128;

class TmaLowering {
 public:
  TmaLowering(Context& context, const StepDecl& decl, const TmaStep& tma, Part& part)
      : context_(context), decl_(decl), tma_(tma), part_(part) {
    const std::vector<TensorMap>& maps = context.program.tensor_maps;
    const auto index = std::ranges::find(maps, tma.map, &TensorMap::name) - maps.begin();
    geometry_ = context.geometries[index];
    shared_ = context.program.FindTensor(decl.tensor(SharedSide(tma.direction)));
    global_ = context.program.FindTensor(decl.tensor(GlobalSide(tma.direction)));
    coords_location_ = decl.source.LocationOf(tma.at ? "at" : "coords");
    issue_ = {.map = maps[index],
              .direction = tma.direction,
              .im2col_offsets = tma.im2col_offsets,
              .gathered_rows = tma.rows,
              .shared_bytes = tma.shared_bytes + (shared_ ? shared_->base_bytes : 0),
              .delivery = tma.delivery};
  }

  void Run(Step& step) {
    step.title = Cat(issue_.is_load() ? "tma_load " : "tma_store ", tma_.map);
    if (!global_) OrientAxes();
    issue_.coords = Coords();
    step.issue = issue_;
    const bool has_mode = RequireMode();
    RequireNoFault();
    const std::vector<int64_t> receivers =
        Receivers(context_, decl_, tma_.delivery, tma_.delivery.cta, part_);
    const std::optional<BoxWalk> walk = has_mode ? WalkBox(issue_) : std::nullopt;
    if (!walk) return;
    Deliver(context_, walk->move, tma_.delivery, receivers, walk->tx_bytes, step);
    if (geometry_.refused) return;
    if (!issue_.is_load()) RequireNoOverrun(*walk);
    if (walk->move.rounds_to_tf32) {
      part_.Warn(Rule::kTmaRounding, decl_.source.LocationOf("tma_load"),
                 Cat("a ", map().type->name,
                     " load rounds each element to 10 bits of mantissa; "
                     "use dtype = \"f32\" to copy the bits"));
    }
    if (!shared_) return;
    for (const int64_t cta : receivers) RequireTile(*walk, cta, cta == receivers.front());
  }

 private:
  const TensorMap& map() const { return issue_.map; }

  // With no tensor to give an order, modes run outermost first unless the shared tensor is
  // column-major.
  void OrientAxes() {
    const auto is_contiguous = [&](size_t mode) {
      const SymbolicLeaf& leaf = shared_->layout.modes[mode].front();
      return leaf.stride.Is(1) && !leaf.extent.Is(1);
    };
    const bool innermost_first =
        shared_ && !tma_.at && shared_->layout.rank() > 1 && is_contiguous(0);
    for (int i = 0; i < map().rank(); ++i)
      geometry_.axes.push_back({innermost_first ? i : map().rank() - 1 - i});
  }

  int64_t element_bits() const { return global_ ? global_->type.bits : map().type->bits; }

  std::vector<Expr> Coords() {
    std::vector<Expr> given = tma_.at ? *tma_.at : *tma_.coords;
    if (!tma_.rows.empty() && given.size() == 1)
      given.insert(tma_.at ? given.begin() : given.end(), 0);
    const size_t needed = tma_.at && global_ ? global_->layout.rank() : map().rank();
    if (given.size() != needed) {
      throw InputError(Cat("this map takes ", Count(needed, "coordinate"), ", not ", given.size()),
                       coords_location_);
    }
    if (tma_.coords) return given;
    std::vector<Expr> coords;
    for (const MapGeometry::Axis& axis : geometry_.axes) {
      const Expr& at = given[axis.mode];
      const bool is_folded =
          std::ranges::count(geometry_.axes, axis.mode, &MapGeometry::Axis::mode) > 1;
      coords.push_back(is_folded && !IsOuterOfFold(axis) ? 0 : at / axis.weight);
      if (axis.weight == 1) continue;
      ValueRequirement{Rule::kTmaCoordinate,
                       coords_location_,
                       IsMultiple(at, axis.weight),
                       "the transfer starts at ",
                       at,
                       Cat(", but a folded map starts only at multiples of ", axis.weight),
                       Consequence::kRefusal}
          .AddTo(part_);
    }
    if (element_bits() != map().type->bits) {
      ValueRequirement{Rule::kTmaCoordinate,
                       coords_location_,
                       IsMultiple(coords[0] * element_bits(), map().type->bits),
                       "the transfer starts at ",
                       coords[0],
                       Cat(", in the middle of a ", map().type->name),
                       Consequence::kRefusal}
          .AddTo(part_);
      coords[0] = coords[0] * element_bits() / map().type->bits;
    }
    return coords;
  }

  bool IsOuterOfFold(const MapGeometry::Axis& axis) const {
    return &*std::ranges::find(geometry_.axes, axis.mode, &MapGeometry::Axis::mode) != &axis;
  }

  bool RequireMode() {
    const Location location = decl_.source.LocationOf(Cat("tma_", tma_.direction));
    const auto require = [&](bool holds, const std::string& message) {
      return part_.Require(Rule::kTmaMode, location, holds, message,
                           Consequence::kIllegalInstruction);
    };
    const TmaType& type = *map().type;
    RequireReduction(decl_, tma_.delivery, type, type.tensor_reductions, part_);
    if (type.bits != type.shared_bits) {
      require(issue_.is_load() || type.bits == 6, Cat(type.name, " can only be loaded"));
      require(!issue_.is_load() || map().swizzle->pattern.base != 6,
              Cat(type.name, " with ", map().swizzle->name, " can only be stored"));
    }
    if (tma_.rows.empty()) return true;
    RequireArchitecture(
        issue_.is_load() ? "gather4" : "scatter4",
        issue_.is_load() && !tma_.delivery.multicast
            ? ArchitecturesFrom(FindArchitecture("sm_100"))
            : Architectures{&FindArchitecture("sm_100a"), &FindArchitecture("sm_103a")},
        decl_.source.LocationOf("rows"), context_.program, part_);
    return require(map().mode == TmaMode::kTiled && map().rank() == 2 && map().box[1].Is(1) &&
                       map().interleave == Interleave::kNone && !tma_.delivery.reduction,
                   "gather4 and scatter4 need a tiled map of rank 2 with box[1] = 1, no interleave "
                   "and no reduction");
  }

  void RequireCoordinate(const Expr& holds, const std::string& name, const Expr& value,
                         const std::string& why,
                         Consequence consequence = Consequence::kIllegalInstruction) {
    ValueRequirement{Rule::kTmaCoordinate, coords_location_, holds, name + " is ", value, why,
                     consequence}
        .AddTo(part_);
  }

  void RequireNoFault() {
    const Location where = shared_ && !decl_.source.Find("offset")
                               ? shared_->location
                               : decl_.source.LocationOf(shared_ ? "offset" : "smem");
    ValueRequirement{Rule::kTmaSharedAddress,
                     where,
                     IsMultiple(issue_.shared_bytes, kTmaSharedAlignBytes),
                     "the shared address is ",
                     issue_.shared_bytes,
                     ", which is not a multiple of 128",
                     Consequence::kMisalignedAddress}
        .AddTo(part_);
    const std::vector<Expr> coords = Concat(issue_.coords, issue_.gathered_rows);
    for (size_t i = 0; i < coords.size(); ++i) {
      const std::string name = i < issue_.coords.size() ? Cat("coords[", i, ']') : "a row";
      RequireCoordinate(coords[i] >= INT32_MIN && coords[i] <= INT32_MAX, name, coords[i],
                        ", but a coordinate is a signed 32-bit integer", Consequence::kRefusal);
      if (!issue_.is_load())
        RequireCoordinate(coords[i] >= 0, name, coords[i], ", but a store cannot start below 0");
    }
    const TmaType& type = *map().type;
    if (!coords.empty() && type.bits != type.shared_bits) {
      RequireCoordinate(IsMultiple(coords[0], kPaddedCoordinateMultiple), "coords[0]", coords[0],
                        ", but a padded type starts at a multiple of 128");
    } else if (!coords.empty() && map().interleave == Interleave::kNone) {
      RequireCoordinate(IsMultiple(coords[0] * type.bits, kChunkBits), "coords[0]", coords[0],
                        Cat(", but a box starts at a multiple of 16 bytes, which is ",
                            kChunkBits / type.bits, " elements"));
    }
    if (map().mode == TmaMode::kIm2col && map().rank() >= 3) RequireIm2colStart();
  }

  void RequireIm2colStart() {
    const TensorMap& m = map();
    const Int offset_limit = Int{1} << (m.rank() == 3 ? 16 : m.rank() == 4 ? 8 : 5);
    for (size_t i = 0; i < m.lower_corner.size(); ++i) {
      const size_t dimension = DimensionOfCorner(m, i);
      const Expr& start = issue_.coords[dimension];
      RequireCoordinate(start >= m.lower_corner[i] && start < m.dims[dimension] + m.upper_corner[i],
                        Cat("coords[", dimension, ']'), start,
                        ", which is not between the map's corners");
      if (!issue_.is_load()) {
        RequireCoordinate(m.lower_corner[i] >= 0, Cat("lower_corner[", i, ']'), m.lower_corner[i],
                          ", but a store's corners must lie within the tensor");
        RequireCoordinate(m.upper_corner[i] <= 0, Cat("upper_corner[", i, ']'), m.upper_corner[i],
                          ", but a store's corners must lie within the tensor");
      }
      if (issue_.im2col_offsets.empty()) continue;
      RequireCoordinate(IsBelow(issue_.im2col_offsets[i], offset_limit),
                        Cat("im2col_offsets[", i, ']'), issue_.im2col_offsets[i],
                        Cat(", but at this rank it is between 0 and ", offset_limit - 1),
                        Consequence::kRefusal);
    }
  }

  void RequireNoOverrun(const BoxWalk& walk) {
    if (map().interleave != Interleave::kNone) return;
    const int64_t bits = map().type->bits;
    const Expr row_end_bits = map().dims[0] * bits;
    const Expr extra_bytes = -row_end_bits % kChunkBits / kByteBits;
    part_.requirements.push_back(
        {.rule = Rule::kTmaStoreOverrun,
         .location = coords_location_,
         .claim = Holds{walk.move.index, walk.move.guard,
                        walk.coords[0] + walk.move.run_bits <= row_end_bits},
         .describe =
             [=, extent = map().dims[0]](const Assignment& at) {
               return Cat("the store writes ", Count(at(extra_bytes), "byte"),
                          " of each row beyond dims[0] = ", at(extent),
                          ", since it clips only at multiples of 16 bytes");
             },
         .shown = {{"dims[0]", map().dims[0]}, {"extra_bytes", extra_bytes}},
         .after = {Rule::kTmaCoordinate}});
  }

  const Tensor& Implied(TensorLayout layout, const Expr& base_bytes) {
    return context_.implied_tensors.emplace_back(
        Tensor{.name = map().name,
               .location = coords_location_,
               .type = {shared_->type.name, shared_->type.bits},
               .base_bytes = base_bytes,
               .layout = std::move(layout)});
  }

  const Tensor& GlobalTensor() {
    if (global_) return *global_;
    const int64_t bits = shared_->type.bits;
    TensorLayout layout;
    layout.modes.resize(map().rank());
    layout.modes[geometry_.axes[0].mode] = {{map().dims[0] * map().type->bits / bits, 1}};
    for (int i = 1; i < map().rank(); ++i) {
      layout.modes[geometry_.axes[i].mode] = {
          {map().dims[i], map().strides_bytes[i - 1] * kByteBits / bits}};
    }
    return Implied(std::move(layout), map().address_bytes);
  }

  // Map coordinates, with dimension 0 in bits -> the tensor's.
  std::vector<Expr> InTensor(const Tensor& tensor, const std::vector<Expr>& coords) const {
    std::vector<Expr> coordinate(tensor.layout.rank());
    for (size_t i = 0; i < coords.size(); ++i) {
      const MapGeometry::Axis& axis = geometry_.axes[i];
      coordinate[axis.mode] =
          coordinate[axis.mode] + (i == 0 ? coords[0] / tensor.type.bits : coords[i] * axis.weight);
    }
    return coordinate;
  }

  // The shared tensor may leave out modes along which the box has one element.
  View TileOf(const Tensor& tensor) const {
    std::vector<Expr> corner = issue_.coords;
    corner[0] = corner[0] * map().type->bits;
    View view = View::Leading(tensor, tensor.layout.rank());
    view.origin = InTensor(tensor, corner);
    std::vector<bool> is_flat(view.modes.size(), true);
    for (int i = 0; i < map().rank(); ++i) {
      const int mode = geometry_.axes[i].mode;
      if (!map().box[i].Is(1) || i == 0) is_flat[mode] = false;
      if (i > 0)
        view.step[mode] =
            std::max(view.step[mode], ConcreteValue(map().element_strides[i], "a stride"));
    }
    for (int mode = tensor.layout.rank();
         mode-- > 0 && std::ssize(view.modes) > shared_->layout.rank();) {
      if (!is_flat[mode]) continue;
      view.modes.erase(view.modes.begin() + mode);
      view.step.erase(view.step.begin() + mode);
    }
    if (std::ssize(view.modes) > shared_->layout.rank()) {
      throw InputError(Cat(shared_->name, " needs a mode for each of the box's ", view.modes.size(),
                           " dimensions"),
                       shared_->location);
    }
    return view;
  }

  Transfer TiledTransfer(const BoxWalk& walk, int64_t cta, std::string& group) {
    const Tensor& global = GlobalTensor();
    const EngineTile tile =
        JoinGroup(context_, TileOf(global), *shared_, tma_.shared_bytes, issue_.is_load(), cta);
    Transfer transfer = EngineTransfer(walk.move, tile, issue_.is_load(), coords_location_);
    std::vector<Expr> coords = walk.coords;
    coords[0] = coords[0] + transfer.index.back();
    const std::vector<Expr> element = InTensor(global, coords);
    for (size_t i = 0; i < tile.far.modes.size(); ++i) {
      const int mode = tile.far.modes[i];
      transfer.coordinate.push_back((element[mode] - tile.far.origin[mode]) / tile.far.step[i]);
    }
    transfer.bit_in_element = coords[0] % global.type.bits;
    // What a store writes beyond the edge has a rule of its own.
    if (!issue_.is_load())
      transfer.guard = transfer.guard && coords[0] < map().dims[0] * map().type->bits;
    group = tile.group;
    return transfer;
  }

  // Gathered rows have no one place in the global tensor, so the shared tensor is held to the box
  // itself, as a matrix of rows. Interleaved units are taken in whatever order the tensor has.
  Transfer RowsTransfer(const BoxWalk& walk, int64_t cta, std::string& group) {
    const std::optional<Layout> layout = shared_->layout.Concrete();
    if (!layout || layout->rank() < 2)
      throw InputError(Cat(shared_->name, " must be a matrix with no symbols here"));
    const std::vector<int64_t> shape = {layout->mode(0).size(), layout->mode(1).size()};
    const Tensor& box = Implied(TensorLayout::From(Layout::ColumnMajor(shape)), 0);
    const EngineTile tile = JoinGroup(context_, View::Leading(box, 2), *shared_, tma_.shared_bytes,
                                      issue_.is_load(), cta);
    Transfer transfer = EngineTransfer(walk.move, tile, issue_.is_load(), coords_location_);
    const int64_t bits = shared_->type.bits;
    const Expr bit_in_row = walk.bit_in_row + transfer.index.back();
    if (map().interleave == Interleave::kNone) {
      const int inner = layout->mode(0).leaves()[0].stride == 1 && shape[0] > 1 ? 0 : 1;
      transfer.coordinate =
          Unflatten(Preimage(*layout, tma_.shared_bytes * kByteBits / shared_->type.pitch_bits),
                    layout->mode_sizes());
      transfer.coordinate[inner] = transfer.coordinate[inner] + bit_in_row / bits;
      transfer.coordinate[1 - inner] = transfer.coordinate[1 - inner] + walk.row;
    } else {
      transfer.coordinate = CoordinateAt(*shared_, transfer.end(SharedSide(tma_.direction)).bit);
      context_.program.Assume(
          Cat("the order of interleaved elements within ", shared_->name, " is not checked"));
    }
    transfer.coordinate.resize(2);
    transfer.bit_in_element = bit_in_row % bits;
    transfer.guard = transfer.reads = true;
    transfer.end(GlobalSide(tma_.direction)).bit =
        tile.far.BitAddress(transfer.coordinate) + transfer.bit_in_element;
    group = tile.group;
    return transfer;
  }

  void RequireTile(const BoxWalk& walk, int64_t cta, bool is_first) {
    if (global_ && !RequireSameWidth(*global_, *shared_, shared_->location, part_)) return;
    const bool is_tile =
        map().mode == TmaMode::kTiled && map().interleave == Interleave::kNone && tma_.rows.empty();
    std::string group;
    Transfer transfer = is_tile ? TiledTransfer(walk, cta, group) : RowsTransfer(walk, cta, group);
    const size_t first_new = part_.requirements.size();
    RequireAddressesInside(transfer, SharedSide(tma_.direction), part_);
    RequireRightElements(transfer, part_);
    if (is_first) RequireSeparateElements(transfer, part_);
    for (size_t i = first_new; i < part_.requirements.size(); ++i) {
      std::vector<Rule>& after = part_.requirements[i].after;
      after.insert(after.end(),
                   {Rule::kTmaSharedAddress, Rule::kTmaCoordinate, Rule::kWrongElement});
    }
    context_.Record(std::move(transfer), group, cta);
  }

  Context& context_;
  const StepDecl& decl_;
  const TmaStep& tma_;
  Part& part_;
  MapGeometry geometry_;
  const Tensor* shared_;
  const Tensor* global_;
  Location coords_location_;
  TensorIssue issue_;
};

}  // namespace

void LowerStep(Context& context, const StepDecl& decl, const TmaStep& tma, Step& step, Part& part) {
  TmaLowering(context, decl, tma, part).Run(step);
}

}  // namespace atomcheck
