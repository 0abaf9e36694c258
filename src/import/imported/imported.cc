#include "src/import/imported/imported.h"

#include <algorithm>
#include <utility>

#include "src/base/text.h"

namespace atomcheck {
namespace {

constexpr size_t kCommentColumns = 98;

}  // namespace

Location Imported::OriginOf(const Location& location) const {
  if (origins.empty()) return location;
  return location.line >= 1 && location.line <= std::ssize(origins) ? origins[location.line - 1]
                                                                    : Location{};
}

void Imported::Line(const std::string& text, Location origin) {
  document += text + '\n';
  origins.resize(origins.size() + 1 + std::ranges::count(text, '\n'), origin);
}

void Imported::Comment(std::string_view text) {
  std::string plain(text);
  std::ranges::replace_if(plain, [](unsigned char c) { return c < ' ' || c > '~'; }, ' ');
  std::string line = "#";
  for (const std::string_view word : Split(plain, ' ')) {
    if (line.size() > 1 && line.size() + word.size() > kCommentColumns)
      Line(std::exchange(line, "#"));
    if (!word.empty()) line += Cat(' ', word);
  }
  Line(line);
}

void Imported::Ask(const std::string& question) {
  if (std::ranges::contains(unchecked, question)) return;
  Comment("TODO: " + question);
  unchecked.push_back(question);
}

void Imported::Miss(Gap gap) {
  Comment(Cat("TODO: ", gap.subject, ": ", gap.reason));
  gaps.push_back(std::move(gap));
}

}  // namespace atomcheck
