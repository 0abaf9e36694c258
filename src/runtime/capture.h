// A program's launches as documents, each with its PTX and the data that it started from.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "src/kernel/launch.h"
#include "src/launch/ptx_file.h"

namespace atomcheck {

// Of all the data of one launch.
inline constexpr int64_t kMostCapturedBytes = int64_t{1} << 30;

class Capture {
 public:
  // It makes the folder.
  explicit Capture(const std::string& folder);

  // launch_N.toml is written last, so a document that is there has its files.
  void Write(int64_t number, const PtxFile& ptx, const KernelLaunch& launch);

 private:
  std::filesystem::path folder_;
  std::map<std::string, std::string> ptx_files_;  // By the module's name.
};

}  // namespace atomcheck
