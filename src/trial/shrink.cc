#include "src/trial/shrink.h"

#include <charconv>
#include <vector>

#include "src/base/text.h"

namespace atomcheck {
namespace {

// Texts that differ from `text` by one dropped line or one smaller number.
std::vector<std::string> Simplifications(const std::string& text) {
  std::vector<std::string> simpler;
  for (const std::string_view line : Split(text, '\n')) {
    if (line.contains('='))
      simpler.push_back(std::string(text).erase(line.data() - text.data(), line.size() + 1));
  }
  for (size_t at = 1; at < text.size(); ++at) {
    int64_t value = 0;
    const char* const end = std::from_chars(&text[at], text.data() + text.size(), value).ptr;
    if (!std::string_view(" [").contains(text[at - 1]) || value == 0) continue;
    for (const int64_t smaller : {int64_t{0}, int64_t{1}, value / 32 * 16, value / 2, value - 1}) {
      if (Abs(smaller) < Abs(value))
        simpler.push_back(std::string(text).replace(at, end - &text[at], ToString(smaller)));
    }
  }
  return simpler;
}

}  // namespace

std::string Shrink(std::string text, int most_tries,
                   const std::function<bool(const std::string&)>& still_fails) {
  for (bool progressed = true; progressed;) {
    progressed = false;
    std::vector<std::string> simpler = Simplifications(text);
    for (size_t i = 0; i < simpler.size() && most_tries-- > 0;) {
      if (!still_fails(simpler[i])) {
        ++i;
        continue;
      }
      text = simpler[i];
      simpler = Simplifications(text);
      progressed = true;
    }
  }
  return text;
}

}  // namespace atomcheck
