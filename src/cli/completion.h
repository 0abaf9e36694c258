// Completion scripts for shells, from the commands' own flags.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "src/base/spelling.h"

namespace atomcheck {

enum class Shell : uint8_t { kBash, kZsh, kFish };
constexpr auto Spellings(Shell) { return std::array{"bash", "zsh", "fish"}; }

struct FlagWords {
  std::string name;  // With its dashes.
  std::vector<std::string> values;
};

struct CommandWords {
  std::string name;
  std::vector<FlagWords> flags;
  std::vector<std::string> arguments;
  bool takes_files = true;  // Then only a capital letter asks for `arguments`, which are atoms.
};

std::string CompletionScript(Shell shell, const std::vector<CommandWords>& commands);

}  // namespace atomcheck
