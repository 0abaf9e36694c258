#include "src/toml/quoted.h"

#include "src/base/text.h"

namespace atomcheck {

std::string Quoted(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    const auto code = static_cast<unsigned char>(c);
    quoted += code < ' ' || c == '"' || c == '\\' || code == 0x7F ? "\\u" + Hex(code, 4)
                                                                  : std::string(1, c);
  }
  return quoted + '"';
}

}  // namespace atomcheck
