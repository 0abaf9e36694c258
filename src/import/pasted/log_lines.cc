#include "src/import/pasted/log_lines.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "src/base/text.h"

namespace atomcheck {
namespace {

constexpr int kMostPrefixParts = 16;
constexpr size_t kLongestPartBytes = 128;

bool IsDigit(char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; }

bool IsMadeOf(std::string_view word, std::string_view characters) {
  return !word.empty() && word.find_first_not_of(characters) == std::string_view::npos;
}

// "2026-03-01", "12-03", "10:00:07.123" or "2026-03-01T10:00:07Z"; not the layout "8:1".
bool IsDateOrTime(std::string_view word) {
  if (!IsMadeOf(word, "0123456789-/:.,+TZ") || !IsDigit(word[0])) return false;
  const auto colons = std::ranges::count(word, ':');
  return colons >= 2 || (colons == 0 && word.find_first_of("-/") != std::string_view::npos);
}

bool IsLevel(std::string_view word) {
  if (word.ends_with(':')) word.remove_suffix(1);
  return std::ranges::contains(
      std::array<std::string_view, 6>{"TRACE", "DEBUG", "INFO", "WARN", "WARNING", "ERROR"}, word);
}

// "run.py:9" or "12.345".
bool IsPlaceOrSeconds(std::string_view word) {
  const bool is_seconds = IsMadeOf(word, "0123456789.") && std::ranges::count(word, '.') == 1;
  return is_seconds || (word.contains(':') && word.contains('.') && IsDigit(word.back()));
}

bool NamesWriter(std::string_view word) {
  return !word.empty() && !IsDateOrTime(word) && !IsLevel(word) && !IsPlaceOrSeconds(word);
}

// "3:" as srun writes it, or "node-3:" as pdsh does. A plain name is a layout's label.
bool IsRankOrHost(std::string_view word) {
  if (!word.ends_with(':')) return false;
  word.remove_suffix(1);
  const auto is_of_host = [](char c) { return IsNameCharacter(c) || c == '-' || c == '.'; };
  return IsMadeOf(word, "0123456789") ||
         (word.contains('-') && std::ranges::all_of(word, is_of_host));
}

struct PrefixPart {
  std::string_view words;
  size_t bytes = 0;  // With its brackets and signs. 0 if the text starts with no prefix.
};

// "[rank0]:", "[1,0]<stdout>:" or "(Worker pid=7)".
PrefixPart BracketedPart(std::string_view text) {
  const size_t close = text.find(text[0] == '[' ? ']' : ')');
  if (close == std::string_view::npos) return {};
  PrefixPart part{text.substr(1, close - 1), close + 1};
  if (text[0] == '(' && !part.words.contains("pid=")) return {};
  for (const std::string_view tail : {"<stdout>", "<stderr>", ":"}) {
    if (text.substr(part.bytes).starts_with(tail)) part.bytes += tail.size();
  }
  // A list of bases may go on with "[0, 8]," or "[4]]", but MPICH's "[4] " is a rank.
  const bool has_tail = part.bytes > close + 1;
  const std::string_view rest = Trim(text.substr(part.bytes));
  const bool ends_entry = rest.empty() || std::string_view(",])}").contains(rest[0]);
  const bool is_entry = (part.words.empty() || IsMadeOf(part.words, "0123456789[, ")) && ends_entry;
  return is_entry && !has_tail ? PrefixPart{} : part;
}

// "I1203", with which glog starts a prefix that ends in `]`.
bool IsLevelAndDay(std::string_view word) {
  return word.size() > 4 && IsMadeOf(word.substr(0, 1), "IWEF") &&
         IsMadeOf(word.substr(1), "0123456789");
}

PrefixPart FirstPart(std::string_view text) {
  if (text.starts_with('[') || text.starts_with('(')) return BracketedPart(text);
  const std::string_view word = text.substr(0, text.find(' '));
  const std::string_view rest = Trim(text.substr(word.size()));
  // "8: 1" is a layout.
  const bool is_launchers = IsRankOrHost(word) && !IsMadeOf(rest, "0123456789");
  if (is_launchers || IsDateOrTime(word) || IsLevel(word)) return {word, word.size()};
  if (IsLevelAndDay(word) && text.contains(']'))
    return {text.substr(0, text.find(']')), text.find(']') + 1};
  // "worker-1  | ", as docker compose writes it.
  if (word.contains('-') && rest.starts_with('|')) return {word, text.find('|') + 1};
  return {};
}

}  // namespace

std::string PlainText(std::string_view text) {
  constexpr std::string_view kEscape = "\x1b[";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  std::string plain;
  for (size_t escape = text.find(kEscape); escape != std::string_view::npos;
       escape = text.find(kEscape)) {
    plain += text.substr(0, escape);
    const size_t letter = text.find_first_not_of("0123456789;?", escape + kEscape.size());
    text.remove_prefix(letter == std::string_view::npos ? text.size() : letter + 1);
  }
  plain += text;
  std::ranges::replace(plain, '\t', ' ');
  return plain.contains(kNonBreakingSpace) ? ReplaceAll(plain, kNonBreakingSpace, " ") : plain;
}

void ForEachLine(std::string_view text,
                 const std::function<void(std::string_view line, int number)>& visit) {
  const auto take_until = [](std::string_view& rest, char end) {
    const std::string_view taken = rest.substr(0, rest.find(end));
    rest.remove_prefix(std::min(taken.size() + 1, rest.size()));
    return taken;
  };
  for (int number = 1; !text.empty(); ++number) {
    for (std::string_view redraws = take_until(text, '\n'); !redraws.empty();) {
      const std::string_view line = take_until(redraws, '\r');
      if (line.find_first_not_of(' ') != std::string_view::npos) visit(line, number);
    }
  }
}

LoggedLine WithoutPrefix(std::string_view line) {
  LoggedLine logged{.message = Trim(line)};
  for (int i = 0; i < kMostPrefixParts; ++i) {
    const PrefixPart part = FirstPart(logged.message.substr(0, kLongestPartBytes));
    if (part.bytes == 0) break;
    for (const std::string_view word : Split(part.words, ' ')) {
      if (NamesWriter(word)) logged.writer += Cat(logged.writer.empty() ? "" : " ", word);
    }
    logged.message = Trim(logged.message.substr(part.bytes));
  }
  return logged;
}

}  // namespace atomcheck
