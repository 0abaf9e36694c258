#include "src/import/pasted/dump_entries.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "src/base/text.h"
#include "src/import/imported/import_draft.h"
#include "src/import/pasted/driver_errors.h"
#include "src/import/pasted/log_lines.h"

namespace atomcheck {
namespace {

using enum DumpField;
using Values = std::vector<Int>;

constexpr size_t kNowhere = std::string_view::npos;
constexpr std::string_view kFailure = "Failed to initialize the TMA descriptor";
constexpr std::string_view kRawStrides = "globalStridesRaw ", kDriverStrides = "cudaGlobalStrides ";
// CUTLASS pads each label to this width, which tells its lines from a log's other ones.
constexpr size_t kLabelColumns = 15;
constexpr size_t kMsvcPointerDigits = 16;
constexpr size_t kMostEntries = 1'000'000;
constexpr size_t kMostListedValues = 16;

// TileLang prints these labels too.
const DumpDialect& Cutlass() {
  static const DumpDialect kDialect{{{kDescriptor, "TMA Desc Addr:"},
                                     {kFormat, "format", true},
                                     {kRank, "dim", true},
                                     {kAddress, "gmem_address"},
                                     {kDims, "globalDim"},
                                     {kStrides, "globalStrides"},
                                     {kBox, "boxDim"},
                                     {kElementStrides, "elementStrides"},
                                     {kInterleave, "interleave", true},
                                     {kSwizzle, "swizzle", true},
                                     {kPromotion, "l2Promotion"},
                                     {kFill, "oobFill"}},
                                    true,
                                    false};
  return kDialect;
}

// FlashInfer prints these too. The first three share a line.
const DumpDialect& TensorRtLlm() {
  static const DumpDialect kDialect{{{kFormat, "tmaFormat:"},
                                     {kRank, "dim:", true},
                                     {kAddress, "gmem:", true},
                                     {kDims, "Shape:", true},
                                     {kStrides, "Stride:", true},
                                     {kBox, "tileShapes:"},
                                     {kElementStrides, "tileStrides:"},
                                     {kSwizzle, "swizzleType:"}},
                                    false,
                                    true};
  return kDialect;
}

bool IsList(DumpField field) { return field >= kDims && field <= kElementStrides; }

// Of 64 bits, unsigned unless it has a sign: a negative stride mostly prints as a huge one.
std::optional<Int> ReadInteger(std::string_view word, int base = 10) {
  const bool is_negative = word.starts_with('-');
  word.remove_prefix(is_negative ? 1 : 0);
  if (word.starts_with("0x") || word.starts_with("0X")) {
    word.remove_prefix(2);
    base = 16;
  }
  uint64_t value = 0;
  const auto read = std::from_chars(word.begin(), word.end(), value, base);
  if (read.ec != std::errc() || read.ptr != word.end()) return std::nullopt;
  if (is_negative && value > INT64_MAX) return std::nullopt;
  return is_negative ? -Int{value} : Int{value};
}

// GCC prints 0x1306400010, 0 or (nil). MSVC prints 0000001306400010.
std::optional<Int> ReadPointer(std::string_view word) {
  if (word == "(nil)") return 0;
  const bool has_letters = word.find_first_not_of("0123456789") != kNowhere;
  const bool is_hex = has_letters || word.starts_with('0') || word.size() == kMsvcPointerDigits;
  return ReadInteger(word, is_hex ? 16 : 10);
}

std::optional<Values> ReadAll(const std::vector<std::string_view>& words) {
  Values values;
  for (const std::string_view word : words) {
    const std::optional<Int> value = ReadInteger(Trim(word));
    if (!value || values.size() == kMostListedValues) return std::nullopt;
    values.push_back(*value);
  }
  return values;
}

// "(64,1)", "[64, 1]", or in TensorRT-LLM's dialect "64 1".
std::optional<Values> ReadList(std::string_view text, const DumpDialect& dialect) {
  if (&dialect == &TensorRtLlm()) return text.empty() ? Values{} : ReadAll(Split(text, ' '));
  const size_t close = text.starts_with('(')   ? text.find(')')
                       : text.starts_with('[') ? text.find(']')
                                               : kNowhere;
  if (close == kNowhere) return std::nullopt;
  return ReadAll(Split(text.substr(1, close - 1), ','));
}

// `text` is all that follows the label.
std::optional<Values> ReadValues(DumpField field, std::string_view text,
                                 const DumpDialect& dialect) {
  text = Trim(text.substr(0, text.find_first_of("\"'\\")));  // The end of a quoted message.
  if (IsList(field)) return ReadList(text, dialect);
  const std::string_view word = text.substr(0, text.find(' '));
  const std::optional<Int> value =
      field == kDescriptor || field == kAddress ? ReadPointer(word) : ReadInteger(word);
  return value ? std::optional(Values{*value}) : std::nullopt;
}

class EntryReader {
 public:
  EntryReader(std::string_view text, const DumpDialect& dialect)
      : dialect_(dialect), is_padded_(&dialect == &Cutlass() && text.contains("boxDim         ")) {
    for (const DumpLabel& label : dialect.labels) {
      std::string& spelling = spellings_.emplace_back(label.text);
      if (&dialect == &Cutlass())
        spelling.resize(std::max(spelling.size() + 1, is_padded_ ? kLabelColumns : 0), ' ');
    }
  }

  void Read(std::string_view line, int number) {
    // TileLang may print the strides twice. Those with dimension 0's are the usual ones.
    if (line.contains(kDriverStrides)) return;
    std::vector<DumpEntry> found;
    for (size_t i = 0; i < spellings_.size(); ++i) {
      const bool follows = FollowsFormat(dialect_.labels[i].field) && !found.empty();
      const bool is_raw = dialect_.labels[i].field == kStrides && line.contains(kRawStrides);
      const std::string_view spelling = is_raw ? kRawStrides : spellings_[i];
      const size_t at = line.find(spelling, follows ? found[0].prefix.size() : 0);
      if (at != kNowhere) ReadLabelled(line, at, dialect_.labels[i], spelling, number, found);
    }
    if (line.contains(kFailure)) ReadFailure(line, number, found);
    std::ranges::move(found, std::back_inserter(entries_));
    if (entries_.size() > kMostEntries)
      throw InputError(Cat("a log may have at most ", kMostEntries, " lines of TMA dumps"));
  }

  std::vector<DumpEntry> Finish() { return std::move(entries_); }

 private:
  // Whether it belongs on the line of the format, and on no other.
  bool FollowsFormat(DumpField field) const {
    return &dialect_ == &TensorRtLlm() && (field == kRank || field == kAddress);
  }

  void ReadLabelled(std::string_view line, size_t at, const DumpLabel& label,
                    std::string_view spelling, int number, std::vector<DumpEntry>& found) const {
    const std::string_view rest = line.substr(at + spelling.size());
    const std::optional<Values> values = ReadValues(label.field, rest, dialect_);
    if (FollowsFormat(label.field)) {
      if (found.empty() || found[0].field != kFormat) return;
      if (!values) throw Unreadable(label, rest, number);
      return found.push_back({label.field, number, found[0].prefix, *values});
    }
    const bool is_within_word = at > 0 && IsNameCharacter(line[at - 1]);
    if (label.is_everyday && !is_padded_ && (!values || is_within_word)) return;
    if (!values || !found.empty() || rest.contains(spelling)) throw Unreadable(label, rest, number);
    found.push_back({label.field, number, line.substr(0, at), *values});
  }

  // Some programs give no code here, or only the descriptor's name.
  static void ReadFailure(std::string_view line, int number, std::vector<DumpEntry>& found) {
    std::string_view prefix = line.substr(0, line.find(kFailure));
    const std::optional<int64_t> code =
        ReadDriverError(line.substr(prefix.size() + kFailure.size()));
    if (prefix.ends_with("Error: ")) prefix.remove_suffix(std::string_view("Error: ").size());
    if (code) found.push_back({kError, number, prefix, {*code}});
  }

  static InputError Unreadable(const DumpLabel& label, std::string_view rest, int number) {
    if (IsList(label.field) && Trim(rest).starts_with("0x")) {
      return InputError(Cat("this TMA dump gives the address of `", label.text,
                            "` and not its entries, so there is nothing to check"),
                        WholeLine(number));
    }
    return InputError(Cat("the `", label.text,
                          "` of this TMA dump is garbled or cut short; if several ranks wrote at "
                          "once, their dumps are interleaved beyond repair",
                          kHowToKeepRanksApart),
                      WholeLine(number));
  }

  const DumpDialect& dialect_;
  bool is_padded_;
  std::vector<std::string> spellings_;  // Of the dialect's labels, with the spaces that follow.
  std::vector<DumpEntry> entries_;
};

}  // namespace

std::vector<const DumpDialect*> DialectsIn(std::string_view text) {
  std::vector<const DumpDialect*> dialects;
  if (text.contains("TMA Desc Addr:") || (text.contains("globalDim ") && text.contains("boxDim ")))
    dialects.push_back(&Cutlass());
  if (text.contains("tmaFormat:") ||
      (text.contains("tileShapes:") && text.contains("swizzleType:")))
    dialects.push_back(&TensorRtLlm());
  return dialects;
}

std::vector<DumpEntry> ReadDumpEntries(std::string_view plain_text, const DumpDialect& dialect) {
  constexpr std::string_view kEscapedLineFeed = "\\n";
  EntryReader reader(plain_text, dialect);
  ForEachLine(plain_text, [&](std::string_view rest, int number) {
    // A log in JSON keeps a whole dump on one line.
    for (size_t end = rest.find(kEscapedLineFeed); end != kNowhere;
         end = rest.find(kEscapedLineFeed)) {
      reader.Read(rest.substr(0, end), number);
      rest.remove_prefix(end + kEscapedLineFeed.size());
    }
    reader.Read(rest, number);
  });
  return reader.Finish();
}

}  // namespace atomcheck
