#include "src/import/header/declarations.h"

#include <algorithm>

#include "src/base/text.h"
#include "src/import/header/tokens.h"
#include "src/import/header/translation_unit.h"

namespace atomcheck {
namespace {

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

Declarations FindDeclarations(std::string_view reduced) { return Finder(reduced).Run(); }

std::string BareOperationName(std::string_view name) {
  name = Trim(name.substr(0, name.find_first_of("<,")));
  return std::string(name.substr(name.rfind(':') + 1));
}

}  // namespace atomcheck
