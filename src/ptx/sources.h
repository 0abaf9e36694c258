// The places that .file and .loc name.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "src/ptx/lexer.h"
#include "src/ptx/module.h"

namespace atomcheck {

class PtxSourceTable {
 public:
  // These read what follows their directive.
  void ReadFileName(PtxLexer& lexer);
  // Nothing for line 0, which compilers give to code that belongs to no line.
  std::optional<uint32_t> ReadPosition(PtxLexer& lexer);

  // A file may be named after its use, so this comes last.
  std::vector<PtxSource> Finish() const;

 private:
  using Position = std::array<int, 3>;  // A file's number, a line and a column.
  struct Entry {
    Position position;
    std::optional<uint32_t> inlined_at;
  };

  uint32_t Intern(const Position& position, std::optional<uint32_t> inlined_at);

  std::map<int, std::string> files_;
  std::vector<Entry> entries_;
  // `inlined_at` gives only a position, and means the last .loc that had it.
  std::map<Position, uint32_t> latest_;
  std::map<std::pair<Position, std::optional<uint32_t>>, uint32_t> numbers_;
};

}  // namespace atomcheck
