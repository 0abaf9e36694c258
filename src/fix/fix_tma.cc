// Fixes for tensor maps and transfers that keep the box as it is.
#include <algorithm>

#include "src/catalogue/tma_tables.h"
#include "src/fix/intent.h"
#include "src/fix/proposals.h"
#include "src/layout/algebra.h"
#include "src/semantics/derive_descriptor.h"

namespace atomcheck {
namespace {

constexpr int64_t kMostAddedBoxes = 16;

int64_t AlignBytes(const TensorMap& map) {
  const bool is_padded = map.type->bits != map.type->shared_bits;
  return map.interleave == Interleave::k32Bytes || is_padded ? 32 : 16;
}

Expr RoundedUp(const Expr& value, int64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

template <typename T>
Change SetOnMap(const TensorMap& map, std::string words, T TensorMap::* member, const T& value) {
  return {std::move(words),
          [=, name = map.name](Draft& draft) { draft.map(name).map.*member = value; }};
}

Change PadStrides(const TensorMap& map) {
  const std::vector<int64_t> old = ConcreteValues(map.strides_bytes, "a stride");
  std::vector<Expr> strides;
  for (size_t i = 0; i < old.size(); ++i) {
    // A stride that counts whole rows grows with them.
    const bool counts_rows =
        i > 0 && !map.dims[i].Is(1) && old[i - 1] > 0 && old[i] % old[i - 1] == 0;
    strides.push_back(counts_rows ? strides.back() * (old[i] / old[i - 1])
                                  : RoundedUp(old[i], AlignBytes(map)));
  }
  return SetOnMap(map, Cat("pad the tensor so that its strides are ", ListText(strides), " bytes"),
                  &TensorMap::strides_bytes, strides);
}

// Only where a shared tensor says what the bytes are meant to look like.
void ProposeWiderSwizzle(const Version& faulty, const TensorMap& map, Proposals& out) {
  for (const size_t use : faulty.UsesOfMap(map.name)) {
    const Step& step = faulty.program.steps[use];
    const Tensor* shared = faulty.program.FindTensor(
        step.tensor(SharedSide(std::get<TensorIssue>(step.issue).direction)));
    const DescriptorMode* mode = shared ? ModeOfSwizzle(*shared) : nullptr;
    if (mode && mode->swizzle != map.swizzle) return out.Add({{UseSwizzle(map, *mode->swizzle)}});
  }
}

void ProposeForMap(const Version& faulty, Rule rule, size_t index, Proposals& out) {
  const TensorMap& map = faulty.program.tensor_maps[index];
  const TensorDecl* tensor = faulty.FindTensor(faulty.document.maps[index].tensor);
  switch (rule) {
    case Rule::kTmaSwizzleSpan:
      ProposeWiderSwizzle(faulty, map, out);
      [[fallthrough]];
    case Rule::kTmaBox:
      return ProposeSmallerBoxes(faulty, index, out);
    case Rule::kTmaStride:
      if (tensor) return ProposePitch(faulty, *tensor, AlignBytes(map) * kByteBits, out);
      return out.Add({{PadStrides(map)}});
    case Rule::kTmaFill:
      return out.Add({{SetOnMap(map, "fill with zero", &TensorMap::fill, Fill::kZero)}});
    case Rule::kTmaAddress:
      if (tensor) return;
      return out.Add(
          {{SetOnMap(map, Cat("align the tensor to ", AlignBytes(map), " bytes"),
                     &TensorMap::address_bytes, RoundedUp(map.address_bytes, AlignBytes(map)))}});
    case Rule::kTmaInnerBox: {
      if (tensor || map.mode != TmaMode::kTiled) return;
      std::vector<Expr> box = map.box;
      box[0] = RoundedUp(box[0], kChunkBits / map.type->shared_bits);
      return out.Add({{SetOnMap(map, "widen the box to " + ListText(box), &TensorMap::box, box)}});
    }
    default:
      return;
  }
}

class TransferRemedies {
 public:
  TransferRemedies(const Version& faulty, size_t index, Proposals& out)
      : faulty_(faulty),
        id_(faulty.step_ids[index]),
        tma_(std::get<TmaStep>(faulty.document.steps[index].action)),
        decl_(faulty.document.maps[faulty.IndexOfMap(tma_.map)]),
        shared_(faulty.FindTensor(faulty.document.steps[index].tensor(SharedSide(tma_.direction)))),
        out_(out) {}

  void For(Rule rule) {
    switch (rule) {
      case Rule::kTmaSharedAddress:
        OffsetsInBytes();
        return AlignedBuffer();
      case Rule::kWrongElement:
        AlignedBuffer();
        PlaceInTile();
        [[fallthrough]];
      case Rule::kOutOfBounds:
        OffsetsInBytes();
        [[fallthrough]];
      case Rule::kBankConflict:
        return Swizzles();
      case Rule::kNotCovered:
        OffsetsInBytes();
        return RestOfTile();
      case Rule::kTmaStoreOverrun:
        return OwnedPadding();
      default:
        return;
    }
  }

 private:
  void AlignedBuffer() {
    const int64_t bytes = std::max(kTmaSharedAlignBytes, decl_.map.swizzle->pattern.period());
    const std::string words = Cat("align the buffer to ", bytes, " bytes");
    if (shared_ && shared_->address_bytes) {
      out_.Add(words, [bytes, name = shared_->name](Draft& draft) {
        std::optional<int64_t>& address = draft.tensor(name).address_bytes;
        address = RoundUp(*address, bytes);
      });
    } else if (!shared_ && tma_.shared_bytes.constant()) {
      out_.Add(words, [bytes, id = id_](Draft& draft) {
        Expr& address = draft.action<TmaStep>(id).shared_bytes;
        address = RoundedUp(address, bytes);
      });
    }
  }

  void OwnedPadding() {
    if (!decl_.tensor.empty() || !decl_.map.dims[0].constant()) return;
    const std::vector<Expr> dims = DimsAsStored(decl_.map);
    out_.Add({{SetOnMap(decl_.map, Cat("own the padding: make dims[0] ", dims[0]), &TensorMap::dims,
                        dims)}});
  }

  // For offsets that were given in elements.
  void OffsetsInBytes() {
    const int64_t element_bytes = shared_ ? shared_->type.pitch_bits / kByteBits : 0;
    if (element_bytes < 2) return;
    out_.Add(Cat("count each offset into ", shared_->name, " in bytes, multiplying it by ",
                 element_bytes),
             [element_bytes, name = shared_->name](Draft& draft) {
               for (StepDecl& step : draft.document().steps) {
                 auto* tma = std::get_if<TmaStep>(&step.action);
                 if (tma && step.tensor(SharedSide(tma->direction)) == name)
                   tma->shared_bytes = tma->shared_bytes * element_bytes;
               }
             });
  }

  // From the shared tensor's base to the element at this coordinate of its first modes.
  Expr OffsetBytes(std::vector<Expr> coordinate) const {
    coordinate.resize(shared_->layout.rank());
    return shared_->layout.PlainOffset(coordinate) * shared_->type.pitch_bits / kByteBits;
  }

  // For a later box of a tile: it lies as far from the first in the tile as it does in the tensor.
  void PlaceInTile() {
    const StepDecl& first_step = faulty_.document.steps[faulty_.UsesOfMap(tma_.map).front()];
    const auto& first = std::get<TmaStep>(first_step.action);
    if (!shared_ || !tma_.at || !first.at ||
        first_step.tensor(SharedSide(tma_.direction)) != shared_->name)
      return;
    std::vector<Expr> distance(tma_.at->size());
    std::ranges::transform(
        *tma_.at, *first.at, distance.begin(),
        [](const Expr& at, const Expr& start) { return Assignment()(at - start); });
    const Expr offset_bytes = first.shared_bytes + OffsetBytes(distance);
    out_.Add(Cat("in ", id_, ", use offset = ", offset_bytes),
             [offset_bytes, id = id_](Draft& draft) {
               draft.action<TmaStep>(id).shared_bytes = offset_bytes;
             });
  }

  // For a tile that is several boxes, of which only the first is loaded.
  void RestOfTile() {
    const bool is_lone_load =
        tma_.direction == Direction::kLoad && faulty_.UsesOfMap(tma_.map).size() == 1;
    if (!is_lone_load || !shared_ || !tma_.at || decl_.tile.empty()) return;
    const std::vector<int64_t> box = ConcreteValues(decl_.tile, "a tile");
    const std::vector<int64_t> shape = ConcreteValues(shared_->layout.shape(), "an extent");
    if (shape.size() < box.size() || std::ranges::min(box) < 1) return;
    std::vector<int64_t> counts(box.size());
    std::ranges::transform(box, shape, counts.begin(),
                           [](int64_t b, int64_t s) { return CeilDiv(s, b); });
    const int64_t boxes = Product(counts);
    if (boxes > kMostAddedBoxes) return;
    std::vector<TmaStep> rest;
    for (int64_t number = 1; number < boxes; ++number) {
      TmaStep& load = rest.emplace_back(tma_);
      std::vector<Expr> corner = Unflatten(number, counts);
      for (size_t i = 0; i < box.size(); ++i) {
        corner[i] = corner[i] * box[i];
        (*load.at)[i] = (*load.at)[i] + corner[i];
      }
      load.shared_bytes = load.shared_bytes + OffsetBytes(corner);
    }
    out_.Add(Cat("load the rest of ", shared_->name, " too"),
             [rest, id = id_](Draft& draft) { draft.RepeatTransfer(id, rest); });
  }

  // Makes the map's swizzle and the shared tensor's agree: by changing the map, the tensor, or
  // both.
  void Swizzles() {
    if (!shared_) return;
    std::vector<const TmaSwizzle*> swizzles;
    for (const TmaSwizzle& swizzle : AllTmaSwizzles()) {
      if (std::ranges::contains(swizzle.architectures, faulty_.program.architecture))
        swizzles.push_back(&swizzle);
    }
    for (const TmaSwizzle* swizzle : swizzles) {
      if (swizzle == decl_.map.swizzle) continue;
      // A swizzle of the address itself is the same wherever the tensor lies.
      Changes changes = {UseSwizzle(decl_.map, *swizzle)};
      if (shared_->layout.pointer_bits == 0) AddAlignment(*swizzle, changes);
      out_.Add({changes});
    }
    std::ranges::stable_sort(swizzles, std::greater(), &TmaSwizzle::span_bytes);
    for (const TmaSwizzle* swizzle : swizzles) {
      Changes changes;
      if (swizzle != decl_.map.swizzle) changes.push_back(UseSwizzle(decl_.map, *swizzle));
      changes.push_back(LayOut(shared_->name, SwizzledBy(*swizzle)));
      AddAlignment(*swizzle, changes);
      // To stay swizzled, a tile that is wider than any swizzle must have its box cut as well.
      const bool stays_swizzled = swizzle == swizzles.front() && shared_->layout.swizzle.bits != 0;
      out_.Add({changes, stays_swizzled ? std::optional(Rule::kTmaSwizzleSpan) : std::nullopt});
    }
  }

  TensorLayout SwizzledBy(const TmaSwizzle& swizzle) const {
    TensorLayout layout = shared_->layout;
    layout.pointer_bits = 0;
    layout.map = nullptr;
    layout.swizzle = swizzle.pattern;
    layout.swizzle.base += BitLength(kByteBits) - BitLength(shared_->type.pitch_bits);
    return layout;
  }

  void AddAlignment(const TmaSwizzle& swizzle, Changes& changes) const {
    const int64_t period_bytes = swizzle.pattern.period();
    if (!shared_->address_bytes && shared_->align_bytes < period_bytes)
      changes.push_back(Align(shared_->name, period_bytes));
  }

  const Version& faulty_;
  StepId id_;
  const TmaStep& tma_;
  const MapDecl& decl_;
  const TensorDecl* shared_;
  Proposals& out_;
};

// The remedies change a map's declaration, and take all its transfers to use it as declared.
bool IsEverReplaced(const Document& document, const std::string& map) {
  return &document.MapBefore(document.steps.size(), map) != &document.MapBefore(0, map);
}

}  // namespace

Change UseSwizzle(const TensorMap& map, const TmaSwizzle& swizzle) {
  return SetOnMap(map, Cat("use swizzle = \"", swizzle.name, "\" in ", map.name),
                  &TensorMap::swizzle, &swizzle);
}

void ProposeForTma(const Version& faulty, const Finding& finding, Proposals& out) {
  if (finding.subject.kind == Subject::Kind::kTensorMap &&
      !IsEverReplaced(faulty.document, finding.subject.name))
    return ProposeForMap(faulty, finding.rule, faulty.IndexOfMap(finding.subject.name), out);
  const std::optional<size_t> index = finding.subject.step();
  if (!index) return;
  const std::vector<StepDecl>& steps = faulty.document.steps;
  for (size_t i = 0; i < steps.size(); ++i) {
    // A step's bank conflict is mended in the transfer that writes or reads its tensor.
    const bool shares_tensor =
        steps[i].to == steps[*index].from || steps[i].from == steps[*index].to;
    const bool is_concerned = i == *index || (finding.rule == Rule::kBankConflict && shares_tensor);
    const auto* tma = std::get_if<TmaStep>(&steps[i].action);
    if (is_concerned && tma && !IsEverReplaced(faulty.document, tma->map))
      TransferRemedies(faulty, i, out).For(finding.rule);
  }
}

}  // namespace atomcheck
