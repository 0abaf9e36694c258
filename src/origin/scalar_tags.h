// The tags of what scalar instructions and reductions give.
#pragma once

#include <map>

#include "src/origin/quantity.h"
#include "src/origin/routing.h"
#include "src/origin/tracker.h"

namespace atomcheck {

// What an instruction does to tags, worked out once.
struct ScalarTagRule {
  enum class Method : uint8_t { kMix, kRoute, kSelect, kLogic, kArithmetic };

  Method method = Method::kMix;
  TagOperation operation;
  uint32_t data_inputs = 0;  // Of kRoute, as a mask. The others steer.
  uint8_t truth_table = 0;
  int parts = 1;               // Of a packed result, each of which has its own part of the inputs.
  bool splits_inputs = false;  // Otherwise the last input gives the lowest part.
  bool is_integer = false;
  bool carries_only_up = false;  // A byte of the result owes nothing to higher bytes of the inputs.
  std::array<ValueType, kMostScalarInputs> input_types{};
  ValueType result_type = ValueType::kOther;
  // By the values of the inputs that steer.
  std::map<std::array<uint64_t, kMostScalarInputs>, ByteRoutes> routes;
};

ScalarTagRule TagRuleOf(const TagOperation& operation, const ScalarInstruction& instruction);

// Adds, multiplies or converts one number of each operand, and gives the tag of the first byte.
Tag FollowArithmetic(Quantities& quantities, const TagOperation& operation, ScalarKind kind,
                     bool is_commutative, std::span<const TaggedNumber> operands,
                     ValueType result_type);

void PropagateScalar(Quantities& quantities, ScalarTagRule& rule,
                     const ScalarInstruction& instruction, uint32_t lanes, const LaneValues* values,
                     const LaneTags* tags, const int* output_bytes, ResultTags* results);

}  // namespace atomcheck
