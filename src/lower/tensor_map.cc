// A tensor map: its descriptor, and the driver's rules for it.
#include <algorithm>
#include <numeric>

#include "src/catalogue/tma_tables.h"
#include "src/lower/engine.h"
#include "src/semantics/instructions.h"
#include "src/semantics/tma_moves.h"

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
    if (tensor_.layout.swizzle.bits != 0)
      throw InputError("a tensor map cannot describe a swizzled tensor");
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
               const std::string& before, const std::string& after) {
    ValueRequirement{rule, location, holds, before, value, after, Consequence::kRefusal}.AddTo(
        part_);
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

// The driver rounds down and counts dimension 0's element stride, so this is not what a transfer
// moves.
Expr BoxBytesAsDriverCounts(const TensorMap& map) {
  Expr bits = map.type->shared_bits;
  for (size_t i = 0; i < map.box.size(); ++i) {
    const Expr stride = map.mode == TmaMode::kTiled ? Max(map.element_strides[i], 1) : 1;
    bits = bits * (Min(map.box[i], 1 << 16) / stride);
  }
  return bits / kByteBits;
}

std::vector<Expr> ValuesOf(const TensorMap& map, MapField field) {
  switch (field) {
    case MapField::kRank:
      return {map.rank()};
    case MapField::kAddress:
      return {map.address_bytes};
    case MapField::kDims:
      return map.dims;
    case MapField::kStrides:
      return map.strides_bytes;
    case MapField::kBox:
      return map.box;
    case MapField::kElementStrides:
      return map.element_strides;
    case MapField::kInterleave:
      return {BytesOf(map.interleave)};
    case MapField::kSwizzle:
      return {map.swizzle->code};
    case MapField::kFill:
      return {map.fill == Fill::kNan};
    case MapField::kLowerCorner:
      return map.lower_corner;
    case MapField::kUpperCorner:
      return map.upper_corner;
    default:
      if (map.rank() < 1 || map.rank() > kMostTmaRank) return {};
      return {field == MapField::kBoxBytes ? BoxBytesAsDriverCounts(map) : SharedRoomBytes(map)};
  }
}

// "box[0]", "pixels_per_column", "address".
std::string FieldName(const TensorMap& map, MapField field, size_t i) {
  if (field == MapField::kBox && map.mode == TmaMode::kIm2col) {
    return i == 0 ? "channels_per_pixel" : "pixels_per_column";
  }
  const bool is_list = (field >= MapField::kDims && field <= MapField::kElementStrides) ||
                       field == MapField::kLowerCorner || field == MapField::kUpperCorner;
  return is_list ? Cat(field, '[', i, ']') : ToString(field);
}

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

// Evaluates each `{...}`.
std::string FillMessage(std::string_view message, const Substitution& names, const Assignment& at) {
  std::string text;
  for (const std::string_view piece : Split(message, '{')) {
    const size_t end = piece.find('}');
    if (end != std::string_view::npos) {
      text += ToString(at(Substitute(ParseExpr(piece.substr(0, end), DescriptorNames()), names)));
    }
    text += piece.substr(end + 1);
  }
  return text;
}

// A variable with one value: the solver then gets the comparison itself, not its result.
Expr Pinned(const std::string& name, const Expr& value) {
  return value.constant() ? Expr::Variable({name, value.bounds()}) : value;
}

Substitution NamesFor(const TensorMap& map, size_t i, const Architecture& architecture) {
  const auto extent = [&](size_t dimension) {
    return dimension < map.dims.size() ? map.dims[dimension] : 1;
  };
  const Expr window = i < map.lower_corner.size() ? WindowEnd(map, i) - map.lower_corner[i] : 1;
  const std::initializer_list<std::pair<const char*, Expr>> values = {
      {"i", i},
      {"rank", map.rank()},
      {"im2col", map.mode == TmaMode::kIm2col},
      {"bits", map.type->bits},
      {"shared_bits", map.type->shared_bits},
      {"is_float", map.type->is_float()},
      {"interleave", BytesOf(map.interleave)},
      {"span", map.swizzle->span_bytes},
      {"extent", extent(i)},
      {"outer_extent", extent(i + 1)},
      {"window", window},
      {"shared_limit", architecture.shared_bytes}};
  Substitution names;
  for (const auto& [name, value] : values) names.emplace_back(DescriptorNames().at(name), value);
  return names;
}

void RequireDriverRules(const Context& context, const MapDecl& decl, const TensorMap& map,
                        Part& part) {
  std::vector<Substitution> names_by_entry;
  for (const DescriptorRule& rule : DescriptorRules()) {
    const std::vector<Expr> values = ValuesOf(map, rule.field);
    for (size_t i = 0; i < values.size(); ++i) {
      if (i == names_by_entry.size())
        names_by_entry.push_back(NamesFor(map, i, *context.program.architecture));
      if (!rule.when.Is(1) && Substitute(rule.when, names_by_entry[i]).Is(0)) continue;
      Substitution names = names_by_entry[i];
      const std::string field = FieldName(map, rule.field, i);
      const Expr value = Pinned(field, values[i]);
      names.emplace_back(DescriptorNames().at("value"), value);
      const std::string spelling = rule.field == MapField::kSwizzle      ? map.swizzle->name
                                   : rule.field == MapField::kFill       ? ToString(map.fill)
                                   : rule.field == MapField::kInterleave ? ToString(map.interleave)
                                                                         : "";
      const bool is_unwise = rule.rule == Rule::kTmaUnwise;
      part.requirements.push_back(
          {.rule = rule.rule,
           .location = FieldLocation(context, decl, rule.field, i),
           .claim = Holds{.conclusion = Substitute(rule.holds, names)},
           .describe =
               [=, &message = rule.message](const Assignment& at) {
                 return Cat(field, " is ", spelling.empty() ? ToString(at(value)) : spelling, ", ",
                            FillMessage(message, names, at));
               },
           .shown = {{field, value}},
           .severity = is_unwise ? Severity::kWarning : Severity::kError,
           .consequence = is_unwise ? Consequence::kWrongResult : Consequence::kRefusal,
           .after = is_unwise ? std::vector{Rule::kTmaBox, Rule::kTmaBoxBytes, Rule::kTmaInnerBox,
                                            Rule::kTmaStride, Rule::kTmaElementStride}
                              : std::vector<Rule>{}});
    }
  }
}

bool IsRefusedOutright(const Part& part, const std::vector<Rule>& waived) {
  return std::ranges::any_of(part.requirements, [&](const Requirement& requirement) {
    const Expr& holds = std::get<Holds>(requirement.claim).conclusion;
    return requirement.severity == Severity::kError &&
           !std::ranges::contains(waived, requirement.rule) &&
           CountPoints(VariablesIn({holds})) == 1 && Assignment()(holds) == 0;
  });
}

}  // namespace

void LowerTensorMap(Context& context, const MapDecl& decl) {
  Program& program = context.program;
  TensorMap map = decl.map;
  MapGeometry geometry;
  Part part{Subject::OfMap(map.name)};
  RequireArchitecture(Cat("a tensor map of ", map.type->name), map.type->architectures,
                      decl.source.LocationOf("dtype"), program, part);
  if (map.swizzle->architectures != map.type->architectures && map.swizzle->span_bytes != 0) {
    RequireArchitecture(Cat("the swizzle ", map.swizzle->name), map.swizzle->architectures,
                        decl.source.LocationOf("swizzle"), program, part);
  }
  if (!decl.tensor.empty())
    Derivation(decl, context.TensorNamed(decl.tensor), part).Run(map, geometry);
  RequireDriverRules(context, decl, map, part);
  geometry.refused = IsRefusedOutright(part, context.document.allowed);
  // The recordings are Hopper's; for later GPUs there is only the manual.
  const bool on_hopper = program.architecture->generation <= kHopperGeneration;
  program.RestOn(on_hopper ? Evidence::kHardware : Evidence::kManual);
  program.parts.push_back(std::move(part));
  program.tensor_maps.push_back(std::move(map));
  context.geometries.push_back(std::move(geometry));
}

}  // namespace atomcheck
