// A C++ header's Copy_Traits, as a document.
#pragma once

#include "src/import/header/operations.h"

namespace atomcheck {

Imported ImportHeader(const std::string& path, std::string_view text, const ImportOptions& options);

}  // namespace atomcheck
