#include "src/import/header/translation_unit.h"

#include <charconv>
#include <map>

#include "src/base/files.h"
#include "src/base/text.h"

namespace atomcheck {
namespace {

constexpr char kFileSeparator = '\f';

using LinesByFile = std::map<std::string_view, std::string>;

bool IsPartOfCute(std::string_view path, const LinesByFile& files) {
  const size_t folder = path.rfind("/cute/");
  return folder != std::string_view::npos &&
         files.contains(Cat(path.substr(0, folder), "/cute/config.hpp"));
}

bool MentionsCopies(std::string_view text) {
  return text.contains("copy_unpack") || text.contains("Copy_Atom") || text.contains("TiledCopy") ||
         text.contains("explode") || (text.contains("Tensor") && text.contains("copy"));
}

}  // namespace

Compiled Reduce(std::string_view preprocessed, const std::string& header) {
  Compiled reduced;
  LinesByFile files;
  auto file = files.try_emplace("").first;
  int number = 0;
  for (const std::string_view line : Split(preprocessed, '\n')) {
    // `# 12 "path"` says where the next line is from.
    if (line.starts_with("# ") && line.ends_with('"')) {
      std::from_chars(line.data() + 2, line.end(), number);
      const size_t first = line.find('"') + 1;
      file = files.try_emplace(line.substr(first, line.size() - 1 - first)).first;
      continue;
    }
    if (!line.empty() && !line.starts_with('#')) {
      const std::string numbered = Cat(number, ' ', ReplaceAll(line, {&kFileSeparator, 1}, " "));
      file->second += numbered + '\n';
      if (file->first == header) {
        reduced.result += numbered + '\n';
      } else if (line.contains("struct") && line.contains("Copy_Traits")) {
        reduced.result += Cat(kElsewhere, numbered.substr(numbered.find(' ')), ";\n");
      }
    }
    ++number;
  }
  for (const auto& [path, lines] : files) {
    if (FileExists(std::string(path)) && !path.ends_with('/')) reduced.files.emplace_back(path);
    if (!IsPartOfCute(path, files) && MentionsCopies(lines))
      reduced.result += Cat(kFileSeparator, path, '\n', lines);
  }
  return reduced;
}

TranslationUnit TranslationUnit::From(std::string_view reduced) {
  const std::vector<std::string_view> parts = Split(reduced, kFileSeparator);
  TranslationUnit unit{parts.front()};
  for (size_t i = 1; i < parts.size(); ++i) {
    const size_t path_end = parts[i].find('\n');
    unit.own_files.push_back({parts[i].substr(0, path_end), parts[i].substr(path_end + 1)});
  }
  return unit;
}

}  // namespace atomcheck
