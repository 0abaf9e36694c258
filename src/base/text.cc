#include "src/base/text.h"

#include <algorithm>
#include <format>
#include <numeric>
#include <ranges>

namespace atomcheck {
namespace {

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 0; i < a.size(); ++i) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const size_t replaced = diagonal + (a[i] == b[j] ? 0 : 1);
      diagonal = row[j + 1];
      row[j + 1] = std::min({replaced, row[j] + 1, diagonal + 1});
    }
  }
  return row.back();
}

}  // namespace

void CheckPlainText(std::string_view text) {
  constexpr int64_t kMostLines = 1'000'000;
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    throw InputError("the file is UTF-16; save it as UTF-8", {1, 1, 1, 1});
  if (std::ranges::count(text, '\n') > kMostLines)
    throw InputError(Cat("a text may have at most ", kMostLines, " lines"));
}

bool IsNameCharacter(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
}

std::string ToString(Int value) { return std::format("{}", value); }

std::string Count(Int count, std::string_view noun) {
  return Cat(count, ' ', noun, count == 1 ? "" : "s");
}

std::string Hex(uint64_t value, int digits) { return std::format("{:0{}x}", value, digits); }

std::string Lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::string_view Trim(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\r\n";
  while (!text.empty() && (kSpaces.contains(text.front()) || text.starts_with(kNonBreakingSpace)))
    text.remove_prefix(kSpaces.contains(text.front()) ? 1 : kNonBreakingSpace.size());
  while (!text.empty() && (kSpaces.contains(text.back()) || text.ends_with(kNonBreakingSpace)))
    text.remove_suffix(kSpaces.contains(text.back()) ? 1 : kNonBreakingSpace.size());
  return text;
}

std::vector<std::string_view> Split(std::string_view text, char separator) {
  // The view gives no part at all for an empty text.
  if (text.empty()) return {text};
  std::vector<std::string_view> parts;
  for (const auto part : std::views::split(text, separator)) parts.emplace_back(part);
  return parts;
}

std::string ReplaceAll(std::string_view text, std::string_view from, std::string_view to) {
  std::string replaced;
  for (size_t at = 0; !from.empty() && (at = text.find(from)) != text.npos;
       text.remove_prefix(at + from.size()))
    replaced.append(text, 0, at).append(to);
  return replaced.append(text);
}

std::string Suggestion(std::string_view word, const std::vector<std::string>& known) {
  constexpr size_t kLongestWord = 200;
  const std::string lower = Lowercase(word.substr(0, kLongestWord));
  size_t least = std::max<size_t>(2, lower.size() / 3) + 1;
  std::string suggestion;
  for (const std::string& candidate : known) {
    if (candidate.size() > 2 * kLongestWord) continue;
    const size_t distance = EditDistance(lower, Lowercase(candidate));
    if (distance >= least) continue;
    least = distance;
    suggestion = Cat("; did you mean `", candidate, "`?");
  }
  return suggestion;
}

namespace {

// 1 if a bracket opens at this place, and -1 if one closes.
int DepthChange(std::string_view text, size_t at, std::string_view openers,
                std::string_view closers) {
  if (text[at] == '>' && at > 0 && text[at - 1] == '-') return 0;
  return int{openers.contains(text[at])} - int{closers.contains(text[at])};
}

}  // namespace

std::vector<std::string_view> SplitOutsideBrackets(std::string_view text, std::string_view openers,
                                                   std::string_view closers) {
  std::vector<std::string_view> parts;
  int64_t depth = 0;
  size_t start = 0;
  for (size_t at = 0; at <= text.size(); ++at) {
    if (at < text.size()) depth += DepthChange(text, at, openers, closers);
    if (at < text.size() && (text[at] != ',' || depth != 0)) continue;
    parts.push_back(Trim(text.substr(start, at - start)));
    start = at + 1;
  }
  return parts;
}

int64_t OpenBrackets(std::string_view text) {
  int64_t depth = 0;
  for (size_t at = 0; at < text.size(); ++at) depth += DepthChange(text, at, "([<", ")]>");
  return depth;
}

std::string_view InsideBrackets(std::string_view text) {
  int64_t depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    depth += DepthChange(text, at, "([{<", ")]}>");
    if (depth > 0) continue;
    if (at == 0) break;
    return text.substr(1, at - 1);
  }
  throw InputError(Cat("expected brackets that close, found `", text.substr(0, 24), '`'));
}

}  // namespace atomcheck
