// A layout as some other tool prints it: CuTe in C++ or Python, a C++ compiler, Triton or MLIR.
// docs/layouts.md lists the forms. Each is translated into CuTe's text, or else into a formula.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "src/ir/hardware.h"
#include "src/layout/layout.h"
#include "src/layout/swizzle.h"
#include "src/notation/linear_layout.h"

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

  std::string architecture;            // One that it is meant for, if that is not NVIDIA's.
  std::optional<LinearLayout> linear;  // With all its CTAs, if it was given so.
  bool is_whole = false;               // It has taken its shape, and does not repeat to fill one.

  std::vector<std::string> questions;  // What had to be guessed.
  std::vector<std::string> remarks;    // Where a document has it otherwise than the text did.

  // With the swizzle, which counts elements unless it is known to count bytes.
  std::string CuteText(int64_t pitch_bits) const;
};

// For the forms that describe a pattern and not a tensor. Either may be left out.
struct LayoutUse {
  std::vector<int64_t> shape;
  int64_t element_bits = 0;
};
PrintedLayout ReadPrintedLayout(std::string_view text, const LayoutUse& use = {});

// The dialects that have files of their own. Each gives nothing for text of another kind.
std::optional<PrintedLayout> ReadCppLayout(std::string_view text);
std::optional<PrintedLayout> ReadTritonLayout(std::string_view text, const LayoutUse& use);
std::optional<PrintedLayout> ReadMlirLayout(std::string_view text, const LayoutUse& use);

// The text with a name for each `?`, and each name with its declaration, such as "?{div=8}".
struct NamedUnknowns {
  std::string text;
  std::vector<std::pair<std::string, std::string>> symbols;
};
NamedUnknowns NameUnknowns(std::string_view text, const std::string& tensor);

// "Layout<Shape<_32, _128>, Stride<_128, _1>>".
std::string CppType(const Layout& layout);

}  // namespace atomcheck
