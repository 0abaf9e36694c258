#include "src/cli/file_uses.h"

#include <unistd.h>

#include "src/base/files.h"
#include "src/base/text.h"

namespace atomcheck {

void FileUses::AddInput(const std::string& path, const std::string& role) {
  if (const std::optional<FileIdentity> file = IdentityOf(path == "-" ? "/dev/stdin" : path))
    input_roles_.emplace(*file, role);
}

void FileUses::AddOutput(const std::string& path, const std::string& role) {
  if (const std::optional<FileIdentity> file = IdentityOf(path == "-" ? "/dev/stdout" : path)) {
    if (const auto input = input_roles_.find(*file); input != input_roles_.end())
      throw InputError(Cat(role, " would write over ", input->second, ", which is an input"));
    const Output output{role, path == "-" || DescriptorNamed(path)};
    const auto [other, is_new] = outputs_.emplace(*file, output);
    // What goes to an open stream follows what went before, so nothing is lost.
    if (!is_new && !(output.is_stream && other->second.is_stream))
      throw InputError(Cat(other->second.role, " and ", role, " would write the same file"));
  }
  if (path != "-") CheckWritable(path);
}

bool IsStandardInput(const std::string& path) {
  return path == "-" || DescriptorNamed(path) == STDIN_FILENO;
}

bool IsStandardOutput(const std::string& path) {
  return path == "-" || DescriptorNamed(path) == STDOUT_FILENO;
}

}  // namespace atomcheck
