#include "src/verify/tma_calls.h"

#include "src/expr/syntax.h"

namespace atomcheck {
namespace {

// A real pointer reads better in hexadecimal.
std::string AddressText(const Expr& address_bytes) {
  const Int value = address_bytes.constant().value_or(0);
  return value > UINT32_MAX && value <= INT64_MAX
             ? "0x" + Hex(static_cast<uint64_t>(value), CeilDiv(BitLength(value), 4))
             : ToString(address_bytes);
}

std::string Braced(const std::vector<Expr>& values) { return Cat('{', Join(values, ", "), '}'); }

std::string EncodeCall(const TensorMap& map) {
  const bool is_tiled = map.mode == TmaMode::kTiled;
  const std::string box = is_tiled ? "/*box*/ " + Braced(map.box)
                                   : Cat("/*lower*/ ", Braced(map.lower_corner), ", /*upper*/ ",
                                         Braced(map.upper_corner), ", /*channels*/ ", map.box[0],
                                         ", /*pixels*/ ", map.box[1]);
  return Cat("cuTensorMapEncode", is_tiled ? "Tiled" : "Im2col", "(&", map.name, ", ",
             map.type->driver_name, ", ", map.rank(), ", /*address*/ ",
             AddressText(map.address_bytes), ", /*dims*/ ", Braced(map.dims), ", /*strides*/ ",
             Braced(map.strides_bytes), ", ", box, ", /*elementStrides*/ ",
             Braced(map.element_strides), ", CU_TENSOR_MAP_INTERLEAVE_",
             map.interleave == Interleave::kNone ? "NONE" : ToString(map.interleave), ", ",
             map.swizzle->driver_name, ", CU_TENSOR_MAP_L2_PROMOTION_",
             map.l2_promotion == L2Promotion::kNone ? "NONE" : Cat("L2_", map.l2_promotion),
             ", CU_TENSOR_MAP_FLOAT_OOB_FILL_",
             map.fill == Fill::kZero ? "NONE" : "NAN_REQUEST_ZERO_FMA", ')');
}

}  // namespace

std::vector<std::string> DescribeTmaCalls(const Program& program) {
  std::vector<std::string> lines;
  lines.reserve(program.tensor_maps.size());
  for (const TensorMap& map : program.tensor_maps) lines.push_back(EncodeCall(map));
  for (const Step& step : program.steps) {
    if (const auto* replace = std::get_if<ReplaceIssue>(&step.issue))
      lines.push_back("replace fields, to the effect of " + EncodeCall(replace->after));
    const auto* issue = std::get_if<TensorIssue>(&step.issue);
    if (!issue) continue;
    lines.push_back(Cat(issue->direction, ' ', issue->map.name, " at coordinates ",
                        Braced(issue->coords), ", shared address ", issue->shared_bytes,
                        issue->is_load() ? Cat(": ", step.tx_bytes, " bytes for expect_tx") : ""));
  }
  return lines;
}

}  // namespace atomcheck
