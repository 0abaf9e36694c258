#include "src/import/header/declarations.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <set>

#include "src/base/files.h"
#include "src/base/text.h"

namespace atomcheck {
namespace {

// Marks the lines that come from other files.
constexpr int kElsewhere = 0;

struct Token {
  std::string_view text;
  int line;
};

bool IsWordCharacter(char c) { return IsNameCharacter(c) || c < 0; }

// Each line is its number, a space and its text. Literals are dropped.
std::vector<Token> Tokenize(std::string_view reduced) {
  std::vector<Token> tokens;
  for (const std::string_view line : Split(reduced, '\n')) {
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

class Finder {
 public:
  explicit Finder(std::string_view reduced) : tokens_(Tokenize(reduced)) {}

  Declarations Run() {
    for (size_t i = 0; i < tokens_.size(); ++i) {
      const bool is_own = tokens_[i].line != kElsewhere;
      if (Is(i, "struct") || Is(i, "class")) Struct(i);
      if (is_own && Is(i, "{")) scopes_.push_back(Opener(i));
      if (is_own && Is(i, "}") && !scopes_.empty()) scopes_.pop_back();
      if (Is(i, ";") || Is(i, "{") || Is(i, "}")) statement_ = i + 1;
    }
    std::erase_if(found_.own, [&](const Declaration& own) {
      return !own.has_traits && std::ranges::contains(found_.described, own.name);
    });
    return std::move(found_);
  }

 private:
  bool Is(size_t i, std::string_view text) const {
    return i < tokens_.size() && tokens_[i].text == text;
  }

  std::string Text(size_t first, size_t end) const {
    std::string text;
    for (size_t i = first; i < end; ++i) {
      const bool needs_space =
          !text.empty() && (text.back() == ',' ||
                            (IsWordCharacter(text.back()) && IsWordCharacter(tokens_[i].text[0])));
      text += Cat(needs_space ? " " : "", tokens_[i].text);
    }
    return text;
  }

  std::string Opener(size_t brace) const {
    const bool is_namespace = Is(statement_, "namespace") ||
                              (Is(statement_, "inline") && Is(statement_ + 1, "namespace"));
    return is_namespace ? Text(statement_, brace) + " { " : "";
  }

  // The token that closes the bracket at `open`, or the end.
  size_t Closer(size_t open, std::string_view closer) const {
    int depth = 0;
    int parentheses = 0;
    for (size_t i = open; i < tokens_.size(); ++i) {
      parentheses += Is(i, "(") - Is(i, ")");
      if (parentheses == 0 || closer == "}") depth += Is(i, tokens_[open].text) - Is(i, closer);
      if (depth == 0) return i;
    }
    return tokens_.size();
  }

  void Struct(size_t keyword) {
    size_t name = keyword + 1;
    while (Is(name, "::") || Is(name + 1, "::")) name += Is(name, "::") ? 1 : 2;
    if (name + 1 >= tokens_.size()) return;
    const bool is_traits = Is(name, "Copy_Traits") && Is(name + 1, "<");
    const size_t head_end = is_traits ? Closer(name + 1, ">") : name;
    Declaration declaration{
        .name = is_traits ? Text(name + 2, head_end) : std::string(tokens_[name].text),
        .scope = Join(scopes_, ""),
        .line = tokens_[name].line,
        .is_template = Is(statement_, "template") && !Is(statement_ + 2, ">"),
        .has_traits = is_traits};
    if (is_traits) found_.described.push_back(BareOperationName(declaration.name));
    if (declaration.line == kElsewhere ||
        (!Is(head_end + 1, "{") && !Is(head_end + 1, ":") && !Is(head_end + 1, "final")))
      return;
    size_t open = head_end;
    while (open < tokens_.size() && !Is(open, "{")) ++open;
    const size_t close = open < tokens_.size() ? Closer(open, "}") : open;
    for (size_t i = open; i + 2 < close; ++i) {
      if (Is(i, "using") && Is(i + 2, "="))
        declaration.alias_lines.emplace(tokens_[i + 1].text, tokens_[i + 1].line);
    }
    if (is_traits || declaration.alias_lines.contains("SRegisters"))
      found_.own.push_back(std::move(declaration));
  }

  std::vector<Token> tokens_;
  std::vector<std::string> scopes_;  // Empty for a brace that opens no namespace.
  size_t statement_ = 0;             // Its first token.
  Declarations found_;
};

}  // namespace

Compiled ReduceToHeader(std::string_view preprocessed, const std::string& header) {
  Compiled reduced;
  std::set<std::string_view> files;
  std::string_view file;
  int number = 0;
  for (const std::string_view line : Split(preprocessed, '\n')) {
    if (line.starts_with("# ") && line.ends_with('"')) {
      std::from_chars(line.data() + 2, line.end(), number);
      file = line.substr(line.find('"') + 1);
      file.remove_suffix(1);
      files.insert(file);
      continue;
    }
    if (file == header && !line.starts_with('#')) reduced.result += Cat(number, ' ', line, '\n');
    if (file != header && line.contains("struct") && line.contains("Copy_Traits"))
      reduced.result += Cat(kElsewhere, ' ', line, ";\n");
    ++number;
  }
  for (const std::string_view name : files) {
    if (FileExists(std::string(name)) && !name.ends_with('/')) reduced.files.emplace_back(name);
  }
  return reduced;
}

Declarations FindDeclarations(std::string_view reduced) { return Finder(reduced).Run(); }

std::string BareOperationName(std::string_view name) {
  name = Trim(name.substr(0, name.find_first_of("<,")));
  return std::string(name.substr(name.rfind(':') + 1));
}

}  // namespace atomcheck
