// The parsers that users' bytes reach, with what must hold of whatever they accept.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "src/base/spelling.h"

namespace atomcheck {

enum class Parser : uint8_t {
  kLayouts,
  kExpressions,
  kPasted,
  kNpy,
  kRecordings,
  kDocuments,
  kPtx
};
constexpr auto Spellings(Parser) {
  return std::array{"layouts", "expressions", "pasted", "npy", "recordings", "documents", "ptx"};
}

// False if it is refused as bad input. Anything else that goes wrong throws or crashes.
bool Accepts(Parser parser, std::string_view input);

// Good inputs to start from.
std::vector<std::string> SeedsOf(Parser parser);

}  // namespace atomcheck
