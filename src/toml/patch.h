// Changing TOML text so that the rest, comments included, stays as its author wrote it.
#pragma once

#include <string>
#include <string_view>

#include "src/toml/node.h"

namespace atomcheck {

// `parsed` is what `text` says, and `wanted` a changed copy of that. A value with a location is one
// of the text's own, and keeps its spelling wherever it goes; a value with none is new.
std::string Patched(std::string_view text, const Node& parsed, const Node& wanted);

}  // namespace atomcheck
