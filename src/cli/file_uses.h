// The files that a command reads and writes, gathered before it writes any, so that no output
// takes the place of an input or of another output. Files are told apart by identity, not by name.
#pragma once

#include <map>
#include <string>

#include "src/base/file_identity.h"

namespace atomcheck {

class FileUses {
 public:
  // "-" is standard input or standard output. `role` is for messages: "the document a.toml".
  // Inputs come first.
  void AddInput(const std::string& path, const std::string& role);
  // Throws if the file is in use already, or cannot be written.
  void AddOutput(const std::string& path, const std::string& role);

 private:
  struct Output {
    std::string role;
    bool is_stream = false;
  };

  std::map<FileIdentity, std::string> input_roles_;
  std::map<FileIdentity, Output> outputs_;
};

bool IsStandardInput(const std::string& path);
bool IsStandardOutput(const std::string& path);

}  // namespace atomcheck
