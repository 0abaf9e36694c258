// A picture for a terminal, as SVG, and as a page. Users' text stays text in each.
#pragma once

#include <span>
#include <string>

#include "src/base/embedded_file.h"
#include "src/picture/picture.h"

namespace atomcheck {

// Of a large grid, the part round its first mark, or else its corner. `colour` adds ANSI escapes.
std::string ToTerminal(const Picture& picture, bool colour, int64_t width_columns);
std::string ToSvg(const Picture& picture);
// One file that needs nothing else.
std::string ToHtml(const Picture& picture);

// With U+FFFD for each byte that is not.
std::string AsValidUtf8(std::string_view text);

// page.html.
std::span<const EmbeddedFile> PageTemplate();

}  // namespace atomcheck
