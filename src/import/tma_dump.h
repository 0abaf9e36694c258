// Tensor maps from text: what CUTLASS prints when the driver refuses one, and MLIR's type.
#pragma once

#include "src/import/imported.h"

namespace atomcheck {

bool HasTmaDump(std::string_view text);
// The dumps may stand in a longer log, with a prefix on each line.
void ImportTmaDumps(std::string_view text, const ImportOptions& options, Imported& out);

// "!nvgpu.tensormap.descriptor<tensor = memref<128x64xf16, 3>, swizzle = swizzle_128b, ...>".
void ImportMlirTensorMap(std::string_view type, const std::string& name, Location origin,
                         Imported& out);

// "128x64xf16".
struct ShapedType {
  std::vector<int64_t> shape;
  std::string type;
};
ShapedType ReadShapedType(std::string_view text);

}  // namespace atomcheck
