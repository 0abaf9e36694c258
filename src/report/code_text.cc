#include "src/report/code_text.h"

#include <algorithm>

#include "src/report/verdicts.h"

namespace atomcheck {
namespace {

constexpr size_t kWidestQuotedLine = 160;
constexpr size_t kWidestQuotedInstruction = 240;
constexpr int64_t kLongestQuotedVector = 4;

std::string Arrow(const CodePlace& place) {
  const Location& at = place.location;
  return Cat("  --> ", Printable(place.file), at.line < 1 ? "" : Cat(':', at.line, ':', at.column),
             '\n');
}

// It may go on in the next line.
bool IsWholeLine(const CodePlace& place) {
  const Location& at = place.location;
  const std::string_view text = Trim(place.text);
  if (text.empty() || at.column - 1 != text.data() - place.text.data()) return false;
  return at.end_line != at.line || at.end_column - at.column >= std::ssize(text);
}

// A wgmma names up to 256 registers: "{%r1, ..., %r256}".
std::string WithShortVectors(std::string_view line) {
  std::string text;
  for (size_t close = line.find('}'); close != line.npos; close = line.find('}')) {
    const size_t open = std::min(line.rfind('{', close), close);
    const std::string_view vector = line.substr(open, close - open);
    if (std::ranges::count(vector, ',') < kLongestQuotedVector) {
      text += line.substr(0, close + 1);
    } else {
      text += Cat(line.substr(0, open + vector.find(',')), ", ..., ",
                  Trim(vector.substr(vector.rfind(',') + 1)), '}');
    }
    line.remove_prefix(close + 1);
  }
  return Cat(text, line);
}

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

std::string MarkedLine(const CodePlace& place, bool colour, Paint paint) {
  if (place.location.line < 1 || place.text.size() > kWidestQuotedLine) return Arrow(place);
  return Arrow(place) + Quote(place.text) + Mark(place.location, place.text, colour, paint);
}

std::string CodeText(const CodePlace& place, bool colour, Paint paint) {
  const std::string abridged = WithShortVectors(Trim(place.text));
  const bool is_quoted_whole = IsWholeLine(place) && abridged.size() <= kWidestQuotedInstruction;
  return Cat(is_quoted_whole ? Arrow(place) + Quote(abridged) : MarkedLine(place, colour, paint),
             place.source ? SourceText(place) : "");
}

}  // namespace atomcheck
