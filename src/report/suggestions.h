// What `suggest` has found, for a person and for a program.
#pragma once

#include <string>

#include "src/suggest/suggest.h"

namespace atomcheck {

std::string SuggestionsText(const Suggestions& found);
// One line.
std::string SuggestionsJson(const Suggestions& found);

}  // namespace atomcheck
