#include "src/cli/inputs.h"

#include "src/base/files.h"
#include "src/document/writer.h"
#include "src/import/input.h"
#include "src/launch/ptx_file.h"

namespace atomcheck {

std::string ReadArgument(const std::string& argument) {
  if (argument != "-" && !FileExists(argument) && FindCuteAtom(argument)) {
    return LoneAtomText(argument);
  }
  return ReadFile(argument, kLargestInputTextBytes);
}

void AddPtxInput(const std::string& path, std::string_view text, FileUses& uses) {
  if (KindOf(path, text) != InputKind::kDocument) return;
  const Node root = ParseToml(text);
  const Node* kernel = root.Find("kernel");
  const std::string ptx = PtxPathOf({.file = kernel ? kernel->StringOr("file", "") : ""}, path);
  if (!ptx.empty()) uses.AddInput(ptx, "the PTX " + ptx);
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
