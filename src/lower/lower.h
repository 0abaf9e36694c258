// Document -> Issues -> Moves and Requirements.
#pragma once

#include <map>
#include <string>

#include "src/document/document.h"
#include "src/ir/program.h"

namespace atomcheck {

struct LowerOptions {
  // To run, every tensor needs an address. To prove, it may be anywhere that its alignment allows.
  bool place_tensors = false;
  // When placing: values for "NAME.address" and "shared.stage".
  std::map<std::string, int64_t> values;
  int64_t least_register_file_bytes = 0;
};

Program Lower(const Document& document, const LowerOptions& options = {});

}  // namespace atomcheck
