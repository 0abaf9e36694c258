// Turning arguments into documents and values.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "src/cli/file_uses.h"
#include "src/simulate/simulate.h"

namespace atomcheck {

// A file's text; or, if no such file exists and `argument` names one of CuTe's atoms, a document
// for it.
std::string ReadArgument(const std::string& argument);

// If this text is a document whose kernel names a file, that file is an input too.
void AddPtxInput(const std::string& path, std::string_view text, FileUses& uses);

// "NAME=VALUE". `flag` names it in an error.
std::pair<std::string, std::string> SplitAssignment(const std::string& argument,
                                                    std::string_view flag);

// What --load and --save take.
struct NamedFile {
  std::string name, path;
};
std::vector<NamedFile> ParseNamedFiles(const std::vector<std::string>& arguments,
                                       std::string_view flag);

Settings ParseSettings(const std::vector<std::string>& arguments);

}  // namespace atomcheck
