#include "src/import/pasted/items.h"

#include <algorithm>
#include <map>

#include "src/base/scanner.h"
#include "src/document/printed_copy.h"
#include "src/import/imported/import_draft.h"
#include "src/import/pasted/log_lines.h"
#include "src/import/pasted/mlir_lines.h"
#include "src/layout/formula_layout.h"

namespace atomcheck {
namespace {

using Kind = PastedItem::Kind;

constexpr size_t kMostItems = 256;
constexpr size_t kMostItemsOfAllRanks = 1 << 16;
constexpr size_t kLongestItemBytes = 1 << 16;

bool IsHeading(std::string_view line) {
  constexpr size_t kLongestHeading = 16;
  std::string word = Lowercase(line.substr(line.size() - std::min(line.size(), kLongestHeading)));
  std::erase_if(word, [](char c) { return c == '_' || c == ' '; });
  return std::ranges::any_of(
      std::array{"thrcopy", "tiledcopy", "copyatom", "thrmma", "tiledmma", "mmaatom"},
      [&](const char* heading) { return word.ends_with(heading); });
}

bool IsListing(std::string_view line) {
  return (line.contains("->") && line.contains('=') && line.ends_with(')') &&
          !line.contains('%')) ||
         line.contains("is a size 1 dimension") || line.contains("out dims are");
}

// "_32:_1".
bool IsBareLayout(std::string_view line) {
  return std::ranges::count(line, ':') == 1 && !line.ends_with(':') &&
         line.find_first_not_of("0123456789_:-@ ") == std::string_view::npos;
}

// Rules and rows of the table that print_layout or print_tensor adds.
bool IsTable(std::string_view line) {
  return line.find_first_not_of("0123456789+-|.e ") == std::string_view::npos;
}

bool LooksLikeLayout(std::string_view line) {
  const bool is_type = line.contains("Layout<") || line.contains("Layout(") ||
                       line.contains("make_layout(") || line.contains("!cute.") ||
                       line.contains("#ttg.");
  if (is_type) return true;
  return line.contains(':') && (IsBareLayout(line) || line.contains(" o ") ||
                                (line.contains(')') && ReplaceAll(line, " ", "").contains("):(")));
}

// 'text' or "text", as Python shows a string.
std::string_view Unquoted(std::string_view text) {
  const bool is_quoted =
      text.size() > 1 && (text[0] == '"' || text[0] == '\'') && text.ends_with(text[0]);
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

// "sA: LAYOUT", "[rank 0] tCsA = LAYOUT" and "#shared = ATTRIBUTE" give a name.
PastedItem LayoutItem(std::string_view line, Location origin) {
  const std::string_view head = line.substr(0, line.find_first_of("(<"));
  size_t start = 0;
  for (const std::string_view joint : {": ", "= ", "] "}) {
    if (head.contains(joint)) start = std::max(start, head.rfind(joint) + joint.size());
  }
  // "sA:(4,8):(1,4)" has no space, and "8 : 1" no name.
  if (head.size() > 1 && head.size() < line.size() && (head.ends_with(':') || head.ends_with('=')))
    start = head.size();
  if (IsBareLayout(line)) start = 0;
  std::string_view label = line.substr(0, start);
  label = label.substr(0, label.find_last_not_of(":= ") + 1);
  Scanner last_word(label.substr(label.find_last_of(" #") + 1));
  const std::string_view name = last_word.Name();
  return {Kind::kLayout, std::string(Unquoted(Trim(line.substr(start)))), origin,
          last_word.AtEnd() ? std::string(name) : ""};
}

// An item as its lines come in.
class GrowingItem {
 public:
  // Nothing if no item starts with this line.
  static std::optional<GrowingItem> StartedBy(std::string_view line, Location origin) {
    if (ReadPrintedLine(line) || IsHeading(line)) {
      GrowingItem block({Kind::kBlock, "", origin}, Form::kBlock);
      block.TakeInBlock(line, origin);
      return block;
    }
    if (IsFormulaLayout(line))
      return GrowingItem({Kind::kLayout, std::string(line), origin}, Form::kBrackets);
    if (IsListing(line))
      return GrowingItem({Kind::kLayout, std::string(line), origin}, Form::kListing);
    if (LooksLikeLayout(line)) return GrowingItem(LayoutItem(line, origin), Form::kBrackets);
    return std::nullopt;
  }

  // The result is whether the line belongs to it.
  bool Take(std::string_view line, Location origin) {
    if (form_ == Form::kBlock) return TakeInBlock(line, origin);
    if (IsWhole() || (form_ == Form::kListing && !IsListing(line))) return false;
    item_.text += Cat(form_ == Form::kBrackets ? ' ' : '\n', line);
    open_brackets_ += OpenBrackets(line);
    return true;
  }

  bool IsWhole() const {
    if (form_ == Form::kBlock) return has_last_field_;
    return form_ == Form::kBrackets ? open_brackets_ <= 0 : item_.text.contains("out dims are");
  }

  // A log's sentence may end like a heading.
  bool IsOnlyHeading() const { return form_ == Form::kBlock && values_.empty(); }

  const PastedItem& item() const { return item_; }

 private:
  enum class Form : uint8_t { kBlock, kListing, kBrackets };

  GrowingItem(PastedItem item, Form form)
      : item_(std::move(item)), form_(form), open_brackets_(OpenBrackets(item_.text)) {}

  bool TakeInBlock(std::string_view line, Location origin) {
    const std::optional<PrintedLine> printed = ReadPrintedLine(line);
    // The atom comes last in a block, so a heading after its ThrID starts another.
    if (!printed) return IsHeading(line) && !values_.contains(PrintedField::kThreads);
    if (has_last_field_ && !printed->ends_block()) return false;
    const auto [known, is_new] = values_.try_emplace(printed->field, printed->value);
    if (known->second != printed->value) {
      throw InputError(Cat("this block has two different `", printed->label,
                           "` lines, and nothing tells which is whose\ngive each rank a log of its "
                           "own, or a prefix on each line"),
                       origin);
    }
    if (is_new) item_.text += Cat(printed->label, ": ", printed->value, '\n');
    has_last_field_ = printed->ends_block();
    return true;
  }

  PastedItem item_;
  Form form_;
  int64_t open_brackets_;
  std::map<PrintedField, std::string> values_;
  bool has_last_field_ = false;
};

// Several processes may print at once, so each has an item of its own that may still grow.
class Finder {
 public:
  void Read(std::string_view raw_line, int number) {
    const auto [writer, line] = WithoutPrefix(raw_line);
    if (line.empty() || line.starts_with("```")) return;
    const Location origin = WholeLine(number);
    GrowingItem* item = LatestOf(writer);
    if (!item || !item->Take(line, origin)) {
      std::optional<GrowingItem> started = GrowingItem::StartedBy(line, origin);
      if (!started) return IsTable(line) ? void() : Skip(number);
      latest_[writer] = found_.size();
      item = &found_.emplace_back(writer, std::move(*started)).second;
    }
    if (item->item().text.size() > kLongestItemBytes || found_.size() > kMostItemsOfAllRanks)
      throw TooMuch(origin);
  }

  PastedItems Finish() {
    PastedItems result;
    std::map<std::pair<std::string, std::string>, std::string> first_writers;
    for (const auto& [writer, growing] : found_) {
      const PastedItem& item = growing.item();
      if (growing.IsOnlyHeading()) {
        Skip(item.origin.line);
      } else if (first_writers.try_emplace({item.name, item.text}, writer).first->second ==
                 writer) {
        result.items.push_back(item);
      }
      if (result.items.size() > kMostItems) throw TooMuch(item.origin);
    }
    std::ranges::sort(skipped_lines_);
    result.skipped_lines = std::move(skipped_lines_);
    return result;
  }

 private:
  static InputError TooMuch(Location origin) {
    return InputError(Cat("paste at most ", kMostItems, " things, of at most 64 KiB each"), origin);
  }

  // A logger puts its prefix on only the first line of a message.
  GrowingItem* LatestOf(const std::string& writer) {
    const auto own = latest_.find(writer);
    GrowingItem* item = own == latest_.end() ? nullptr : &found_[own->second].second;
    const bool may_continue_another = writer.empty() && (!item || item->IsWhole());
    return may_continue_another && !found_.empty() ? &found_.back().second : item;
  }

  void Skip(int number) {
    if (skipped_lines_.empty() || skipped_lines_.back() != number) skipped_lines_.push_back(number);
  }

  std::vector<std::pair<std::string, GrowingItem>> found_;  // Each with its writer.
  std::map<std::string, size_t> latest_;
  std::vector<int> skipped_lines_;
};

}  // namespace

PastedItems FindItems(std::string_view plain_text) {
  Finder finder;
  ForEachLine(plain_text, [&](std::string_view line, int number) { finder.Read(line, number); });
  return finder.Finish();
}

bool LooksPrinted(std::string_view line) {
  if (LooksLikeMlir(WithoutPrefix(line).message)) return true;
  const std::optional<GrowingItem> item = GrowingItem::StartedBy(WithoutPrefix(line).message, {});
  return item && !item->IsOnlyHeading();
}

}  // namespace atomcheck
