#include "src/ptx/sources.h"

#include "src/base/text.h"
#include "src/ptx/constant.h"

namespace atomcheck {
namespace {

constexpr size_t kLongestFileName = 4096;

int ReadOrdinal(PtxLexer& lexer, std::string_view what) {
  return static_cast<int>(ReadPtxCount(lexer, what, 0, INT32_MAX));
}

std::array<int, 3> ReadTriple(PtxLexer& lexer) {
  return {ReadOrdinal(lexer, "a file's number"), ReadOrdinal(lexer, "a line"),
          ReadOrdinal(lexer, "a column")};
}

}  // namespace

void PtxSourceTable::ReadFileName(PtxLexer& lexer) {
  const int number = ReadOrdinal(lexer, "a file's number");
  const Location location = lexer.next().location();
  std::string path = lexer.ExpectString();
  if (lexer.Sees(PtxToken::Kind::kString)) {
    const std::string name = lexer.ExpectString();
    path = path.empty() || name.starts_with('/') ? name : Cat(path, '/', name);
  }
  if (path.size() > kLongestFileName)
    throw InputError(Cat("a file's name has at most ", kLongestFileName, " bytes"), location);
  while (lexer.Accept(',')) lexer.Expect(PtxToken::Kind::kNumber, "the file's time or size");
  files_[number] = std::move(path);
}

std::optional<uint32_t> PtxSourceTable::ReadPosition(PtxLexer& lexer) {
  const Position position = ReadTriple(lexer);
  std::optional<uint32_t> inlined_at;
  while (lexer.Accept(',')) {
    if (lexer.Accept("function_name")) {
      if (!lexer.Accept(".debug_str")) lexer.Expect(PtxToken::Kind::kWord, "a label");
      ReadAddressOffset(lexer);
    } else if (lexer.Accept("inlined_at")) {
      const Position call = ReadTriple(lexer);
      const auto known = latest_.find(call);
      inlined_at = known != latest_.end() ? known->second : Intern(call, std::nullopt);
    } else {
      lexer.FailExpecting("`function_name` or `inlined_at`");
    }
  }
  const auto has_line = [](const Position& at) { return at[1] != 0; };
  if (inlined_at && !has_line(entries_[*inlined_at].position))
    inlined_at = entries_[*inlined_at].inlined_at;
  const uint32_t number = latest_[position] = Intern(position, inlined_at);
  return has_line(position) ? number : inlined_at;
}

uint32_t PtxSourceTable::Intern(const Position& position, std::optional<uint32_t> inlined_at) {
  const auto [entry, is_new] = numbers_.try_emplace({position, inlined_at}, entries_.size());
  if (is_new) entries_.push_back({position, inlined_at});
  return entry->second;
}

std::vector<PtxSource> PtxSourceTable::Finish() const {
  std::vector<PtxSource> sources;
  sources.reserve(entries_.size());
  for (const auto& [position, inlined_at] : entries_) {
    const auto [file, line, column] = position;
    const auto name = files_.find(file);
    sources.push_back(
        {name != files_.end() ? name->second : Cat("file ", file), line, column, inlined_at});
  }
  return sources;
}

}  // namespace atomcheck
