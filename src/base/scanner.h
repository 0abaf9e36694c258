// The cursor that the parsers of expressions and layouts share.
#pragma once

#include <cstdint>
#include <string_view>

#include "src/base/integer.h"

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
  // An integer below 2^64 as C++ writes it: 15, 017, 0xF, 0b1111, 1'024, 15ull or MSVC's 15ui64.
  // Digits may also be separated by `_`, as in TOML and Python.
  Int Literal();
  // The same, below 2^63.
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
