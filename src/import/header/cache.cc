#include "src/import/header/cache.h"

#include <filesystem>
#include <optional>

#include "src/base/files.h"
#include "src/base/hash.h"
#include "src/base/process.h"
#include "src/base/text.h"

namespace atomcheck {
namespace {

constexpr int64_t kLargestFileBytes = int64_t{1} << 30;

std::string CacheFolder() {
  if (const std::string own = EnvironmentVariable("ATOMCHECK_CACHE"); !own.empty()) return own;
  if (const std::string base = EnvironmentVariable("XDG_CACHE_HOME"); !base.empty())
    return base + "/atomcheck/headers";
  const std::string home = EnvironmentVariable("HOME");
  return home.empty() ? "" : home + "/.cache/atomcheck/headers";
}

// A line for the result's hash, a line for each file, an empty line, and the result.
std::string EntryOf(const Compiled& compiled) {
  std::string entry = Digest(compiled.result) + '\n';
  for (const std::string& file : compiled.files)
    entry += Cat(Digest(ReadFile(file, kLargestFileBytes)), ' ', file, '\n');
  return Cat(entry, '\n', compiled.result);
}

std::optional<Compiled> Load(const std::string& path) {
  try {
    const std::string entry = ReadFile(path, kLargestFileBytes);
    const size_t end = entry.find("\n\n");
    if (end == std::string::npos) return std::nullopt;
    Compiled compiled{entry.substr(end + 2)};
    for (const std::string_view line : Split(std::string_view(entry).substr(0, end), '\n')) {
      if (line.contains(' ')) compiled.files.emplace_back(line.substr(line.find(' ') + 1));
    }
    return EntryOf(compiled) == entry ? std::optional(compiled) : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

Compiled Cached(const std::string& key, const std::function<Compiled()>& compile) {
  const std::string folder = CacheFolder();
  if (folder.empty()) return compile();
  const std::string path = Cat(folder, '/', Digest(key));
  if (std::optional<Compiled> known = Load(path)) return std::move(*known);
  const auto started = std::filesystem::file_time_type::clock::now();
  Compiled compiled = compile();
  try {
    const std::string entry = EntryOf(compiled);
    // A file that was saved meanwhile may not be what the compiler read.
    for (const std::string& file : compiled.files) {
      std::error_code ignored;
      if (std::filesystem::last_write_time(file, ignored) >= started) return compiled;
    }
    CreateDirectories(folder);
    WriteFileAtomically(path, entry);
  } catch (const InputError&) {
    return compiled;
  }
  return compiled;
}

}  // namespace atomcheck
