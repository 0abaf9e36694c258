// The commands, apart from how their flags are spelled. Each returns the process's exit status.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "src/base/error.h"
#include "src/import/imported/imported.h"
#include "src/verify/verify.h"

namespace atomcheck {

inline constexpr int kExitProved = 0;
inline constexpr int kExitRefuted = 1;
inline constexpr int kExitBadInput = 2;
inline constexpr int kExitUndecided = 3;

inline int ExitStatusOf(Verdict verdict) {
  return std::array{kExitProved, kExitUndecided, kExitRefuted,
                    kExitBadInput}[static_cast<size_t>(verdict)];
}

struct Console {
  std::function<void(std::string_view)> out, err;
  bool colour = false;
  bool shows_progress = false;
  int64_t width_columns = 200;
  bool ends_process = false;  // Nothing then needs taking apart when a command is done.

  // Reports bad input, quoting its line from `text`.
  int Reject(std::string_view file, std::string_view text, const InputError& error) const;
};

enum class Format : uint8_t { kText, kJson, kLine };
constexpr auto Spellings(Format) { return std::array{"text", "json", "line"}; }

struct VerifyFlags {
  std::vector<std::string> files;
  ImportOptions input;
  Format format = Format::kText;
  std::string smt_folder;
  std::vector<std::string> loads, settings;
  bool is_strict = false;
  bool deny_warnings = false;
  bool fix = false;
  bool skips_fixes = false;
  int time_limit_seconds = static_cast<int>(kUsualTimeLimit.count());
};

struct SimFlags {
  std::string file;
  std::string atom, layout, type;
  std::string architecture;
  std::vector<std::string> loads, saves, settings, swept, traces;
  std::optional<int64_t> thread;
  bool is_strict = false;
  ImportOptions input;  // -I and -D, for a kernel in a .cu file.
};

struct RunFlags {
  std::string program;
  std::vector<std::string> arguments;
  ImportOptions input;
  std::string report_file, capture_folder;
  std::optional<int64_t> multiprocessors;
  bool deny_warnings = false;
  bool is_strict = false;
  bool skips_fixes = false;
  int time_limit_seconds = 600;
};

struct ShowFlags {
  std::string subject;
  ImportOptions input;
  std::vector<std::string> settings;
  std::string output;
  Format format = Format::kText;
};

struct SuggestFlags {
  std::string file, from, to;
  ImportOptions input;
  std::vector<std::string> settings;
  Format format = Format::kText;
};

struct ImportFlags {
  std::string file;
  ImportOptions input;
  bool ck_transpose = false;
  std::vector<int64_t> tile, waves{1, 1};
  bool pads_rows = false, pads_columns = false;
  std::optional<int> copy_line;
  std::vector<std::string> loads, settings;
};

struct GpuFlags {
  std::vector<std::string> files;
  ImportOptions input;
  std::vector<std::string> loads, settings;
  int time_limit_seconds = static_cast<int>(kUsualTimeLimit.count());
  std::optional<int64_t> rounding_rounds;
  std::optional<std::string> record, replay;
  bool mma = false;
  std::optional<int64_t> scalar_rounds;
  std::optional<int64_t> random_cases;
  uint64_t seed = 1;
  std::string kind = "mixed";
  int jobs = 1;
};

int RunVerify(const VerifyFlags& flags, const Console& console);
int RunRun(const RunFlags& flags, const Console& console);
int RunSim(const SimFlags& flags, const Console& console);
int RunGpu(const GpuFlags& flags, const Console& console);
int RunShow(const ShowFlags& flags, const Console& console);
int RunSuggest(const SuggestFlags& flags, const Console& console);
int RunImport(const ImportFlags& flags, const Console& console);
int RunExplain(const std::string& rule, const Console& console);

// The whole catalogue; and the entries that a mnemonic or a CuTe atom names, empty if there are
// none.
std::string CatalogueText();
std::string EntryText(const std::string& name);

// Parses the arguments, without the program's name, and runs their command.
int RunCommandLine(std::vector<std::string> arguments, const Console& console);

}  // namespace atomcheck
