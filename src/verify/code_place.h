// A place in a kernel's PTX, and in the program that it was compiled from.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "src/base/error.h"

namespace atomcheck {

struct SourceLine {
  std::string file;
  int line = 0;
  int column = 0;
  std::string text;  // Empty if the file is not at hand.
};

struct CodePlace {
  std::string file;
  Location location;
  std::string text;                  // Of that line.
  std::optional<SourceLine> source;  // The user's own line, if there is a .loc.
  std::vector<SourceLine> inlined;   // Where there was inlining, all the lines, innermost first.
};

// Bad input that is in the PTX, and not in the document that names it.
class CodeError : public InputError {
 public:
  CodeError(const std::string& message, CodePlace place)
      : InputError(message, place.location), place_(std::move(place)) {}

  const CodePlace& place() const { return place_; }

 private:
  CodePlace place_;
};

// A change to one instruction's place in the PTX.
struct CodeEdit {
  enum class Kind : uint8_t { kInsertBefore, kInsertAfter, kReplace };

  Kind kind = Kind::kInsertBefore;
  CodePlace place;
  std::string ptx;
  std::string advice;  // What to write in the language of the source.
};
constexpr auto Spellings(CodeEdit::Kind) {
  return std::array{"insert-before", "insert-after", "replace"};
}

}  // namespace atomcheck
