// The driver's rules for a tensor map, which specs/tensor_maps.toml has as data.
#pragma once

#include <functional>
#include <string>

#include "src/catalogue/tma_tables.h"
#include "src/ir/program.h"
#include "src/ir/requirement.h"

namespace atomcheck {

// Where entry `i` of a field was written.
using FieldLocator = std::function<Location(MapField field, size_t i)>;

void RequireDriverRules(const TensorMap& map, const Target& target, const FieldLocator& locate,
                        Part& part);

// "box[0]", "pixels_per_column", "address".
std::string FieldName(const TensorMap& map, MapField field, size_t i);

// Some targets store 6-bit elements through maps that are too narrow or too loosely aligned to
// load.
bool HasNarrowStores(const TensorMap& map, const Architecture& architecture);
Expr IsLoadableSixBitMap(const TensorMap& map);

}  // namespace atomcheck
