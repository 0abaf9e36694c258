// PTX's tokens, read one ahead.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "src/base/error.h"

namespace atomcheck {

struct PtxToken {
  enum class Kind : uint8_t {
    kEnd,
    kWord,       // With all its dots: `ld.shared::cta.b32`, `%tid.x`.
    kDirective,  // Up to the next dot: `.reg.b32` is two.
    kNumber,
    kString,  // With its quotes.
    kSign,
  };

  Kind kind = Kind::kEnd;
  std::string_view text;
  int line = 0;
  int column = 0;

  Location location() const { return {line, column, line, column + static_cast<int>(text.size())}; }
};

// "`name`", cut short if it is long, or "the end of the file".
std::string ToString(const PtxToken& token);

// A copy of it reads on by itself, which is how to look further ahead.
class PtxLexer {
 public:
  explicit PtxLexer(std::string_view text);

  const PtxToken& next() const { return next_; }
  bool Sees(PtxToken::Kind kind) const { return next_.kind == kind; }
  bool Sees(std::string_view text) const { return next_.text == text; }
  bool Sees(char sign) const { return next_.text.size() == 1 && next_.text[0] == sign; }
  PtxToken Peek() const;  // The one after the next.

  PtxToken Take();
  template <typename Text>
  bool Accept(Text text) {
    if (!Sees(text)) return false;
    Take();
    return true;
  }
  PtxToken Expect(char sign);
  PtxToken Expect(PtxToken::Kind kind, std::string_view what);
  std::string ExpectString();  // With its escapes undone.
  [[noreturn]] void FailExpecting(std::string_view what) const;

  // Up to and with the `close` that matches the next token, `open`.
  void SkipBracketed(char open, char close);

 private:
  char CharAt(size_t at) const { return at < text_.size() ? text_[at] : '\0'; }
  void SkipBlanks();
  void PassOver(size_t end);
  size_t EndOfName(size_t at) const;
  size_t EndOfQualifier(size_t dot) const;
  size_t EndOfNumber(size_t at) const;
  size_t EndOfString(size_t quote) const;
  size_t EndOfSign(size_t at) const;

  std::string_view text_;
  size_t at_ = 0;
  int line_ = 1;
  size_t column_origin_ = 0;  // The line's start, moved on by bytes that begin no code point.
  PtxToken next_;
};

// Counts how deep a reader has recursed, and refuses input that would exhaust the stack.
class PtxNesting {
 public:
  PtxNesting(int& depth, const PtxToken& at);
  PtxNesting(const PtxNesting&) = delete;
  PtxNesting& operator=(const PtxNesting&) = delete;
  ~PtxNesting() { --depth_; }

 private:
  int& depth_;
};

}  // namespace atomcheck
