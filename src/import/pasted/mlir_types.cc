#include "src/import/pasted/mlir_types.h"

#include <algorithm>

#include "src/base/scanner.h"
#include "src/catalogue/tma_tables.h"

namespace atomcheck {
namespace {

// What follows `key =`, as far as it is a name.
std::string NameAfter(std::string_view text, std::string_view key) {
  Scanner scanner(text);
  if (!text.contains(key)) return "none";
  scanner.SkipPast(key);
  scanner.Expect("=");
  const std::string_view name = scanner.Name();
  return std::string(name.substr(name.find('_') + 1));
}

}  // namespace

void ImportMlirTensorMap(std::string_view type, const std::string& name, Location origin,
                         ImportDraft& out) {
  Scanner scanner(type);
  scanner.SkipPast("memref<");
  ShapedType box = ReadShapedType(type.substr(scanner.position()));
  std::ranges::reverse(box.shape);
  const TmaType& element = FindTmaType(box.type);
  std::vector<int64_t> strides;
  for (size_t i = 0; i + 1 < box.shape.size(); ++i) {
    strides.push_back(i == 0 ? RoundUp(CheckedMul(box.shape[0], element.bits) / kByteBits, 32)
                             : CheckedMul(strides.back(), box.shape[i]));
  }
  out.Ask(
      "An MLIR tensor-map type gives only the box. What are the tensor's address, dims and "
      "strides? Those below are placeholders.");
  const std::vector<Expr> extents(box.shape.begin(), box.shape.end());
  const TensorMap map{
      .name = name,
      .type = &element,
      .dims = extents,
      .strides_bytes = std::vector<Expr>(strides.begin(), strides.end()),
      .box = extents,
      .interleave = ParseSpelling<Interleave>(NameAfter(type, "interleave"), "interleave"),
      .swizzle = &FindTmaSwizzle(NameAfter(type, "swizzle")),
      .fill = NameAfter(type, "oob") == "nan" ? Fill::kNan : Fill::kZero};
  out.document().Add(MapDecl{.map = map}, {origin});
}

ShapedType ReadShapedType(std::string_view text) {
  Scanner scanner(text);
  ShapedType shaped;
  while (scanner.AtDigit()) {
    shaped.shape.push_back(scanner.Number());
    scanner.Expect("x");
  }
  if (shaped.shape.empty()) scanner.Fail("a static shape, such as 128x64xf16");
  shaped.type = scanner.Name();
  return shaped;
}

}  // namespace atomcheck
