// Running another program, with no shell in between.
#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

#include "src/base/interrupt.h"

namespace atomcheck {

// Removed, with all that it holds, at the end of its scope.
class TemporaryFolder {
 public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  void Remove() const;

  std::filesystem::path path_;
  OnInterrupt on_interrupt_{[this] { Remove(); }};
};

struct ProcessResult {
  bool succeeded = false;
  std::string output;  // Both streams.
};

// `arguments[0]` is the program's path. Throws if it outlasts `limit`.
ProcessResult RunProcess(const std::vector<std::string>& arguments,
                         const std::filesystem::path& folder, std::chrono::seconds limit);

// Empty if it is not set.
std::string EnvironmentVariable(const char* name);

}  // namespace atomcheck
