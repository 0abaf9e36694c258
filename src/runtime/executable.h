// From what the user names to a program that can run on the stand-in library.
#pragma once

#include <filesystem>
#include <string>

#include "src/runtime/program_report.h"

namespace atomcheck {

// Puts the stand-in library in `folder`, and with it the compiled program if it is a .cu file. It
// gives the executable's path, and throws for one that the stand-in cannot serve.
std::string PrepareExecutable(const ProgramOptions& options, const std::filesystem::path& folder);

}  // namespace atomcheck
