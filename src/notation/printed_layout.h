// A layout as some other tool prints it: CuTe in C++ or Python, a C++ compiler, Triton or Gluon.
// docs/pasted.md lists the forms. Each is translated into CuTe's text.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "src/ir/hardware.h"
#include "src/layout/layout.h"
#include "src/layout/swizzle.h"

namespace atomcheck {

enum class SwizzleUnit : uint8_t { kElements, kBytes };
constexpr auto Spellings(SwizzleUnit) { return std::array{"elements", "bytes"}; }

struct PrintedLayout {
  std::string text;  // Without the swizzle. It may hold `?` and `?{div=8}`.
  Swizzle swizzle;
  std::optional<SwizzleUnit> swizzle_unit;  // Nothing where the text does not tell.
  std::vector<int64_t> tiler;  // If not empty, it is a (thread, value) layout over this tile.

  // What else the text says of its tensor.
  std::optional<Space> space;
  std::string type;
  int64_t element_bits = 0;
  int64_t align_bytes = 0;

  std::vector<std::string> questions;  // What had to be guessed.

  // With the swizzle, which counts elements unless it is known to count bytes.
  std::string CuteText(int64_t pitch_bits) const;
};

// `shape` is for the forms that describe a pattern and not a tensor.
PrintedLayout ReadPrintedLayout(std::string_view text, const std::vector<int64_t>& shape = {});

// The dialects that have files of their own. Each gives nothing for text of another kind.
std::optional<PrintedLayout> ReadCppLayout(std::string_view text);
std::optional<PrintedLayout> ReadTritonLayout(std::string_view text,
                                              const std::vector<int64_t>& shape);

// The text with a name for each `?`, and each name with its declaration, such as "?{div=8}".
struct NamedUnknowns {
  std::string text;
  std::vector<std::pair<std::string, std::string>> symbols;
};
NamedUnknowns NameUnknowns(std::string_view text, const std::string& tensor);

// Splits at the commas that are outside all brackets.
std::vector<std::string_view> SplitOutsideBrackets(std::string_view text);

// "Layout<Shape<_32, _128>, Stride<_128, _1>>".
std::string CppType(const Layout& layout);

}  // namespace atomcheck
