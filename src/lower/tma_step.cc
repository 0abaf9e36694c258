// A tensor copy: its coordinates, and the tile that it must leave in shared memory.
#include <algorithm>

#include "src/layout/preimage.h"
#include "src/lower/engine.h"
#include "src/lower/stages.h"
#include "src/lower/stray_boxes.h"

namespace atomcheck {
namespace {

class TmaLowering {
 public:
  TmaLowering(Context& context, const StepDecl& decl, const TmaStep& tma, Part& part)
      : context_(context), decl_(decl), tma_(tma), part_(part) {
    const LoweredMap& lowered = context.maps.at(tma.map);
    geometry_ = lowered.geometry;
    shared_ = context.program.FindTensor(decl.tensor(SharedSide(tma.direction)));
    global_ = context.program.FindTensor(decl.tensor(GlobalSide(tma.direction)));
    coords_location_ = decl.source.LocationOf(tma.at ? "at" : "coords");
    issue_ = {.map = lowered.map,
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
    TensorMeaning meaning = MeaningOf(issue_, context_.program, Source(), part_);
    const std::optional<BoxWalk> walk = std::move(meaning.walk);
    context_.Adopt(std::move(meaning), step);
    if (!walk || geometry_.refused) return;
    RequireNoOverrun(issue_, *walk, coords_location_, part_);
    WarnOfBoxOutsideMap(issue_, context_.document, coords_location_, part_);
    if (walk->move.rounds_to_tf32) {
      part_.Warn(Rule::kTmaRounding, decl_.source.LocationOf("tma_load"),
                 Cat("a ", map().type->name,
                     " load rounds each element to 10 bits of mantissa; "
                     "use dtype = \"f32\" to copy the bits"));
    }
    if (!shared_) return;
    for (const Leg& leg : LegsOf(step)) RequireTile(*walk, leg);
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

  EngineSource Source() const {
    EngineSource source = SourceOfEngine(decl_, tma_.delivery, Cat("tma_", tma_.direction));
    source.coords = coords_location_;
    OnSide(SharedSide(tma_.direction), source.from_address, source.to_address) =
        shared_ && !decl_.source.Find("offset")
            ? shared_->location
            : decl_.source.LocationOf(shared_ ? "offset" : "smem");
    return source;
  }

  // Steps with one map get the same tensor, so that they can fill a tile together.
  const Tensor& Implied(TensorLayout layout, const Expr& base_bytes) {
    Tensor tensor{.name = map().name,
                  .location = coords_location_,
                  .type = {shared_->type.name, shared_->type.bits},
                  .base_bytes = base_bytes,
                  .layout = std::move(layout)};
    std::deque<Tensor>& implied = context_.implied_tensors;
    const auto known = std::ranges::find_if(implied, [&](const Tensor& other) {
      return other.name == tensor.name && HaveOneGeometry(other, tensor);
    });
    return known == implied.end() ? implied.emplace_back(std::move(tensor)) : *known;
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
    std::vector<BoxMode> box(view.modes.size());
    for (int i = 0; i < map().rank(); ++i) {
      const int mode = geometry_.axes[i].mode;
      const int64_t stride = i == 0 ? 1 : ConcreteValue(map().element_strides[i], "a stride");
      const Expr extent =
          i == 0 ? map().box[0] * map().type->bits / tensor.type.bits : map().box[i];
      view.step[mode] = std::max(view.step[mode], stride);
      box[mode].elements *= CeilDiv<Int>(extent.bounds().low, view.step[mode]);
      if (!map().box[i].Is(1) || i == 0) box[mode].is_flat = false;
    }
    DropFlatModes(view, box, *shared_,
                  LeastRankOfBox(context_.document, context_.program, *shared_, tma_.shared_bytes));
    if (std::ssize(view.modes) > shared_->layout.rank()) {
      throw InputError(Cat(shared_->name, " needs a mode for each of the box's ", view.modes.size(),
                           " dimensions"),
                       shared_->location);
    }
    AssumeStagesOverBatch(view, View::Leading(*shared_, view.modes.size()), context_.program);
    return view;
  }

  Transfer TiledTransfer(const BoxWalk& walk, const EngineTile& tile) const {
    const Tensor& global = *tile.far.tensor;
    Transfer transfer = EngineTransfer(walk.move, tile, tma_.direction, coords_location_);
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
    return transfer;
  }

  // Gathered rows have no one place in the global tensor, so the shared tensor is held to the box
  // itself, as a matrix of rows. Interleaved units are taken in whatever order the tensor has.
  View StandIn() {
    const std::optional<Layout> layout = shared_->layout.Concrete();
    if (!layout || layout->rank() < 2)
      throw InputError(Cat(shared_->name, " must be a matrix with no symbols here"));
    const std::vector<int64_t> shape = {layout->mode(0).size(), layout->mode(1).size()};
    return View::Leading(Implied(TensorLayout::From(Layout::ColumnMajor(shape)), 0), 2);
  }

  Transfer RowsTransfer(const BoxWalk& walk, const EngineTile& tile) {
    const Layout layout = shared_->ConcreteLayout();
    Transfer transfer = EngineTransfer(walk.move, tile, tma_.direction, coords_location_);
    const int64_t bits = shared_->type.bits;
    const Expr bit_in_row = walk.bit_in_row + transfer.index.back();
    if (map().interleave == Interleave::kNone) {
      const int inner = layout.mode(0).leaves()[0].stride == 1 && tile.shape[0] > 1 ? 0 : 1;
      transfer.coordinate =
          Unflatten(Preimage(layout, tma_.shared_bytes * kByteBits / shared_->type.pitch_bits),
                    layout.mode_sizes());
      transfer.coordinate[inner] = transfer.coordinate[inner] + bit_in_row / bits;
      transfer.coordinate[1 - inner] = transfer.coordinate[1 - inner] + walk.row;
    } else {
      transfer.coordinate = shared_->CoordinateAt(transfer.end(SharedSide(tma_.direction)).bit);
      context_.program.Assume(
          Cat("the order of interleaved elements within ", shared_->name, " is not checked"));
    }
    transfer.coordinate.resize(2);
    transfer.bit_in_element = bit_in_row % bits;
    transfer.guard = transfer.reads = transfer.has_stand_in = true;
    transfer.end(GlobalSide(tma_.direction)).bit =
        tile.far.BitAddress(transfer.coordinate) + transfer.bit_in_element;
    return transfer;
  }

  void RequireTile(const BoxWalk& walk, const Leg& leg) {
    if (global_ && !RequireSameWidth(*global_, *shared_, shared_->location, part_)) return;
    const bool is_tile =
        map().mode == TmaMode::kTiled && map().interleave == Interleave::kNone && tma_.rows.empty();
    const EngineTile tile = TileOfBox(context_, is_tile ? TileOf(GlobalTensor()) : StandIn(),
                                      *shared_, tma_.shared_bytes, tma_.direction, leg);
    Transfer transfer = is_tile ? TiledTransfer(walk, tile) : RowsTransfer(walk, tile);
    const size_t first_new = part_.requirements.size();
    RequireAddressesInside(transfer, SharedSide(tma_.direction), part_);
    RequireRightElements(transfer, part_);
    RequireSeparateElements(transfer, part_);
    for (size_t i = first_new; i < part_.requirements.size(); ++i) {
      std::vector<Rule>& after = part_.requirements[i].after;
      after.insert(after.end(),
                   {Rule::kTmaSharedAddress, Rule::kTmaCoordinate, Rule::kWrongElement});
    }
    context_.fills.Add(context_.step(), tile.contribution, std::move(transfer));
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
