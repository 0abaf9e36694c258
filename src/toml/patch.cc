#include "src/toml/patch.h"

#include <algorithm>
#include <span>

#include "src/toml/values.h"

namespace atomcheck {
namespace {

bool ContinuesCharacter(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

bool IsNew(const Node& value) { return value.location.line == 0; }

bool StandTogether(const Node& a, const Node& b) {
  return a.location.line == b.location.line && a.location.column == b.location.column;
}

bool IsAmong(const Node& item, std::span<const Node> items) {
  return std::ranges::any_of(items, [&](const Node& other) { return StandTogether(item, other); });
}

// A table with a header or dotted keys has no one stretch of text, and nor has a list of them.
bool IsSpread(const Node& value) {
  if (value.kind == Node::Kind::kArray)
    return !value.children.empty() && IsSpread(value.children[0]);
  return value.kind == Node::Kind::kTable && !value.is_inline;
}

class Patch {
 public:
  explicit Patch(std::string_view text)
      : text_(text), newline_(text.contains("\r\n") ? "\r\n" : "\n") {
    line_starts_.push_back(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
    for (size_t at = 0; at < text.size(); ++at) {
      if (text[at] == '\n') line_starts_.push_back(at + 1);
    }
  }

  void ChangeRoot(const Node& old, const Node& wanted) {
    ChangeOldKeys(old, wanted);
    const size_t top =
        old.children.empty() ? text_.size() : StartOfLine(old.children[0].key_location);
    for (const Node& entry : wanted.children) {
      if (old.Find(entry.key)) continue;
      if (!IsSpread(entry) || entry.kind != Node::Kind::kArray) {
        Insert(top, Cat(Assignment(entry), newline_));
        continue;
      }
      if (!text_.ends_with('\n')) Insert(text_.size(), std::string(newline_));
      for (const Node& item : entry.children)
        Insert(text_.size(), Cat(newline_, WithHeader(entry.key, item), newline_));
    }
  }

  std::string Result() {
    std::ranges::stable_sort(edits_, {}, &Edit::begin);
    std::string result;
    size_t copied = 0;
    for (const Edit& edit : edits_) {
      if (edit.begin > copied) result += text_.substr(copied, edit.begin - copied);
      result += edit.text;
      copied = std::max(copied, edit.end);
    }
    return result.append(text_.substr(copied));
  }

 private:
  struct Edit {
    size_t begin, end;
    std::string text;
  };

  size_t OffsetOf(int line, int column) const {
    size_t offset = line_starts_[std::clamp<size_t>(line, 1, line_starts_.size()) - 1];
    for (; column > 1 && offset < text_.size(); --column) {
      do {
        ++offset;
      } while (offset < text_.size() && ContinuesCharacter(text_[offset]));
    }
    return offset;
  }
  size_t Begin(const Location& place) const { return OffsetOf(place.line, place.column); }
  size_t End(const Node& value) const {
    size_t end = OffsetOf(value.location.end_line, value.location.end_column);
    if (!IsSpread(value)) return end;
    for (const Node& child : value.children) end = std::max(end, End(child));
    return end;
  }
  size_t StartOfLine(const Location& place) const { return OffsetOf(place.line, 1); }
  size_t EndOfLine(size_t offset) const {
    return std::min(text_.find_first_of("\r\n", offset), text_.size());
  }
  std::string_view Between(size_t begin, size_t end) const {
    return text_.substr(begin, end - begin);
  }
  std::string_view LineBefore(const Location& place) const {
    return Between(StartOfLine(place), Begin(place));
  }

  std::string Spelling(const Node& value) const {
    std::vector<std::string> parts;
    if (value.kind == Node::Kind::kTable) {
      for (const Node& entry : value.children) parts.push_back(Assignment(entry));
      return Cat("{ ", Join(parts, ", "), " }");
    }
    if (value.kind == Node::Kind::kArray) {
      for (const Node& item : value.children) parts.push_back(Spelling(item));
      return Cat('[', Join(parts, ", "), ']');
    }
    return IsNew(value) ? ValueText(value)
                        : std::string(Between(Begin(value.location), End(value)));
  }
  std::string Assignment(const Node& entry) const {
    return Cat(KeyText(entry.key), " = ", Spelling(entry));
  }
  std::string WithHeader(std::string_view key, const Node& table) const {
    std::string lines = Cat("[[", KeyText(key), "]]");
    for (const Node& entry : table.children) lines += Cat(newline_, Assignment(entry));
    return lines;
  }

  void Insert(size_t offset, std::string text) {
    edits_.push_back({offset, offset, std::move(text)});
  }

  void Replace(const Node& old, const Node& wanted) {
    if (IsSpread(old)) throw std::logic_error("a table with a header cannot be replaced");
    if (Spelling(wanted) != Spelling(old))
      edits_.push_back({Begin(old.location), End(old), Spelling(wanted)});
  }

  void Change(const Node& old, const Node& wanted) {
    if (old.kind != wanted.kind) return Replace(old, wanted);
    if (old.kind == Node::Kind::kTable) return ChangeTable(old, wanted);
    if (old.kind == Node::Kind::kArray) return ChangeList(old, wanted);
    Replace(old, wanted);
  }

  // A comment at the end of its line stays.
  void Remove(const Node& entry) {
    if (IsSpread(entry)) {
      for (const Node& child : entry.children) Remove(child);
      return;
    }
    const size_t end = End(entry);
    const bool is_alone = Trim(Between(end, EndOfLine(end))).empty();
    edits_.push_back({StartOfLine(entry.key_location),
                      is_alone ? std::min(text_.find('\n', end), text_.size() - 1) + 1 : end, ""});
  }

  void ChangeOldKeys(const Node& old, const Node& wanted) {
    for (const Node& entry : old.children) {
      if (const Node* kept = wanted.Find(entry.key)) {
        Change(entry, *kept);
      } else {
        Remove(entry);
      }
    }
  }

  void ChangeTable(const Node& old, const Node& wanted) {
    const auto is_dropped = [&](const Node& entry) { return !wanted.Find(entry.key); };
    const bool only_grows = !old.children.empty() &&
                            std::ranges::none_of(old.children, is_dropped) &&
                            std::ranges::none_of(old.children, IsSpread);
    if (old.is_inline && !only_grows) return Replace(old, wanted);
    ChangeOldKeys(old, wanted);
    for (const Node& entry : wanted.children) {
      if (!old.Find(entry.key)) AddKey(old, wanted, entry);
    }
  }

  void AddKey(const Node& old, const Node& wanted, const Node& entry) {
    if (old.is_inline) return Insert(End(old.children.back()), ", " + Assignment(entry));
    const auto last =
        std::ranges::find_if_not(old.children.rbegin(), old.children.rend(), IsSpread);
    if (last == old.children.rend())
      return Insert(EndOfLine(Begin(old.location)), Cat(newline_, Assignment(entry)));
    // Whatever comes before the last key, indentation or a dotted path, comes before this one too.
    const std::string line = Cat(LineBefore(last->key_location), Assignment(entry));
    if (wanted.Find(last->key)) return Insert(EndOfLine(End(*last)), Cat(newline_, line));
    Insert(StartOfLine(last->key_location), Cat(line, newline_));
  }

  // Items may be added, and moved to an earlier place. Any other change replaces the whole list.
  void ChangeList(const Node& old, const Node& wanted) {
    const std::vector<Node>& items = old.children;
    const auto is_in_place = [](const Node& item, const Node& now) {
      return IsNew(now) || StandTogether(item, now);
    };
    if (std::ranges::equal(items, wanted.children, is_in_place)) {
      for (size_t i = 0; i < items.size(); ++i) Change(items[i], wanted.children[i]);
      return;
    }
    const auto stays = [&](const Node& item) { return IsAmong(item, wanted.children); };
    if (items.empty() || !std::ranges::all_of(items, stays)) return Replace(old, wanted);
    const Node* previous = nullptr;
    size_t passed = 0;
    for (size_t i = 0; i < wanted.children.size(); ++i) {
      const Node& item = wanted.children[i];
      if (passed < items.size() && StandTogether(items[passed], item)) {
        previous = &items[passed++];
        Change(*previous, item);
      } else if (previous) {
        AddItemAfter(old, *previous, item);
      } else {
        AddItemBefore(old, items[0], item);
      }
      for (;
           passed < items.size() && IsAmong(items[passed], std::span(wanted.children).first(i + 1));
           ++passed)
        RemoveItem(old, items[passed]);
    }
  }

  // With its comma, and with the lines that it has to itself. Comments stay.
  void RemoveItem(const Node& list, const Node& item) {
    size_t begin = Begin(item.location), end = End(item);
    const size_t next = text_.find_first_not_of(" \t", end);
    if (!IsSpread(list) && next != std::string_view::npos && text_[next] == ',') end = next + 1;
    const bool starts_line = Trim(LineBefore(item.location)).empty();
    const bool ends_line = Trim(Between(end, EndOfLine(end))).empty();
    if (starts_line && !ends_line) {
      end = text_.find_first_not_of(" \t", end);
    } else {
      // The space that sets it off from the item before it goes too.
      begin = text_.find_last_not_of(" \t\r\n", begin - 1) + 1;
    }
    edits_.push_back({begin, end, ""});
  }

  void AddItemBefore(const Node& list, const Node& next, const Node& item) {
    if (!IsSpread(list)) return Insert(Begin(next.location), Spelling(item) + ", ");
    Insert(StartOfLine(next.location), Cat(WithHeader(list.key, item), newline_, newline_));
  }

  void AddItemAfter(const Node& list, const Node& previous, const Node& item) {
    const size_t end = End(previous);
    if (IsSpread(list))
      return Insert(EndOfLine(end), Cat(newline_, newline_, WithHeader(list.key, item)));
    const std::string_view indent = LineBefore(previous.location);
    if (!Trim(indent).empty()) return Insert(end, ", " + Spelling(item));
    const std::string_view rest = Between(end, EndOfLine(end));
    if (Trim(rest.substr(0, rest.find('#'))) == ",")
      return Insert(EndOfLine(end), Cat(newline_, indent, Spelling(item), ','));
    Insert(end, Cat(',', newline_, indent, Spelling(item)));
  }

  std::string_view text_;
  std::string_view newline_;
  std::vector<size_t> line_starts_;
  std::vector<Edit> edits_;
};

}  // namespace

std::string Patched(std::string_view text, const Node& parsed, const Node& wanted) {
  Patch patch(text);
  patch.ChangeRoot(parsed, wanted);
  return patch.Result();
}

}  // namespace atomcheck
