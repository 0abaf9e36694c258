// Text that another tool printed, as a document.
#pragma once

#include "src/import/imported/imported.h"

namespace atomcheck {

// Throws if the text holds nothing that is known.
Imported ImportPasted(std::string_view text, const ImportOptions& options);

}  // namespace atomcheck
