#include "src/ptx/lexer.h"

#include <array>

#include "src/base/text.h"

namespace atomcheck {
namespace {

constexpr int kDeepestNesting = 200;

constexpr bool IsDecimalDigit(char c) { return c >= '0' && c <= '9'; }

constexpr std::array<bool, 256> kContinuesName = [] {
  std::array<bool, 256> table{};
  for (char c = '$'; c <= 'z'; ++c)
    table[c] = IsDecimalDigit(c) || (c >= 'A' && c <= 'Z') || c >= 'a' || c == '_' || c == '$';
  return table;
}();

bool ContinuesName(char c) { return kContinuesName[static_cast<unsigned char>(c)]; }

// What the C preprocessor leaves behind: # 12 "kernel.ptx".
bool IsLineMarker(std::string_view text) {
  return text.starts_with("#line ") ||
         (text.size() > 2 && text[1] == ' ' && IsDecimalDigit(text[2]));
}

}  // namespace

std::string ToString(const PtxToken& token) {
  constexpr size_t kLongest = 80;
  if (token.kind == PtxToken::Kind::kEnd) return "the end of the file";
  if (token.kind == PtxToken::Kind::kString) return "a string";
  return Cat('`', token.text.substr(0, kLongest), token.text.size() > kLongest ? "...`" : "`");
}

PtxLexer::PtxLexer(std::string_view text) : text_(text) {
  if (text_.starts_with(kByteOrderMark)) text_.remove_prefix(kByteOrderMark.size());
  // NVRTC counts the zero that ends its PTX, so a file written from it has one.
  while (text_.ends_with('\0')) text_.remove_suffix(1);
  Take();
}

PtxToken PtxLexer::Peek() const {
  PtxLexer ahead = *this;
  ahead.Take();
  return ahead.next_;
}

PtxToken PtxLexer::Take() {
  using enum PtxToken::Kind;
  const PtxToken taken = next_;
  SkipBlanks();
  next_ = {kEnd, {}, line_, static_cast<int>(at_ - column_origin_) + 1};
  if (at_ == text_.size()) return taken;
  const char first = text_[at_];
  size_t end = 0;
  if (IsDecimalDigit(first)) {
    next_.kind = kNumber;
    end = EndOfNumber(at_);
  } else if (ContinuesName(first) || (first == '%' && ContinuesName(CharAt(at_ + 1)))) {
    next_.kind = kWord;
    end = EndOfName(at_ + 1);
    while (CharAt(end) == '.' && ContinuesName(CharAt(end + 1))) end = EndOfQualifier(end);
  } else if (first == '.' && ContinuesName(CharAt(at_ + 1))) {
    next_.kind = kDirective;
    end = EndOfQualifier(at_);
  } else if (first == '"') {
    next_.kind = kString;
    end = EndOfString(at_);
  } else {
    next_.kind = kSign;
    end = EndOfSign(at_);
  }
  next_.text = text_.substr(at_, end - at_);
  if (next_.kind == kString) PassOver(end);
  at_ = end;
  return taken;
}

PtxToken PtxLexer::Expect(char sign) {
  if (!Sees(sign)) FailExpecting(Cat('`', sign, '`'));
  return Take();
}

PtxToken PtxLexer::Expect(PtxToken::Kind kind, std::string_view what) {
  if (!Sees(kind)) FailExpecting(what);
  return Take();
}

std::string PtxLexer::ExpectString() {
  std::string_view rest = Expect(PtxToken::Kind::kString, "a string").text.substr(1);
  const auto is_octal = [&](size_t at) { return rest[at] >= '0' && rest[at] <= '7'; };
  std::string text;
  while (rest.size() > 1) {
    if (rest[0] == '\\' && is_octal(1) && is_octal(2) && is_octal(3)) {
      text += static_cast<char>((rest[1] - '0') * 64 + (rest[2] - '0') * 8 + (rest[3] - '0'));
      rest.remove_prefix(4);
      continue;
    }
    if (rest.starts_with("\\\\") || rest.starts_with("\\\"")) rest.remove_prefix(1);
    text += rest[0];
    rest.remove_prefix(1);
  }
  return text;
}

void PtxLexer::FailExpecting(std::string_view what) const {
  const std::string_view cause = Sees(PtxToken::Kind::kEnd) ? "; is the PTX cut short?" : "";
  throw InputError(Cat("expected ", what, ", found ", next_, cause), next_.location());
}

void PtxLexer::SkipBracketed(char open, char close) {
  Expect(open);
  for (int64_t depth = 1; depth > 0; Take()) {
    if (Sees(PtxToken::Kind::kEnd)) Expect(close);
    if (Sees(open)) ++depth;
    if (Sees(close)) --depth;
  }
}

void PtxLexer::SkipBlanks() {
  while (at_ < text_.size()) {
    const char c = text_[at_];
    if (c == ' ' || c == '\t' || c == '\r' || c == '\f' || c == '\v') {
      ++at_;
    } else if (c == '\n') {
      ++line_;
      column_origin_ = ++at_;
    } else if ((c == '/' && CharAt(at_ + 1) == '/') ||
               (c == '#' && IsLineMarker(text_.substr(at_)))) {
      at_ = std::min(text_.find('\n', at_), text_.size());
    } else if (c == '/' && CharAt(at_ + 1) == '*') {
      const size_t close = text_.find("*/", at_ + 2);
      if (close == std::string_view::npos) {
        const int column = static_cast<int>(at_ - column_origin_) + 1;
        throw InputError("this comment never ends", {line_, column, line_, column + 2});
      }
      PassOver(close + 2);
    } else {
      return;
    }
  }
}

void PtxLexer::PassOver(size_t end) {
  for (; at_ < end; ++at_) {
    if ((text_[at_] & 0xC0) == 0x80) ++column_origin_;
    if (text_[at_] != '\n') continue;
    ++line_;
    column_origin_ = at_ + 1;
  }
}

size_t PtxLexer::EndOfName(size_t at) const {
  while (at < text_.size() && ContinuesName(text_[at])) ++at;
  return at;
}

size_t PtxLexer::EndOfQualifier(size_t dot) const {
  size_t end = EndOfName(dot + 1);
  while (CharAt(end) == ':' && CharAt(end + 1) == ':') end = EndOfName(end + 2);
  return end;
}

size_t PtxLexer::EndOfNumber(size_t at) const {
  size_t end = at;
  while (IsDecimalDigit(CharAt(end))) ++end;
  if (CharAt(end) == '.') ++end;
  while (IsDecimalDigit(CharAt(end))) ++end;
  const bool has_signed_exponent = (CharAt(end) == 'e' || CharAt(end) == 'E') &&
                                   (CharAt(end + 1) == '+' || CharAt(end + 1) == '-');
  return EndOfName(has_signed_exponent ? end + 2 : end);
}

size_t PtxLexer::EndOfString(size_t quote) const {
  for (size_t at = quote + 1; at < text_.size() && text_[at] != '\n'; ++at) {
    if (text_[at] == '"') return at + 1;
    if (text_[at] == '\\') ++at;
  }
  throw InputError("this string never ends", next_.location());
}

size_t PtxLexer::EndOfSign(size_t at) const {
  const char first = text_[at];
  const char second = CharAt(at + 1);
  switch (first) {
    case '<':
    case '>':
      return at + (second == first || second == '=' ? 2 : 1);
    case '=':
    case '!':
      return at + (second == '=' ? 2 : 1);
    case '&':
    case '|':
      return at + (second == first ? 2 : 1);
    case '#':
      throw InputError("PTX with macros must go through the C preprocessor first",
                       next_.location());
    default:
      if (first > ' ' && first <= '~') return at + 1;
      throw InputError(text_.substr(at).starts_with(kNonBreakingSpace)
                           ? "PTX cannot have a non-breaking space; make it a plain one"
                           : Cat("PTX cannot have the byte ", Hex(static_cast<uint8_t>(first), 2),
                                 " outside a comment or a string"),
                       next_.location());
  }
}

PtxNesting::PtxNesting(int& depth, const PtxToken& at) : depth_(depth) {
  if (depth_ == kDeepestNesting)
    throw InputError(Cat("this is nested more than ", kDeepestNesting, " deep"), at.location());
  ++depth_;
}

}  // namespace atomcheck
