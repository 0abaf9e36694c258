#include "src/report/code_text.h"

#include <algorithm>

#include "src/report/verdicts.h"

namespace atomcheck {
namespace {

constexpr size_t kWidestQuotedLine = 160;

std::string Quote(std::string_view line) {
  return Cat("   | ", Printable(ReplaceAll(line, "\t", " ")), '\n');
}

std::string Mark(const Location& location, std::string_view line, bool colour, Paint paint) {
  const int line_end = static_cast<int>(line.size()) + 1;
  const int end = location.end_line == location.line ? location.end_column : line_end;
  return Cat("   | ", std::string(std::max(location.column - 1, 0), ' '),
             Painted(colour, paint, std::string(std::max(end - location.column, 1), '^')), '\n');
}

std::string PlaceText(const SourceLine& line) { return Printable(Cat(line.file, ':', line.line)); }

// The user's line, and then the calls that led to it and the library's line that it led to.
std::string SourceText(const CodePlace& place) {
  const auto with_text = [](std::string_view label, const SourceLine& line) {
    const std::string_view text = Trim(line.text);
    const bool quotes = !text.empty() && text.size() <= kWidestQuotedLine;
    return Cat("   = ", label, ' ', PlaceText(line),
               quotes ? Cat(": ", Printable(ReplaceAll(text, "\t", " "))) : "", '\n');
  };
  const SourceLine& own = *place.source;
  std::string text = with_text("from", own);
  const auto is_own = [&](const SourceLine& line) {
    return line.file == own.file && line.line == own.line;
  };
  const auto found = std::ranges::find_if(place.inlined, is_own);
  if (found == place.inlined.end()) return text;
  for (const SourceLine& caller : std::span(found + 1, place.inlined.end()))
    text += with_text("called at", caller);
  if (found != place.inlined.begin())
    text += Cat("   = within ", PlaceText(place.inlined.front()), '\n');
  return text;
}

}  // namespace

std::string Painted(bool colour, Paint paint, std::string_view text) {
  return colour ? Cat("\x1b[1;", static_cast<int>(paint), 'm', text, "\x1b[0m") : std::string(text);
}

std::string CodeText(const CodePlace& place, bool colour, Paint paint) {
  const Location& location = place.location;
  if (location.line < 1) return Cat("  --> ", Printable(place.file), '\n');
  std::string text =
      Cat("  --> ", Printable(place.file), ':', location.line, ':', location.column, '\n');
  if (place.text.size() <= kWidestQuotedLine)
    text += Quote(place.text) + Mark(location, place.text, colour, paint);
  return place.source ? text + SourceText(place) : text;
}

}  // namespace atomcheck
