// The commands, apart from how their flags are spelled. Each returns the process's exit status.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "src/base/error.h"

namespace atomcheck {

inline constexpr int kExitProved = 0;
inline constexpr int kExitRefuted = 1;
inline constexpr int kExitBadInput = 2;
inline constexpr int kExitUndecided = 3;

struct Console {
  std::function<void(std::string_view)> out, err;
  bool colour = false;
  bool shows_progress = false;

  // Reports bad input, quoting its line from `text`.
  int Reject(std::string_view file, std::string_view text, const InputError& error) const;
};

struct VerifyFlags {
  std::vector<std::string> files;
  bool json = false;
  std::string smt_folder;
  std::string architecture;
  bool deny_warnings = false;
  bool fix = false;
};

struct SimFlags {
  std::string file;
  std::string atom, layout, type;
  std::string architecture;
  std::vector<std::string> loads, saves, settings, traces;
  std::optional<int64_t> thread;
};

struct GpuFlags {
  std::vector<std::string> files;
  std::vector<std::string> settings;
  std::optional<std::string> record, replay;
  std::optional<int64_t> random_cases;
  uint64_t seed = 1;
  std::string kind = "mixed";
  int jobs = 1;
};

int RunVerify(const VerifyFlags& flags, const Console& console);
int RunSim(const SimFlags& flags, const Console& console);
int RunGpu(const GpuFlags& flags, const Console& console);
int RunShow(const std::string& name, const Console& console);
int RunExplain(const std::string& rule, const Console& console);

// Parses the arguments, without the program's name, and runs their command.
int RunCommandLine(std::vector<std::string> arguments, const Console& console);

}  // namespace atomcheck
