// The MLIR in a pasted text: anything from one attribute to a whole module.
#pragma once

#include <string>
#include <vector>

#include "src/import/pasted/items.h"
#include "src/import/pasted/mlir_maps.h"

namespace atomcheck {

struct PastedMlir {
  // Each layout at each shape at which it is used, with its aliases expanded.
  std::vector<PastedItem> layouts;
  MlirMaps maps;
  std::vector<Located<std::string>> unread_operations;  // The first of each name.
  Located<std::string> target;  // Such as "sm_90" or "gfx942", if it names one.
  std::string rest;             // The text with these lines blank.
};

// `shape`, unless it is empty, stands in place of the shapes that Triton's types have.
PastedMlir FindMlir(std::string_view plain_text, const std::vector<int64_t>& shape);

// Whether the line has a type or an attribute that FindMlir would take.
bool LooksLikeMlir(std::string_view line);

}  // namespace atomcheck
