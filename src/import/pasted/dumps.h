// Puts a log's entries together into dumps, though several ranks may have written at once.
#pragma once

#include <map>

#include "src/import/pasted/dump_entries.h"

namespace atomcheck {

inline constexpr int64_t kDescriptorAlignBytes = 64;
// An address below this is a null pointer plus an offset.
inline constexpr int64_t kNearNullBytes = 1 << 16;

struct Dump {
  const DumpDialect* dialect = nullptr;
  std::map<DumpField, DumpEntry> entries;  // Lists have as many values as the rank asks for.

  bool has(DumpField field) const { return entries.contains(field); }
  const DumpEntry& operator[](DumpField field) const { return entries.at(field); }
  Int value(DumpField field) const { return entries.at(field).values.at(0); }
  std::string_view LabelOf(DumpField field) const;
};

// Each different one, in the order of the log. They point into the text.
std::vector<Dump> FindDumps(std::string_view plain_text);

}  // namespace atomcheck
