// A tensor map: its descriptor, and the driver's rules for it.
#include <algorithm>
#include <numeric>
#include <utility>

#include "src/catalogue/tma_tables.h"
#include "src/lower/context.h"
#include "src/semantics/delivery.h"
#include "src/semantics/instructions.h"
#include "src/semantics/map_rules.h"

namespace atomcheck {
namespace {

SymbolicLeaf SingleLeaf(const Tensor& tensor, int mode) {
  SymbolicLeaf whole;
  for (const SymbolicLeaf& leaf : tensor.layout.modes[mode]) {
    if (whole.extent.Is(1)) {
      whole = leaf;
    } else if (leaf.extent.Is(1) || (whole.extent * whole.stride - leaf.stride).Is(0)) {
      whole.extent = whole.extent * leaf.extent;
    } else {
      throw InputError(Cat("mode ", mode, " of ", tensor.name,
                           " has more than one stride; give each stride a mode of its own"));
    }
  }
  return whole;
}

// The contiguous mode first, then by stride.
std::vector<int64_t> InnermostFirst(const std::vector<SymbolicLeaf>& leaves) {
  std::vector<int64_t> order(leaves.size());
  std::iota(order.rbegin(), order.rend(), 0);
  std::ranges::stable_sort(order, {}, [&](int64_t mode) {
    const SymbolicLeaf& leaf = leaves[mode];
    return std::tuple(!leaf.stride.Is(1), leaf.stride.Is(1) && leaf.extent.Is(1),
                      leaf.stride.bounds().high);
  });
  return order;
}

class Derivation {
 public:
  Derivation(const MapDecl& decl, const Tensor& tensor, Part& part)
      : decl_(decl), tensor_(tensor), part_(part) {}

  void Run(TensorMap& map, MapGeometry& geometry) {
    if (!tensor_.layout.is_strided())
      throw InputError(
          "a tensor map cannot describe a swizzled tensor, or any that is more than strides");
    std::vector<SymbolicLeaf> leaves;
    leaves.reserve(tensor_.layout.rank());
    for (int mode = 0; mode < tensor_.layout.rank(); ++mode)
      leaves.push_back(SingleLeaf(tensor_, mode));
    std::vector<Dimension> dimensions;
    for (const int64_t mode : decl_.order.empty() ? InnermostFirst(leaves) : decl_.order) {
      dimensions.push_back(
          {{static_cast<int>(mode)}, leaves[mode].extent, leaves[mode].stride, decl_.tile[mode]});
    }
    if (decl_.fold) ApplyFold(*decl_.fold, dimensions);
    Dimension& inner = dimensions.front();
    Require(Rule::kTmaStride, tensor_.location, Equal(inner.stride, 1) || Equal(inner.extent, 1),
            inner.stride, Cat("the innermost stride of ", tensor_.name, " is "),
            ", but TMA needs a mode of stride 1");
    const int64_t bits = tensor_.type.bits;
    if (bits != tensor_.type.pitch_bits)
      throw InputError("a tensor map's own tensor is dense; only the shared one has a padded type");
    const std::string whole = Cat(" elements, which is no whole number of ", map.type->name);
    if (bits != map.type->bits) {
      Require(Rule::kTmaDims, decl_.source.LocationOf("recast"),
              IsMultiple(inner.extent * bits, map.type->bits), inner.extent,
              "a row of the tensor has ", whole);
      Require(Rule::kTmaInnerBox, decl_.source.LocationOf("tile"),
              IsMultiple(inner.box * bits, map.type->bits), inner.box, "a row of the tile has ",
              whole);
      inner.extent = inner.extent * bits / map.type->bits;
      inner.box = inner.box * bits / map.type->bits;
    }
    map.address_bytes = tensor_.base_bytes + tensor_.layout.offset * bits / kByteBits;
    for (const Dimension& dimension : dimensions) {
      geometry.axes.push_back(dimension.axis);
      map.tensor_modes.push_back(dimension.axis.mode);
      map.dims.push_back(dimension.extent);
      map.box.push_back(dimension.box);
      if (&dimension == &inner) continue;
      if (bits % kByteBits == 0) {
        map.strides_bytes.push_back(dimension.stride * (bits / kByteBits));
        continue;
      }
      map.strides_bytes.push_back(dimension.stride * bits / kByteBits);
      Require(Rule::kTmaStride, tensor_.location, IsMultiple(dimension.stride * bits, kByteBits),
              dimension.stride, "a stride of ", " elements is no whole number of bytes");
    }
  }

 private:
  struct Dimension {
    MapGeometry::Axis axis;
    Expr extent, stride, box;
  };

  void Require(Rule rule, Location location, const Expr& holds, const Expr& value,
               const std::string& before, const std::string& after,
               std::source_location site = std::source_location::current()) {
    ValueRequirement{rule, location, holds, before, value, after, Consequence::kRefusal}.AddTo(
        part_, site);
  }

  void ApplyFold(const Fold& fold, std::vector<Dimension>& dimensions) {
    const auto inner =
        std::ranges::find(dimensions, fold.mode, [](const Dimension& d) { return d.axis.mode; });
    const Location location = decl_.source.LocationOf("fold");
    const std::string uneven = Cat(", which does not fold into pieces of ", fold.extent);
    Require(Rule::kTmaDims, location, IsMultiple(inner->extent, fold.extent), inner->extent,
            "the tensor's extent is ", uneven);
    Require(Rule::kTmaBox, location, IsMultiple(inner->box, fold.extent), inner->box,
            "the tile's extent is ", uneven);
    const Dimension outer{{fold.mode, fold.extent},
                          inner->extent / fold.extent,
                          inner->stride * fold.extent,
                          inner->box / fold.extent};
    inner->extent = inner->box = fold.extent;
    dimensions.insert(fold.outermost ? dimensions.end() : inner + 1, outer);
  }

  const MapDecl& decl_;
  const Tensor& tensor_;
  Part& part_;
};

Location FieldLocation(const Context& context, const MapDecl& decl, MapField field, size_t i) {
  const bool is_box = field == MapField::kBox || field >= MapField::kBoxBytes;
  if (!decl.tensor.empty() && is_box) return decl.source.LocationOf("tile");
  if (!decl.tensor.empty() && field <= MapField::kStrides)
    return context.TensorNamed(decl.tensor).location;
  const Node* node = decl.source.Find(field == MapField::kRank ? "dims"
                                      : is_box                 ? "box"
                                                               : ToString(field));
  if (!node) return decl.source.LocationOf(FieldName(decl.map, field, i));
  const bool has_entry = FieldName(decl.map, field, i).ends_with(']') && i < node->children.size();
  return has_entry ? node->children[i].location : node->location;
}

bool IsRefusedOutright(const Part& part, const std::vector<Rule>& waived) {
  return std::ranges::any_of(part.requirements, [&](const Requirement& requirement) {
    const Expr& holds = std::get<Holds>(requirement.claim).conclusion;
    return requirement.severity == Severity::kError &&
           !std::ranges::contains(waived, requirement.rule) &&
           CountPoints(VariablesIn({holds})) == 1 && Assignment()(holds) == 0;
  });
}

LoweredMap Lowered(Context& context, const MapDecl& decl, Part& part) {
  Program& program = context.program;
  TensorMap map = decl.map;
  MapGeometry geometry;
  RequireArchitecture(Cat("a tensor map of ", map.type->name), map.type->architectures,
                      decl.source.LocationOf("dtype"), program, part);
  if (map.swizzle->architectures != map.type->architectures && map.swizzle->span_bytes != 0) {
    RequireArchitecture(Cat("the swizzle ", map.swizzle->name), map.swizzle->architectures,
                        decl.source.LocationOf("swizzle"), program, part);
  }
  if (!decl.addressed_tensor.empty())
    map.address_bytes = context.TensorNamed(decl.addressed_tensor).base_bytes + map.address_bytes;
  if (!decl.tensor.empty())
    Derivation(decl, context.TensorNamed(decl.tensor), part).Run(map, geometry);
  RequireDriverRules(
      map, program,
      [&](MapField field, size_t i) { return FieldLocation(context, decl, field, i); }, part);
  if (HasNarrowStores(map, *program.architecture) && IsLoadableSixBitMap(map).Is(0)) {
    program.Assume(Cat("the driver encodes ", map.name,
                       ", which follows the PTX ISA's rules for storing "
                       "6-bit elements on ",
                       program.architecture->name, " and not those of cuda.h"));
  }
  geometry.refused = IsRefusedOutright(part, context.document.allowed);
  program.RestOn(EvidenceOfEngine(*program.architecture));
  return {std::move(map), std::move(geometry)};
}

// Fields change one at a time, so a map need not be whole between two replacements.
bool IsReplacedAgainBeforeUse(const Context& context, const std::string& name) {
  for (const StepDecl& later : std::span(context.document.steps).subspan(context.step() + 1)) {
    const auto* tma = std::get_if<TmaStep>(&later.action);
    if (tma && tma->map == name) return false;
    const auto* replace = std::get_if<ReplaceStep>(&later.action);
    if (replace && replace->result.map.name == name) return true;
  }
  return false;
}

}  // namespace

void LowerTensorMap(Context& context, const MapDecl& decl) {
  Part part{Subject::OfMap(decl.map.name)};
  const LoweredMap& lowered = context.maps[decl.map.name] = Lowered(context, decl, part);
  context.program.parts.push_back(std::move(part));
  context.program.tensor_maps.push_back(lowered.map);
}

void LowerStep(Context& context, const StepDecl& decl, const ReplaceStep& replace, Step& step,
               Part& part) {
  const std::string& name = replace.result.map.name;
  const Location location = decl.source.LocationOf("tensormap_replace");
  RequireAvailable(Feature::kReplace, location, context.program, part);
  part.Require(Rule::kTmaMode, location, replace.result.map.mode == TmaMode::kTiled,
               Cat("tensormap.replace changes only tiled maps, and ", name, " is im2col"));
  Part rules;
  LoweredMap& current = context.maps.at(name);
  const TensorMap before = std::exchange(current, Lowered(context, replace.result, rules)).map;
  if (!IsReplacedAgainBeforeUse(context, name))
    std::ranges::move(rules.requirements, std::back_inserter(part.requirements));
  step.title = "tensormap_replace " + name;
  step.issue = ReplaceIssue{before, current.map};
  context.program.Assume(
      "each CTA replaces fields in a copy of the map that is its own, after its earlier transfers "
      "have read it, and tensormap.cp_fenceproxy and an acquiring fence stand before the next");
}

}  // namespace atomcheck
