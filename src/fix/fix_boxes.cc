// Repairs for a box that is too large: the same bytes by a wider type, one more dimension, or more
// boxes.
#include <algorithm>

#include "src/catalogue/tma_tables.h"
#include "src/fix/fixes.h"
#include "src/layout/algebra.h"
#include "src/semantics/tma_moves.h"

namespace atomcheck {
namespace {

constexpr int64_t kLargestBoxExtent = 256;
constexpr int64_t kMostBoxes = 64;

class BoxRepairs {
 public:
  BoxRepairs(const Faulty& faulty, size_t index, Candidates& out)
      : faulty_(faulty),
        decl_(faulty.document.maps[index]),
        map_(faulty.program.tensor_maps[index]),
        box_(ConcreteValues(map_.box, "a box")),
        out_(out) {
    for (size_t i = 0; i < faulty.document.steps.size(); ++i) {
      const StepDecl& step = faulty.document.steps[i];
      const auto* tma = std::get_if<TmaStep>(&step.action);
      if (!tma || tma->map != map_.name) continue;
      uses_.push_back({step, *tma, std::get<TensorIssue>(faulty.program.steps[i].issue).coords,
                       faulty.TensorNamed(step.tensor(SharedSide(tma->direction)))});
    }
  }

  // One instruction first.
  void Run() {
    const bool is_plain = map_.interleave == Interleave::kNone && !decl_.fold &&
                          !decl_.source.Find("recast") && std::ranges::min(box_) >= 1;
    const Int room_bytes = SharedRoomBytes(map_).bounds().low;
    if (!is_plain || room_bytes > faulty_.program.architecture->shared_bytes) return;
    const std::vector<int64_t> piece = LargestPiece();
    const auto first_cut = std::ranges::mismatch(piece, box_).in1 - piece.begin();
    if (first_cut == std::ssize(piece) || piece[first_cut] == 0) return;
    if (map_.mode == TmaMode::kTiled) {
      Recast();
      for (const bool outermost : {false, true})
        FoldInto(static_cast<int>(first_cut), piece[first_cut], outermost);
    }
    Split(piece, false);
    if (map_.mode == TmaMode::kIm2col) return;
    // The rows of a dense box stay in order only if what lies outside the cut comes one at a time.
    std::vector<int64_t> thin = piece;
    std::fill(thin.begin() + first_cut + 1, thin.end(), 1);
    if (thin != piece) Split(thin, false);
    if (first_cut == 0) Split(piece, true);
  }

 private:
  struct Use {
    const StepDecl& decl;
    const TmaStep& tma;
    std::vector<Expr> coords;
    const TensorDecl* shared;
  };

  bool by_tensor() const { return !decl_.tensor.empty(); }
  int ModeOf(int dimension) const {
    return map_.tensor_modes.empty() ? map_.rank() - 1 - dimension : map_.tensor_modes[dimension];
  }

  template <typename T>
  std::vector<Expr> InTensorOrder(const std::vector<T>& by_dimension) const {
    std::vector<Expr> by_mode(by_dimension.size());
    for (int i = 0; i < std::ssize(by_dimension); ++i) by_mode[ModeOf(i)] = by_dimension[i];
    return by_mode;
  }

  // The largest box that divides this one and that the driver takes; 0 where there is none.
  std::vector<int64_t> LargestPiece() const {
    std::vector<int64_t> piece;
    const int64_t bits = map_.type->shared_bits;
    for (size_t i = 0; i < box_.size(); ++i) {
      const int64_t span = i == 0 ? map_.swizzle->span_bytes * kByteBits / bits : 0;
      int64_t extent = i == 1 && map_.mode == TmaMode::kIm2col
                           ? box_[i]
                           : std::min(box_[i], span == 0 ? kLargestBoxExtent : span);
      while (extent > 0 && (box_[i] % extent != 0 || (i == 0 && extent * bits % kChunkBits != 0)))
        --extent;
      piece.push_back(extent);
    }
    return piece;
  }

  // A step that counts in the map's own dimensions needs its coordinates changed with them.
  template <typename Change>
  void ChangeCoords(Editor& editor, Change change) const {
    for (const Use& use : uses_) {
      if (by_tensor() && use.tma.at) continue;
      std::vector<Expr> coords = use.coords;
      change(coords);
      if (use.tma.at) std::ranges::reverse(coords);
      editor.Set(use.decl.source, use.tma.at ? "at" : "coords", TomlList(coords));
    }
  }

  void Offer(std::string summary, const Editor& editor) {
    out_.push_back({std::move(summary), editor.Result(), true});
  }

  bool AllMultiples(int dimension, int64_t factor) const {
    const auto divides = [&](const Expr& value) {
      return by_tensor() ? !IsMultiple(value, factor).Is(0) : IsMultiple(value, factor).Is(1);
    };
    return box_[dimension] % factor == 0 && divides(map_.dims[dimension]) &&
           std::ranges::all_of(uses_, [&](const Use& use) {
             const Expr multiple = IsMultiple(use.coords[dimension], factor);
             return multiple.Is(1) || (by_tensor() && use.tma.at && !multiple.Is(0));
           });
  }

  // Rounding and reductions depend on the type. A NaN fill is the same bits in any floating type.
  void Recast() {
    const bool computes =
        map_.type->rounds_to_tf32 || std::ranges::any_of(uses_, [](const Use& use) {
          return use.tma.delivery.reduction.has_value();
        });
    if (computes || map_.type->bits != map_.type->shared_bits) return;
    for (int64_t bits = std::max(2 * map_.type->bits, kByteBits); bits <= 64; bits *= 2) {
      const int64_t factor = bits / map_.type->bits;
      if (box_[0] / factor > kLargestBoxExtent || !AllMultiples(0, factor)) continue;
      const std::string type = Cat(map_.fill == Fill::kNan ? 'f' : 'u', bits);
      Editor editor = faulty_.Edit();
      editor.Set(decl_.source, by_tensor() && !decl_.source.Find("dtype") ? "recast" : "dtype",
                 Quoted(type));
      if (!by_tensor()) {
        std::vector<Expr> dims = map_.dims, box = map_.box;
        dims[0] = dims[0] / factor;
        box[0] = box[0] / factor;
        editor.Set(decl_.source, "dims", TomlList(dims)).Set(decl_.source, "box", TomlList(box));
      }
      ChangeCoords(editor, [&](std::vector<Expr>& coords) { coords[0] = coords[0] / factor; });
      return Offer(Cat("recast to ", type, ", with an inner box of ", box_[0] / factor), editor);
    }
  }

  void FoldInto(int dimension, int64_t extent, bool outermost) {
    const bool has_outer_rows = Product({box_.begin() + dimension + 1, box_.end()}) > 1;
    if (!AllMultiples(dimension, extent) || (outermost && !has_outer_rows)) return;
    const int place = outermost ? map_.rank() : dimension + 1;
    const auto folded = [&](std::vector<Expr> values, const Expr& inner) {
      values.insert(values.begin() + place, values[dimension] / extent);
      values[dimension] = inner;
      return values;
    };
    Editor editor = faulty_.Edit();
    if (by_tensor()) {
      editor.Set(decl_.source, "fold",
                 Cat("{ mode = ", ModeOf(dimension), ", extent = ", extent,
                     outermost ? ", outermost = true }" : " }"));
    } else {
      std::vector<Expr> strides = map_.strides_bytes;
      strides.insert(strides.begin() + (place - 1), dimension == 0
                                                        ? extent * map_.type->bits / kByteBits
                                                        : strides[dimension - 1] * extent);
      editor.Set(decl_.source, "dims", TomlList(folded(map_.dims, extent)))
          .Set(decl_.source, "strides", TomlList(strides))
          .Set(decl_.source, "box", TomlList(folded(map_.box, extent)));
    }
    if (decl_.source.Find("element_strides")) {
      std::vector<Expr> steps = map_.element_strides;
      steps.insert(steps.begin() + place, 1);
      editor.Set(decl_.source, "element_strides", TomlList(steps));
    }
    ChangeCoords(editor, [&](std::vector<Expr>& coords) { coords = folded(coords, 0); });
    Offer(Cat("fold dimension ", dimension, " into ", extent, " x ", box_[dimension] / extent,
              ", adding dimension ", place, " to the map"),
          editor);
  }

  // Where the piece that starts at `corner` of the box belongs, from the box's own start.
  Expr OffsetBytes(const std::vector<Expr>& corner) const {
    const std::vector<int64_t> outer(box_.begin() + 1, box_.end());
    const Expr row = Flatten({corner.begin() + 1, corner.end()}, outer);
    return PlainSharedBit(map_, Product(outer), row, corner[0] * map_.type->shared_bits) /
           kByteBits;
  }

  // The layout that the pieces leave: a two-dimensional tile in columns as wide as one piece.
  TensorLayout LayoutOfPieces(const TensorDecl& shared, const std::vector<int64_t>& piece) const {
    std::vector<Layout> modes = {
        Coalesce(Layout::FromLeaves({{piece[0], 1}, {box_[0] / piece[0], piece[0] * box_[1]}})),
        Layout(box_[1], piece[0])};
    if (ModeOf(0) == 1) std::swap(modes[0], modes[1]);
    TensorLayout layout = TensorLayout::From(Layout(modes));
    layout.swizzle = map_.swizzle->pattern;
    layout.pointer_bits = shared.type.pitch_bits;
    return layout;
  }

  void Split(const std::vector<int64_t>& piece, bool changes_layout) {
    std::vector<int64_t> counts;
    for (size_t i = 0; i < box_.size(); ++i)
      counts.push_back(piece[i] == 0 ? kMostBoxes + 1 : box_[i] / piece[i]);
    const int64_t boxes = Product(counts);
    if (boxes > kMostBoxes) return;
    Editor editor = faulty_.Edit();
    const std::vector<Expr> extents(piece.begin(), piece.end());
    std::string summary = Cat("split each transfer into ", boxes, " boxes of ", TomlList(extents));
    if (map_.mode == TmaMode::kIm2col) {
      editor.Set(decl_.source, "channels_per_pixel", ToString(piece[0]));
    } else {
      editor.Set(decl_.source, by_tensor() ? "tile" : "box",
                 TomlList(by_tensor() ? InTensorOrder(piece) : extents));
    }
    if (changes_layout) {
      if (map_.rank() != 2 || uses_.size() != 1 || !uses_[0].shared ||
          map_.swizzle->span_bytes == 0)
        return;
      const TensorLayout layout = LayoutOfPieces(*uses_[0].shared, piece);
      editor = WithLayout(editor, *uses_[0].shared, layout);
      summary += Cat(", and lay out ", uses_[0].shared->name, " as ", layout);
    }
    for (const Use& use : uses_) {
      for (int64_t number = 1; number < boxes; ++number) {
        std::vector<Expr> corner = Unflatten(number, counts);
        std::vector<Expr> coords = use.coords;
        for (size_t i = 0; i < corner.size(); ++i) {
          corner[i] = corner[i] * piece[i];
          coords[i] = coords[i] + corner[i];
        }
        const bool follows_tensor = use.shared && !changes_layout && by_tensor() &&
                                    use.shared->layout.rank() == map_.rank();
        const Expr offset_bytes = follows_tensor
                                      ? use.shared->layout.PlainOffset(InTensorOrder(corner)) *
                                            use.shared->type.bits / kByteBits
                                      : OffsetBytes(corner);
        Entries entries = editor.EntriesOf(use.decl.source);
        std::erase_if(entries, [](const auto& entry) {
          return entry.first == "at" || entry.first == "coords" || entry.first == "offset" ||
                 entry.first == "smem";
        });
        entries.emplace_back(use.tma.at ? "at" : "coords",
                             TomlList(use.tma.at ? InTensorOrder(coords) : coords));
        entries.emplace_back(use.shared ? "offset" : "smem",
                             TomlValue(use.tma.shared_bytes + offset_bytes));
        editor.AddStepAfter(use.decl.source, entries);
      }
    }
    Offer(summary, editor);
  }

  const Faulty& faulty_;
  const MapDecl& decl_;
  const TensorMap& map_;
  std::vector<int64_t> box_;
  std::vector<Use> uses_;
  Candidates& out_;
};

}  // namespace

void ProposeSmallerBoxes(const Faulty& faulty, size_t map_index, Candidates& out) {
  BoxRepairs(faulty, map_index, out).Run();
}

}  // namespace atomcheck
