// A picture for a terminal, as SVG, and as a page. Users' text stays text in each.
#pragma once

#include <span>
#include <string>

#include "src/base/embedded_file.h"
#include "src/picture/picture.h"

namespace atomcheck {

// Of a large grid, the part round its first mark, or else its corner. `colour` adds ANSI escapes.
std::string ToTerminal(const Picture& picture, bool colour, int64_t width_columns);
// The faulty figure comes first. A large grid is drawn small, beside the part round its first mark.
std::string ToSvg(const Picture& picture);
std::string ToSvg(const Figure& figure);
// One file that needs nothing else.
std::string ToHtml(const Picture& picture);

// With U+FFFD for each byte that is not.
std::string AsValidUtf8(std::string_view text);

// page.html and kernel.js.
std::span<const EmbeddedFile> PageTemplate();

}  // namespace atomcheck
