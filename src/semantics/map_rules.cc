#include "src/semantics/map_rules.h"

#include "src/catalogue/features.h"
#include "src/semantics/map_overlap.h"
#include "src/semantics/tma_moves.h"

namespace atomcheck {
namespace {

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
      {"row_bits", extent(0) * map.type->bits},
      {"steps_to_overlap", StepsToOverlap(map, i + 1)},
      {"window", window},
      {"shared_limit", architecture.shared_bytes},
      {"stores_narrow", HasNarrowStores(map, architecture)}};
  Substitution names;
  for (const auto& [name, value] : values) names.emplace_back(DescriptorNames().at(name), value);
  return names;
}

}  // namespace

std::string FieldName(const TensorMap& map, MapField field, size_t i) {
  if (field == MapField::kBox && map.mode == TmaMode::kIm2col) {
    return i == 0 ? "channels_per_pixel" : "pixels_per_column";
  }
  const bool is_list = (field >= MapField::kDims && field <= MapField::kElementStrides) ||
                       field == MapField::kLowerCorner || field == MapField::kUpperCorner;
  return is_list ? Cat(field, '[', i, ']') : ToString(field);
}

bool HasNarrowStores(const TensorMap& map, const Architecture& architecture) {
  return map.type->bits == 6 && map.rank() > 0 &&
         HasFeature(architecture, Feature::kNarrowSixBitStores);
}

Expr IsLoadableSixBitMap(const TensorMap& map) {
  constexpr int64_t kRowElements = 128, kAlignBytes = 32, kNarrowSpanBytes = 64;
  Expr is_loadable = Expr(map.swizzle->span_bytes != kNarrowSpanBytes) &&
                     Equal(map.box.at(0), kRowElements) && IsMultiple(map.dims.at(0), kRowElements);
  for (const Expr& bytes : Concat({map.address_bytes}, map.strides_bytes))
    is_loadable = is_loadable && IsMultiple(bytes, kAlignBytes);
  return is_loadable;
}

void RequireDriverRules(const TensorMap& map, const Target& target, const FieldLocator& locate,
                        Part& part) {
  std::vector<Substitution> names_by_entry;
  for (const DescriptorRule& rule : DescriptorRules()) {
    const std::vector<Expr> values = ValuesOf(map, rule.field);
    for (size_t i = 0; i < values.size(); ++i) {
      if (i == names_by_entry.size())
        names_by_entry.push_back(NamesFor(map, i, *target.architecture));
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
           .location = locate(rule.field, i),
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

}  // namespace atomcheck
