#include "src/base/scanner.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>

#include "src/base/text.h"

namespace atomcheck {
namespace {

constexpr size_t kQuotedCharacters = 24;

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

// The digits at the start of `text`, with the separators between them. A digit that the base lacks
// is among them, so that 089 is an error and not 0.
std::string_view LeadingDigits(std::string_view text, int base) {
  const auto is_digit = [&](size_t at) {
    if (at >= text.size()) return false;
    return base == 16 ? std::isxdigit(static_cast<unsigned char>(text[at])) != 0
                      : IsDigit(text[at]);
  };
  const auto is_separator = [&](size_t at) {
    return at > 0 && is_digit(at + 1) && (text[at] == '\'' || text[at] == '_');
  };
  size_t length = 0;
  while (is_digit(length) || is_separator(length)) ++length;
  return text.substr(0, length);
}

size_t SuffixLength(std::string_view text) {
  // A suffix comes before any that is a prefix of it.
  constexpr std::array<std::string_view, 18> kSuffixes = {
      "ui64", "ui32", "ui16", "ui8", "i64", "i32", "i16", "i8", "ull",
      "llu",  "ul",   "lu",   "ll",  "uz",  "zu",  "u",   "l",  "z"};
  const std::string start = Lowercase(text.substr(0, kSuffixes.front().size()));
  const auto* const suffix = std::ranges::find_if(
      kSuffixes, [&](std::string_view known) { return start.starts_with(known); });
  return suffix == kSuffixes.end() ? 0 : suffix->size();
}

std::string Quotation(std::string_view text) {
  return Cat('`', text.substr(0, kQuotedCharacters),
             text.size() > kQuotedCharacters ? "...`" : "`");
}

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

Int Scanner::Literal() {
  if (!AtDigit()) Fail("a number");
  const size_t start = position_;
  const int base = Accept("0x") || Accept("0X")   ? 16
                   : Accept("0b") || Accept("0B") ? 2
                   : LooksAt("0")                 ? 8
                                                  : 10;
  std::string digits(LeadingDigits(text_.substr(position_), base));
  if (digits.empty()) Fail("a digit");
  position_ += digits.size();
  const std::string_view written = text_.substr(start, position_ - start);
  position_ += SuffixLength(text_.substr(position_));

  std::erase_if(digits, [](char c) { return c == '\'' || c == '_'; });
  uint64_t value = 0;
  const char* const end = digits.data() + digits.size();
  const auto read = std::from_chars(digits.data(), end, value, base);
  if (read.ec == std::errc::result_out_of_range)
    ThrowOverflow("the number " + Quotation(written), 64);
  if (read.ptr != end) {
    throw InputError(Cat(Quotation(written),
                         base == 8 ? " starts with 0, so it is octal as in C," : " is binary",
                         " and cannot have the digit ", *read.ptr));
  }
  return value;
}

int64_t Scanner::Number() { return Narrow(Literal()); }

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
                       rest.empty() ? "the end of the text" : Quotation(rest)));
}

}  // namespace atomcheck
