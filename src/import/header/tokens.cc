#include "src/import/header/tokens.h"

#include <cctype>
#include <charconv>

#include "src/base/text.h"

namespace atomcheck {

bool IsWordCharacter(char c) { return IsNameCharacter(c) || c < 0; }

std::vector<Token> Tokenize(std::string_view numbered_lines) {
  std::vector<Token> tokens;
  for (const std::string_view line : Split(numbered_lines, '\n')) {
    int number = 0;
    size_t at = std::from_chars(line.begin(), line.end(), number).ptr - line.begin();
    while (at < line.size()) {
      size_t end = at + 1;
      const bool is_literal =
          line[at] == '"' || (line[at] == '\'' && !IsWordCharacter(line[at - 1]));
      while (is_literal && end < line.size() && line[end] != line[at])
        end += line[end] == '\\' ? 2 : 1;
      while (IsWordCharacter(line[at]) && end < line.size() && IsWordCharacter(line[end])) ++end;
      if (line.substr(at, 2) == "::") ++end;
      if (!is_literal && std::isspace(static_cast<unsigned char>(line[at])) == 0)
        tokens.push_back({line.substr(at, end - at), number});
      at = end + is_literal;
    }
  }
  return tokens;
}

}  // namespace atomcheck
