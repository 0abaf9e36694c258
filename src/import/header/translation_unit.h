// What is kept of a header's preprocessed text, in which macros and includes hide nothing.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "src/import/header/cache.h"

namespace atomcheck {

// The number of a line that comes from another file than the header.
inline constexpr int kElsewhere = 0;
// Part of the cache's key. It changes whenever Reduce keeps something else.
inline constexpr std::string_view kReducedFormat = "header, then files that mention copies";

// The result is for TranslationUnit::From.
Compiled Reduce(std::string_view preprocessed, const std::string& header);

// Each line of these texts is its number, a space and its text.
struct TranslationUnit {
  struct File {
    std::string_view path;
    std::string_view lines;
  };

  // The header's own, and other files' that open a Copy_Traits.
  std::string_view header_lines;
  // Those that are no part of CuTe and might add to how it copies. The header may be one.
  std::vector<File> own_files;

  static TranslationUnit From(std::string_view reduced);
};

}  // namespace atomcheck
