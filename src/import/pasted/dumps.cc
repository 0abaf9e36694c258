#include "src/import/pasted/dumps.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <ranges>
#include <utility>

#include "src/base/text.h"
#include "src/import/imported/import_draft.h"

namespace atomcheck {
namespace {

using enum DumpField;
using Entries = std::vector<DumpEntry>;
// The entries that one writer printed, or one dump has.
using Stream = std::vector<const DumpEntry*>;

constexpr size_t kMostDumps = 64;
constexpr size_t kMostPrefixWords = 16;
constexpr Int kBeyondAddresses = Int{1} << 57;

// Nothing if the field is no list.
std::optional<Int> ValuesThatCount(DumpField field, Int rank, const DumpDialect& dialect) {
  if (field < kDims || field > kElementStrides) return std::nullopt;
  return std::max<Int>(field == kStrides && !dialect.prints_first_stride ? rank - 1 : rank, 0);
}

// What is printed beyond the rank is padding, or whatever lay in memory.
void DropBeyondRank(DumpEntry& entry, Int rank, const DumpDialect& dialect) {
  const std::optional<Int> count = ValuesThatCount(entry.field, rank, dialect);
  if (count && *count < std::ssize(entry.values)) entry.values.resize(Narrow(*count));
}

// Addresses differ from rank to rank, and only their low bits matter, unless they are absurd.
bool AreAlike(const DumpEntry& a, const DumpEntry& b) {
  if (a.field != kDescriptor && a.field != kAddress) return a.values == b.values;
  const auto essence = [](Int address) {
    return std::tuple(address % kDescriptorAlignBytes, address == 0, address < kNearNullBytes,
                      address >= kBeyondAddresses);
  };
  return essence(a.values[0]) == essence(b.values[0]);
}

bool AreAlike(const Dump& a, const Dump& b) {
  return a.dialect == b.dialect && std::ranges::all_of(a.entries, [&](const auto& keyed) {
           return !b.has(keyed.first) || AreAlike(keyed.second, b[keyed.first]);
         });
}

bool ErrorsLead(const Stream& stream, const DumpDialect& dialect) {
  return dialect.error_always_leads ||
         (stream.front()->field == kError && stream.back()->field != kError);
}

// Whole dumps, one after another. Nothing if the entries are in any other order.
std::optional<std::vector<Stream>> InOrder(const Stream& stream, const DumpDialect& dialect) {
  const std::vector<DumpLabel>& labels = dialect.labels;
  const bool errors_lead = ErrorsLead(stream, dialect);
  std::vector<Stream> dumps;
  Stream leading;
  auto expected = labels.end();
  for (const DumpEntry* entry : stream) {
    const auto label = std::ranges::find(labels, entry->field, &DumpLabel::field);
    const bool is_between_dumps = expected == labels.end();
    if (is_between_dumps && entry->field == kError) {
      if (errors_lead) leading = {entry};
      if (!errors_lead && !dumps.empty()) dumps.back().push_back(entry);
      continue;
    }
    if (is_between_dumps && entry->field <= kFormat) {
      dumps.push_back(std::exchange(leading, {}));
    } else if (is_between_dumps && label->is_everyday) {
      continue;
    } else if (is_between_dumps || label != expected) {
      return std::nullopt;
    }
    dumps.back().push_back(entry);
    expected = label + 1;
  }
  return expected == labels.end() ? std::optional(dumps) : std::nullopt;
}

using WriterOf = std::function<std::string_view(std::string_view prefix)>;

std::optional<std::vector<Stream>> Untangle(const Entries& entries, const DumpDialect& dialect,
                                            const WriterOf& writer_of) {
  std::map<std::string_view, Stream> streams;
  for (const DumpEntry& entry : entries) streams[writer_of(entry.prefix)].push_back(&entry);
  std::vector<Stream> dumps;
  for (const auto& [writer, stream] : streams) {
    const std::optional<std::vector<Stream>> own = InOrder(stream, dialect);
    if (!own) return std::nullopt;
    dumps.insert(dumps.end(), own->begin(), own->end());
  }
  return dumps.empty() ? std::nullopt : std::optional(dumps);
}

std::string_view WordOf(std::string_view prefix, size_t number) {
  constexpr std::string_view kSeparators = " \t[]()|";
  for (size_t i = 0;; ++i) {
    prefix.remove_prefix(std::min(prefix.find_first_not_of(kSeparators), prefix.size()));
    const std::string_view word = prefix.substr(0, prefix.find_first_of(kSeparators));
    if (i == number) return word;
    prefix.remove_prefix(word.size());
  }
}

// The first entry of each field. Throws if one that is needed has none.
std::map<DumpField, const DumpEntry*> FirstOfEach(const Entries& entries,
                                                  const DumpDialect& dialect) {
  std::map<DumpField, const DumpEntry*> first;
  for (const DumpEntry& entry : entries) first.try_emplace(entry.field, &entry);
  for (const DumpLabel& label : dialect.labels) {
    if (label.field == kDescriptor || first.contains(label.field)) continue;
    throw InputError(Cat("this TMA dump has no `", label.text, "` line"),
                     entries.empty() ? Location{} : WholeLine(entries[0].line));
  }
  return first;
}

std::vector<Stream> SplitIntoDumps(const Entries& entries, const DumpDialect& dialect) {
  // If every rank printed the same, it does not matter which line is whose.
  const std::map<DumpField, const DumpEntry*> first = FirstOfEach(entries, dialect);
  if (std::ranges::all_of(
          entries, [&](const DumpEntry& entry) { return AreAlike(entry, *first.at(entry.field)); }))
    return {first | std::views::values | std::ranges::to<Stream>()};
  // A prefix may hold a time as well as a rank, so each of its words is tried too.
  std::vector<WriterOf> guesses = {[](std::string_view prefix) { return prefix; }};
  for (size_t word = 0; word < kMostPrefixWords; ++word)
    guesses.emplace_back([word](std::string_view prefix) { return WordOf(prefix, word); });
  guesses.emplace_back([](std::string_view) { return std::string_view(); });
  for (const WriterOf& writer_of : guesses) {
    if (auto dumps = Untangle(entries, dialect, writer_of)) return *dumps;
  }
  throw InputError(Cat("several ranks' TMA dumps are interleaved beyond repair, or one is cut "
                       "short: nothing tells which line is whose",
                       kHowToKeepRanksApart),
                   WholeLine(entries[0].line));
}

Dump DumpOf(const Stream& stream, const DumpDialect& dialect) {
  Dump dump{&dialect};
  for (const DumpEntry* entry : stream) dump.entries.try_emplace(entry->field, *entry);
  const Int rank = dump.value(kRank);
  for (auto& [field, entry] : dump.entries) {
    DropBeyondRank(entry, rank, dialect);
    if (std::ssize(entry.values) >= ValuesThatCount(field, rank, dialect).value_or(0)) continue;
    throw InputError(
        Cat('`', dump.LabelOf(field), "` has too few entries for ", rank, " dimensions"),
        WholeLine(entry.line));
  }
  return dump;
}

Entries EntriesOf(std::string_view plain_text, const DumpDialect& dialect) {
  Entries entries = ReadDumpEntries(plain_text, dialect);
  Int highest_rank = 0;
  for (const DumpEntry& entry : entries) {
    if (entry.field == kRank) highest_rank = std::max(highest_rank, entry.values[0]);
  }
  for (DumpEntry& entry : entries) DropBeyondRank(entry, highest_rank, dialect);
  return entries;
}

}  // namespace

std::string_view Dump::LabelOf(DumpField field) const {
  return std::ranges::find(dialect->labels, field, &DumpLabel::field)->text;
}

std::vector<Dump> FindDumps(std::string_view plain_text) {
  std::vector<Dump> dumps;
  for (const DumpDialect* dialect : DialectsIn(plain_text)) {
    const Entries entries = EntriesOf(plain_text, *dialect);
    std::vector<Stream> streams = SplitIntoDumps(entries, *dialect);
    std::ranges::stable_sort(streams, {}, [](const Stream& stream) { return stream[0]->line; });
    for (const Stream& stream : streams) {
      Dump dump = DumpOf(stream, *dialect);
      const auto is_same = [&](const Dump& known) { return AreAlike(known, dump); };
      if (std::ranges::none_of(dumps, is_same)) dumps.push_back(std::move(dump));
      if (dumps.size() > kMostDumps) {
        throw InputError(
            Cat("this log has more than ", kMostDumps, " different TMA dumps; paste fewer"));
      }
    }
  }
  std::ranges::stable_sort(dumps, {}, [](const Dump& dump) { return dump[kFormat].line; });
  return dumps;
}

}  // namespace atomcheck
