// Finds what was printed among the lines of a pasted text.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "src/base/error.h"

namespace atomcheck {

// One printed thing, on one line or several, without a log's prefixes.
struct PastedItem {
  enum class Kind : uint8_t { kLayout, kBlock };

  Kind kind;
  std::string text;
  Location origin;
  std::string name;  // What the text calls it.
};

struct PastedItems {
  std::vector<PastedItem> items;   // What several ranks printed alike is here once.
  std::vector<int> skipped_lines;  // In order.
};
PastedItems FindItems(std::string_view plain_text);

// Whether this line is a layout, or a part of something else that is printed.
bool LooksPrinted(std::string_view line);

}  // namespace atomcheck
