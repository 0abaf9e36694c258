// Preprocessed C++ as words and signs.
#pragma once

#include <string_view>
#include <vector>

namespace atomcheck {

struct Token {
  std::string_view text;
  int line;
};

bool IsWordCharacter(char c);

// Each line is its number, a space and its text. Literals are dropped.
std::vector<Token> Tokenize(std::string_view numbered_lines);

}  // namespace atomcheck
