#include "src/trial/shrink.h"

#include "src/toml/simplifications.h"

namespace atomcheck {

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
