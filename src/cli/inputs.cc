#include "src/cli/inputs.h"

#include "src/base/files.h"
#include "src/document/writer.h"
#include "src/import/input.h"

namespace atomcheck {

std::string ReadArgument(const std::string& argument) {
  if (argument != "-" && !FileExists(argument) && FindCuteAtom(argument)) {
    return LoneAtomText(argument);
  }
  return ReadFile(argument, kLargestInputTextBytes);
}

std::pair<std::string, std::string> SplitAssignment(const std::string& argument,
                                                    std::string_view flag) {
  const size_t equals = argument.find('=');
  if (equals == std::string::npos || equals == 0 || equals + 1 == argument.size()) {
    throw InputError(Cat(flag, " takes NAME=VALUE, not `", argument, '`'));
  }
  return {argument.substr(0, equals), argument.substr(equals + 1)};
}

std::vector<NamedFile> ParseNamedFiles(const std::vector<std::string>& arguments,
                                       std::string_view flag) {
  std::vector<NamedFile> files;
  for (const std::string& argument : arguments) {
    const auto [name, path] = SplitAssignment(argument, flag);
    files.push_back({name, path});
  }
  return files;
}

Settings ParseSettings(const std::vector<std::string>& arguments) {
  Settings settings;
  for (const std::string& argument : arguments) {
    const auto [name, value] = SplitAssignment(argument, "--set");
    settings[std::string(Trim(name))] = Narrow(ParseExpr(value, {}).bounds().low);
  }
  return settings;
}

}  // namespace atomcheck
