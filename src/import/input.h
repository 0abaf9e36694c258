// Tells a document from C++ and from pasted text.
#pragma once

#include "src/import/imported/imported.h"

namespace atomcheck {

// Logs may be long. A document has a lower limit of its own.
inline constexpr int64_t kLargestInputTextBytes = int64_t{64} << 20;

enum class InputKind : uint8_t { kDocument, kHeader, kPasted };

// By the name's ending, and where that does not tell, by the text.
InputKind KindOf(std::string_view name, std::string_view text);

// A document comes back as it is.
Imported Import(const std::string& name, std::string_view text, const ImportOptions& options);

}  // namespace atomcheck
