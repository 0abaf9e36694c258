// MLIR's tensor-map and shaped types.
#pragma once

#include "src/import/imported/import_draft.h"

namespace atomcheck {

// "!nvgpu.tensormap.descriptor<tensor = memref<128x64xf16, 3>, swizzle = swizzle_128b, ...>".
void ImportMlirTensorMap(std::string_view type, const std::string& name, Location origin,
                         ImportDraft& out);

// "128x64xf16".
struct ShapedType {
  std::vector<int64_t> shape;
  std::string type;
};
ShapedType ReadShapedType(std::string_view text);

}  // namespace atomcheck
