// A text file compiled into the binary by tools/embed.sh.
#pragma once

#include <string_view>

namespace atomcheck {

struct EmbeddedFile {
  std::string_view path;
  std::string_view text;
};

}  // namespace atomcheck
