#include "src/base/scanner.h"

#include <cctype>
#include <charconv>

#include "src/base/text.h"

namespace atomcheck {
namespace {

constexpr size_t kQuotedCharacters = 24;

bool IsDigit(char c) { return c >= '0' && c <= '9'; }
}  // namespace

std::string_view Scanner::Rest() {
  while (position_ < text_.size()) {
    if (std::isspace(static_cast<unsigned char>(text_[position_]))) {
      ++position_;
    } else if (text_.substr(position_).starts_with(kNonBreakingSpace)) {
      position_ += kNonBreakingSpace.size();
    } else {
      break;
    }
  }
  return text_.substr(position_);
}

bool Scanner::AtEnd() { return Rest().empty(); }

bool Scanner::LooksAt(std::string_view token) { return Rest().starts_with(token); }

bool Scanner::Accept(std::string_view token) {
  if (!LooksAt(token)) return false;
  position_ += token.size();
  return true;
}

void Scanner::Expect(std::string_view token) {
  if (!Accept(token)) Fail(Cat('`', token, '`'));
}

void Scanner::ExpectEnd() {
  if (!AtEnd()) Fail("the end");
}

bool Scanner::AtDigit() { return !AtEnd() && IsDigit(text_[position_]); }

int64_t Scanner::Number() {
  if (!AtDigit()) Fail("a number");
  const int base = Accept("0x") || Accept("0X") ? 16 : Accept("0b") ? 2 : 10;
  int64_t value = 0;
  const char* const first = text_.data() + position_;
  const auto [end, error] = std::from_chars(first, text_.data() + text_.size(), value, base);
  if (error == std::errc::result_out_of_range) ThrowOverflow();
  if (error != std::errc() || *first == '-') Fail("a digit");
  position_ += end - first;
  while (position_ < text_.size() && std::string_view("uUlL").contains(text_[position_])) {
    ++position_;
  }
  return value;
}

std::string_view Scanner::Name() {
  const std::string_view rest = Rest();
  if (AtDigit()) return {};
  size_t length = 0;
  while (length < rest.size() && IsNameCharacter(rest[length])) ++length;
  position_ += length;
  return rest.substr(0, length);
}

void Scanner::SkipPast(std::string_view token) {
  const size_t at = Rest().find(token);
  if (at == std::string_view::npos) Fail(Cat('`', token, '`'));
  position_ += at + token.size();
}

void Scanner::CheckNesting(int depth) {
  if (depth > kDeepestNesting) Fail(Cat("at most ", kDeepestNesting, " levels of nesting"));
}

void Scanner::Fail(std::string_view expected) {
  const std::string_view rest = Rest();
  throw InputError(Cat("expected ", expected, ", found ",
                       rest.empty() ? "the end of the text"
                                    : Cat('`', rest.substr(0, kQuotedCharacters),
                                          rest.size() > kQuotedCharacters ? "...`" : "`")));
}

}  // namespace atomcheck
