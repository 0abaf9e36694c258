// The cursor that the parsers of expressions and layouts share.
#pragma once

#include <cstdint>
#include <string_view>

namespace atomcheck {

inline constexpr int kDeepestNesting = 64;

// Every method skips white space first, non-breaking spaces included.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  std::string_view Rest();
  bool AtEnd();
  bool LooksAt(std::string_view token);
  bool Accept(std::string_view token);
  void Expect(std::string_view token);
  void ExpectEnd();

  bool AtDigit();
  // Decimal, 0x or 0b, with any of C's suffixes.
  int64_t Number();
  // Empty if no name comes next.
  std::string_view Name();
  // Skips to just after the next `token`.
  void SkipPast(std::string_view token);

  size_t position() const { return position_; }
  void Rewind(size_t position) { position_ = position; }

  // Throws unless `depth` is one that a recursive parser can afford.
  void CheckNesting(int depth);
  [[noreturn]] void Fail(std::string_view expected);

 private:
  std::string_view text_;
  size_t position_ = 0;
};

}  // namespace atomcheck
