// Inputs beyond each of the documented limits.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace atomcheck {

struct OversizedInput {
  std::string name;     // Of its file.
  std::string refusal;  // Part of the message.
  std::function<std::string()> text;
};

std::vector<OversizedInput> OversizedInputs();

}  // namespace atomcheck
