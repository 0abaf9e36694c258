// The linker sends the product's calls of ParseSpecs and Lower through here, so the product needs
// no switch of its own.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "src/lower/lower.h"

namespace atomcheck {

struct Hooks {
  std::function<void(std::string_view prefix, std::vector<Node>& files)> after_parsing;
  std::function<void(Program&)> after_lowering;
};

Hooks& TheHooks();

}  // namespace atomcheck
