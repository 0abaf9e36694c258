// Building and comparing short strings.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "src/base/integer.h"

namespace atomcheck {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
inline constexpr std::string_view kNonBreakingSpace = "\xC2\xA0";

// Throws on UTF-16, and on more lines than any log needs.
void CheckPlainText(std::string_view text);

// A letter, a digit or an underscore, of ASCII.
bool IsNameCharacter(char c);

std::string ToString(Int value);

template <typename T>
void AppendTo(std::string& text, const T& part) {
  if constexpr (std::is_same_v<T, char> || std::is_convertible_v<T, std::string_view>) {
    text += part;
  } else {
    text += ToString(part);
  }
}

// Concatenates strings, integers and anything with a ToString.
template <typename... Parts>
std::string Cat(const Parts&... parts) {
  std::string text;
  (AppendTo(text, parts), ...);
  return text;
}

template <typename Range>
std::string Join(const Range& items, std::string_view separator) {
  std::string text;
  bool first = true;
  for (const auto& item : items) {
    if (!first) text += separator;
    AppendTo(text, item);
    first = false;
  }
  return text;
}

// "1 byte", "2 bytes".
std::string Count(Int count, std::string_view noun);

std::string Hex(uint64_t value, int digits);
std::string Lowercase(std::string_view text);
std::string_view Trim(std::string_view text);  // Of non-breaking spaces too.
std::vector<std::string_view> Split(std::string_view text, char separator);
std::string ReplaceAll(std::string_view text, std::string_view from, std::string_view to);

// Splits at the commas that are outside all brackets, and trims the parts. The > of an arrow is no
// bracket, here or below.
std::vector<std::string_view> SplitOutsideBrackets(std::string_view text,
                                                   std::string_view openers = "([{<",
                                                   std::string_view closers = ")]}>");
// How many are opened and not closed. Braces do not count, since they hold whole programs.
int64_t OpenBrackets(std::string_view text);
// What the bracket that starts the text holds. Throws if it is never closed.
std::string_view InsideBrackets(std::string_view text);

// "; did you mean `x`?" for the nearest of `known`, or nothing if none is near.
std::string Suggestion(std::string_view word, const std::vector<std::string>& known);

}  // namespace atomcheck
