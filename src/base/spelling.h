// Enums with a spelling for each enumerator.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "src/base/text.h"

namespace atomcheck {

// An enum opts in with a function `Spellings(Enum)` that lists its names in enumerator order.
template <typename Enum>
concept Spelled = requires(Enum value) { Spellings(value); };

template <Spelled Enum>
std::string ToString(Enum value) {
  return std::string(Spellings(value)[static_cast<size_t>(value)]);
}

// Ignores letter case. `what` names the kind of word in the error.
template <Spelled Enum>
Enum ParseSpelling(std::string_view text, std::string_view what) {
  const auto names = Spellings(Enum{});
  const std::string lower = Lowercase(Trim(text));
  for (size_t i = 0; i < names.size(); ++i) {
    if (Lowercase(names[i]) == lower) return static_cast<Enum>(i);
  }
  const std::string suggestion = Suggestion(text, {names.begin(), names.end()});
  throw InputError(Cat("unknown ", what, " `", text, '`',
                       suggestion.empty() ? "; it is one of " + Join(names, ", ") : suggestion));
}

}  // namespace atomcheck
