// The types, swizzles and descriptor rules of specs/tensor_maps.toml.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "src/expr/syntax.h"
#include "src/ir/rule.h"
#include "src/ir/tensor_map.h"

namespace atomcheck {

const std::vector<TmaType>& AllTmaTypes();
const std::vector<TmaSwizzle>& AllTmaSwizzles();

// By our name or the driver's. An element type that the driver lacks travels as unsigned bits.
const TmaType& FindTmaType(std::string_view name);
const TmaSwizzle& FindTmaSwizzle(std::string_view name);

// The last two are worked out from the others: the box as the driver counts it, and the room that
// it takes.
enum class MapField : uint8_t {
  kRank,
  kAddress,
  kDims,
  kStrides,
  kBox,
  kElementStrides,
  kInterleave,
  kSwizzle,
  kFill,
  kLowerCorner,
  kUpperCorner,
  kBoxBytes,
  kSharedBytes,
};
constexpr auto Spellings(MapField) {
  return std::array{"rank",        "address",         "dims",         "strides",
                    "box",         "element_strides", "interleave",   "swizzle",
                    "oob_fill",    "lower_corner",    "upper_corner", "box_bytes",
                    "shared_bytes"};
}

struct DescriptorRule {
  Rule rule;
  MapField field;
  // Over the variables of DescriptorNames().
  Expr when;
  Expr holds;
  std::string message;
};

const Scope& DescriptorNames();
const std::vector<DescriptorRule>& DescriptorRules();

}  // namespace atomcheck
