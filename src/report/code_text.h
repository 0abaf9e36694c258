// Lines of a document, of PTX and of a kernel's source, quoted for a terminal.
#pragma once

#include <string>
#include <string_view>

#include "src/verify/report.h"

namespace atomcheck {

enum class Paint : uint8_t { kRed = 31, kGreen = 32, kYellow = 33, kCyan = 36 };

// `colour` adds ANSI escapes.
std::string Painted(bool colour, Paint paint, std::string_view text);

// The place, and its line with a mark under it.
std::string MarkedLine(const CodePlace& place, bool colour, Paint paint);

// The same for PTX, where a whole line needs no mark, and then the source's line.
std::string CodeText(const CodePlace& place, bool colour, Paint paint);

}  // namespace atomcheck
