// Slightly simpler forms of a TOML text, for making a failing case small.
#pragma once

#include <string>
#include <vector>

namespace atomcheck {

// Texts that differ from `text` by one dropped key or one smaller number.
std::vector<std::string> Simplifications(const std::string& text);

}  // namespace atomcheck
