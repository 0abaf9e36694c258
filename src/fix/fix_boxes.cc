// Repairs for a box that is too large: the same bytes by a wider type, one more dimension, or more
// boxes.
#include <algorithm>

#include "src/catalogue/tma_tables.h"
#include "src/fix/proposals.h"
#include "src/fix/same_bytes.h"
#include "src/layout/algebra.h"
#include "src/lower/lower.h"
#include "src/semantics/tma_moves.h"

namespace atomcheck {
namespace {

constexpr int64_t kLargestBoxExtent = 256;
constexpr int64_t kMostBoxes = 64;
constexpr int64_t kWidestTypeBits = 64;

// A box that is wider than its swizzle lands as columns of that width, one after another.
enum class SharedLayout : uint8_t { kAsItIs, kInColumns };

struct Recast {
  int64_t bits;
};
struct FoldOnce {
  int dimension;
  int64_t extent;
  bool outermost;
};
struct Split {
  std::vector<int64_t> piece;
};
struct Repair {
  std::variant<Recast, FoldOnce, Split> way;
  SharedLayout layout = SharedLayout::kAsItIs;
};

class Box {
 public:
  Box(const Version& faulty, size_t index)
      : decl_(faulty.document.maps[index]),
        map_(faulty.program.tensor_maps[index]),
        global_(faulty.FindTensor(decl_.tensor)),
        box_(ConcreteValues(map_.box, "a box")) {
    for (const size_t i : faulty.UsesOfMap(map_.name)) {
      const StepDecl& step = faulty.document.steps[i];
      const auto& tma = std::get<TmaStep>(step.action);
      uses_.push_back({faulty.step_ids[i], tma,
                       std::get<TensorIssue>(faulty.program.steps[i].issue).coords,
                       faulty.FindTensor(step.tensor(SharedSide(tma.direction)))});
    }
  }

  // Fewest instructions first.
  std::vector<Repair> Repairs() const {
    const bool is_recast = global_ && global_->type.bits != map_.type->bits;
    const bool is_reshaped = is_recast || decl_.fold || map_.interleave != Interleave::kNone;
    if (is_reshaped || std::ranges::min(box_) < 1) return {};
    const std::vector<int64_t> piece = LargestPiece();
    const int cut = static_cast<int>(std::ranges::mismatch(piece, box_).in1 - piece.begin());
    if (cut == std::ssize(piece) || piece[cut] == 0) return {};
    if (map_.mode == TmaMode::kIm2col) return {{Split{piece}}};
    std::vector<Repair> repairs;
    if (const std::optional<Recast> recast = NarrowestRecast()) repairs.push_back({*recast});
    const bool can_fold = IsMultipleThroughout(cut, piece[cut]);
    const bool has_outer_rows = Product({box_.begin() + cut + 1, box_.end()}) > 1;
    if (can_fold) repairs.push_back({FoldOnce{cut, piece[cut], false}});
    if (can_fold && has_outer_rows) repairs.push_back({FoldOnce{cut, piece[cut], true}});
    repairs.push_back({Split{piece}});
    // The rows of a dense box stay in order only if what lies outside the cut comes one at a time.
    std::vector<int64_t> thin = piece;
    std::fill(thin.begin() + cut + 1, thin.end(), 1);
    if (thin != piece) repairs.push_back({Split{thin}});
    if (cut != 0 || !CanLayOutInColumns()) return repairs;
    if (can_fold) repairs.push_back({FoldOnce{cut, piece[cut], true}, SharedLayout::kInColumns});
    repairs.push_back({Split{piece}, SharedLayout::kInColumns});
    return repairs;
  }

  // None if it takes too many boxes.
  Changes ChangesFor(const Repair& repair) const {
    const auto* split = std::get_if<Split>(&repair.way);
    if (split && Product(CountsOf(*split)) > kMostBoxes) return {};
    Changes changes = {
        std::visit([&](const auto& way) { return Make(way, repair.layout); }, repair.way)};
    if (repair.layout == SharedLayout::kAsItIs) return changes;
    std::vector<const TensorDecl*> laid_out;
    for (const Use& use : uses_) {
      if (std::ranges::contains(laid_out, use.shared)) continue;
      laid_out.push_back(use.shared);
      changes.push_back(LayOut(use.shared->name, InColumns(*use.shared)));
    }
    return changes;
  }

 private:
  struct Use {
    StepId id;
    const TmaStep& tma;
    std::vector<Expr> coords;  // In the map's dimensions.
    const TensorDecl* shared;
  };

  int ModeOf(int dimension) const {
    return map_.tensor_modes.empty() ? map_.rank() - 1 - dimension : map_.tensor_modes[dimension];
  }

  std::vector<Expr> InTensorOrder(const std::vector<Expr>& by_dimension) const {
    std::vector<Expr> by_mode(by_dimension.size());
    for (int i = 0; i < std::ssize(by_dimension); ++i) by_mode[ModeOf(i)] = by_dimension[i];
    return by_mode;
  }

  // The largest box that divides this one and that the driver takes; 0 where there is none.
  std::vector<int64_t> LargestPiece() const {
    const int64_t bits = map_.type->shared_bits;
    const int64_t span = map_.swizzle->span_bytes * kByteBits / bits;
    const auto largest_divisor = [](int64_t whole, int64_t limit, int64_t unit) {
      int64_t extent = std::min(whole, limit) / unit * unit;
      while (extent > 0 && whole % extent != 0) extent -= unit;
      return extent;
    };
    std::vector<int64_t> piece = {largest_divisor(box_[0], span == 0 ? kLargestBoxExtent : span,
                                                  kChunkBits / Narrow(Gcd(kChunkBits, bits)))};
    for (size_t i = 1; i < box_.size(); ++i)
      piece.push_back(
          map_.mode == TmaMode::kIm2col ? box_[i] : largest_divisor(box_[i], kLargestBoxExtent, 1));
    return piece;
  }

  // Where a tensor gives the map, what may not divide is left for verification to find.
  bool IsMultipleThroughout(int dimension, int64_t factor) const {
    const auto divides = [&](const Expr& value, bool is_verified) {
      const Expr multiple = IsMultiple(value, factor);
      return is_verified ? !multiple.Is(0) : multiple.Is(1);
    };
    return box_[dimension] % factor == 0 && divides(map_.dims[dimension], global_) &&
           std::ranges::all_of(uses_, [&](const Use& use) {
             return divides(use.coords[dimension], global_ && use.tma.at);
           });
  }

  // Rounding and reductions depend on the type.
  std::optional<Recast> NarrowestRecast() const {
    const bool reduces = std::ranges::any_of(
        uses_, [](const Use& use) { return use.tma.delivery.reduction.has_value(); });
    const bool is_padded = map_.type->bits != map_.type->shared_bits;
    if (reduces || map_.type->rounds_to_tf32 || is_padded) return std::nullopt;
    for (int64_t bits = std::max(2 * map_.type->bits, kByteBits); bits <= kWidestTypeBits;
         bits *= 2) {
      const int64_t factor = bits / map_.type->bits;
      if (box_[0] / factor <= kLargestBoxExtent && IsMultipleThroughout(0, factor))
        return Recast{bits};
    }
    return std::nullopt;
  }

  // Gives the map this shape. A step that counts in the map's own dimensions moves with them.
  Change Reshape(std::string words, const MapDecl& shape,
                 const std::function<std::vector<Expr>(std::vector<Expr>)>& move_coords) const {
    std::vector<std::pair<StepId, std::vector<Expr>>> starts;
    for (const Use& use : uses_) {
      if (global_ && use.tma.at) continue;
      std::vector<Expr>& coords = starts.emplace_back(use.id, move_coords(use.coords)).second;
      if (use.tma.at) std::ranges::reverse(coords);
    }
    return {std::move(words), [=](Draft& draft) {
              MapDecl& decl = draft.map(shape.map.name);
              const auto geometry = [](auto& d) {
                return std::tie(d.fold, d.map.type, d.map.dims, d.map.strides_bytes, d.map.box,
                                d.map.element_strides);
              };
              geometry(decl) = geometry(shape);
              for (const auto& [id, coords] : starts) {
                auto& tma = draft.action<TmaStep>(id);
                (tma.at ? tma.at : tma.coords) = coords;
              }
            }};
  }

  // A NaN fill is the same bits in any floating type.
  Change Make(const Recast& recast, SharedLayout) const {
    const int64_t factor = recast.bits / map_.type->bits;
    const auto narrowed = [factor](std::vector<Expr> values) {
      values[0] = values[0] / factor;
      return values;
    };
    MapDecl shape = decl_;
    shape.map.type = &FindTmaType(Cat(map_.fill == Fill::kNan ? 'f' : 'u', recast.bits));
    if (!global_) {
      shape.map.dims = narrowed(map_.dims);
      shape.map.box = narrowed(map_.box);
    }
    return Reshape(
        Cat("recast to ", shape.map.type->name, ", with an inner box of ", box_[0] / factor), shape,
        narrowed);
  }

  Change Make(const FoldOnce& fold, SharedLayout) const {
    const auto [dimension, extent, outermost] = fold;
    const int place = outermost ? map_.rank() : dimension + 1;
    const auto folded = [&](std::vector<Expr> values, const Expr& inner) {
      values.insert(values.begin() + place, values[dimension] / extent);
      values[dimension] = inner;
      return values;
    };
    MapDecl shape = decl_;
    TensorMap& map = shape.map;
    map.element_strides.insert(map.element_strides.begin() + place, 1);
    if (global_) {
      shape.fold = Fold{ModeOf(dimension), extent, outermost};
    } else {
      const Expr stride_bytes = dimension == 0 ? extent * map.type->bits / kByteBits
                                               : map.strides_bytes[dimension - 1] * extent;
      map.strides_bytes.insert(map.strides_bytes.begin() + (place - 1), stride_bytes);
      map.dims = folded(map.dims, extent);
      map.box = folded(map.box, extent);
    }
    return Reshape(Cat("fold dimension ", dimension, " into ", extent, " x ",
                       box_[dimension] / extent, ", adding dimension ", place, " to the map"),
                   shape, [&](std::vector<Expr> coords) { return folded(std::move(coords), 0); });
  }

  std::vector<int64_t> CountsOf(const Split& split) const {
    std::vector<int64_t> counts(box_.size());
    std::ranges::transform(box_, split.piece, counts.begin(), std::divides());
    return counts;
  }

  // Where the piece that starts at `corner` of the box belongs, from the box's own start.
  Expr OffsetBytes(const Use& use, const std::vector<Expr>& corner, SharedLayout layout) const {
    if (layout == SharedLayout::kAsItIs && global_ && use.shared &&
        use.shared->layout.rank() >= map_.rank()) {
      std::vector<Expr> coordinate = InTensorOrder(corner);
      coordinate.resize(use.shared->layout.rank());
      return use.shared->layout.PlainOffset(coordinate) * use.shared->type.bits / kByteBits;
    }
    const std::vector<int64_t> outer(box_.begin() + 1, box_.end());
    const Expr row = Flatten({corner.begin() + 1, corner.end()}, outer);
    return PlainSharedBit(map_, Product(outer), row, corner[0] * map_.type->shared_bits) /
           kByteBits;
  }

  std::vector<TmaStep> LaterPieces(const Use& use, const Split& split, SharedLayout layout) const {
    const std::vector<int64_t> counts = CountsOf(split);
    std::vector<TmaStep> pieces;
    for (int64_t number = 1; number < Product(counts); ++number) {
      std::vector<Expr> corner = Unflatten(number, counts);
      std::vector<Expr> coords = use.coords;
      for (size_t i = 0; i < corner.size(); ++i) {
        corner[i] = corner[i] * split.piece[i];
        coords[i] = coords[i] + corner[i];
      }
      TmaStep& piece = pieces.emplace_back(use.tma);
      (piece.at ? piece.at : piece.coords) = piece.at ? InTensorOrder(coords) : coords;
      piece.shared_bytes = piece.shared_bytes + OffsetBytes(use, corner, layout);
    }
    return pieces;
  }

  Change Make(const Split& split, SharedLayout layout) const {
    const std::vector<Expr> box(split.piece.begin(), split.piece.end());
    std::vector<std::pair<StepId, std::vector<TmaStep>>> pieces;
    pieces.reserve(uses_.size());
    for (const Use& use : uses_) pieces.emplace_back(use.id, LaterPieces(use, split, layout));
    return {Cat("split each transfer into ", Product(CountsOf(split)), " boxes of ", ListText(box)),
            [pieces, name = map_.name, extents = global_ ? InTensorOrder(box) : box](Draft& draft) {
              MapDecl& decl = draft.map(name);
              (decl.tensor.empty() ? decl.map.box : decl.tile) = extents;
              for (const auto& [id, later] : pieces) draft.RepeatTransfer(id, later);
            }};
  }

  bool CanLayOutInColumns() const {
    const auto holds_whole_boxes = [&](const Use& use) {
      if (!use.shared || use.shared->layout.rank() < 2) return false;
      const std::vector<Expr> shape = use.shared->layout.shape();
      return IsMultiple(shape[ModeOf(0)], box_[0]).Is(1) &&
             IsMultiple(shape[ModeOf(1)], box_[1]).Is(1);
    };
    return map_.rank() == 2 && map_.swizzle->span_bytes != 0 && !uses_.empty() &&
           std::ranges::all_of(uses_, holds_whole_boxes);
  }

  // Each box in columns as wide as one piece. The boxes of a tile go down and then across, and each
  // stage stays where it is.
  TensorLayout InColumns(const TensorDecl& shared) const {
    const std::vector<int64_t> shape = ConcreteValues(shared.layout.shape(), "an extent");
    const int64_t width = LargestPiece()[0], box_size = box_[0] * box_[1];
    const int64_t boxes_down = shape[ModeOf(1)] / box_[1],
                  boxes_across = shape[ModeOf(0)] / box_[0];
    std::vector<Layout> modes(kMatrixRank);
    modes[ModeOf(0)] = Coalesce(Layout::FromLeaves(
        {{width, 1}, {box_[0] / width, width * box_[1]}, {boxes_across, box_size * boxes_down}}));
    modes[ModeOf(1)] = Coalesce(Layout::FromLeaves({{box_[1], width}, {boxes_down, box_size}}));
    TensorLayout layout = TensorLayout::From(Layout(modes));
    layout.modes.insert(layout.modes.end(), shared.layout.modes.begin() + kMatrixRank,
                        shared.layout.modes.end());
    layout.swizzle = map_.swizzle->pattern;
    layout.pointer_bits = shared.type.pitch_bits;
    return layout;
  }

  const MapDecl& decl_;
  const TensorMap& map_;
  const TensorDecl* global_;  // If a tensor gives the map.
  std::vector<int64_t> box_;
  std::vector<Use> uses_;
};

// A map that no step uses has nothing to be compared by, so it is given one load.
bool KeepsBytesOfLoad(const Version& faulty, size_t index, const Repair& repair,
                      std::vector<Expr> coords) {
  Document probed = faulty.document;
  probed.steps = {
      {.from = probed.maps[index].tensor,
       .action = TmaStep{.map = probed.maps[index].map.name, .coords = std::move(coords)}}};
  const Program before = Lower(probed);
  Draft draft(probed);
  for (const Change& change : Box({probed, before, draft.step_ids()}, index).ChangesFor(repair))
    change.make(draft);
  return LeavesSameBytes(before, Lower(draft.document()));
}

bool KeepsBytesAtCorners(const Version& faulty, size_t index, const Repair& repair) {
  const TensorMap& map = faulty.program.tensor_maps[index];
  const std::vector<Expr> first(map.rank());
  std::vector<Expr> last = first;
  for (size_t i = 0; i < last.size() && map.mode == TmaMode::kTiled; ++i)
    last[i] = (map.dims[i] - 1) / map.box[i] * map.box[i];
  try {
    return KeepsBytesOfLoad(faulty, index, repair, first) &&
           KeepsBytesOfLoad(faulty, index, repair, last);
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

void ProposeSmallerBoxes(const Version& faulty, size_t map_index, Proposals& out) {
  const TensorMap& map = faulty.program.tensor_maps[map_index];
  if (SharedRoomBytes(map).bounds().low > faulty.program.architecture->shared_bytes) return;
  const Box box(faulty, map_index);
  const bool is_used = !faulty.UsesOfMap(map.name).empty();
  for (const Repair& repair : box.Repairs()) {
    Changes changes = box.ChangesFor(repair);
    if (!changes.empty() && (is_used || KeepsBytesAtCorners(faulty, map_index, repair)))
      out.Add({std::move(changes)});
  }
}

}  // namespace atomcheck
