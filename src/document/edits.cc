#include "src/document/edits.h"

#include <algorithm>

namespace atomcheck {
namespace {

bool ContinuesCharacter(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

// The value that stands last in a table, looking inside dotted keys.
const Node& LastValue(const Node& table) {
  const Node& last = table.children.back();
  return last.kind == Node::Kind::kTable && !last.is_inline && !last.children.empty()
             ? LastValue(last)
             : last;
}

std::string InlineTable(const Entries& entries) {
  std::vector<std::string> parts;
  for (const auto& [key, value] : entries) parts.push_back(Cat(key, " = ", value));
  return Cat("{ ", Join(parts, ", "), " }");
}

}  // namespace

size_t Editor::OffsetOf(int line, int column) const {
  size_t offset = text_.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  for (; line > 1 && text_.find('\n', offset) != std::string_view::npos; --line)
    offset = text_.find('\n', offset) + 1;
  for (; column > 1 && offset < text_.size(); --column) {
    do {
      ++offset;
    } while (offset < text_.size() && ContinuesCharacter(text_[offset]));
  }
  return offset;
}

size_t Editor::EndOfLine(size_t offset) const {
  return std::min(text_.find_first_of("\r\n", offset), text_.size());
}

std::string Editor::TextOf(const Node& value) const {
  if (value.kind == Node::Kind::kTable) return InlineTable(EntriesOf(value));
  const size_t begin = OffsetOf(value.location.line, value.location.column);
  return std::string(text_.substr(begin, EndOf(value) - begin));
}

Entries Editor::EntriesOf(const Node& table) const {
  Entries entries;
  for (const Node& child : table.children) entries.emplace_back(child.key, TextOf(child));
  return entries;
}

Editor& Editor::Replace(const Node& value, std::string toml) {
  edits_.push_back(
      {OffsetOf(value.location.line, value.location.column), EndOf(value), std::move(toml)});
  return *this;
}

Editor& Editor::Set(const Node& table, std::string_view key, const std::string& toml) {
  if (const Node* value = table.Find(key)) return Replace(*value, toml);
  const size_t end = EndOf(LastValue(table));
  if (table.is_inline) {
    edits_.push_back({end, end, Cat(", ", key, " = ", toml)});
    return *this;
  }
  // Whatever comes before the last key, indentation or a dotted path, comes before this one too.
  const Location& last = table.children.back().key_location;
  const size_t line = OffsetOf(last.line, 1);
  const std::string_view prefix = text_.substr(line, OffsetOf(last.line, last.column) - line);
  edits_.push_back({EndOfLine(end), EndOfLine(end), Cat(Newline(), prefix, key, " = ", toml)});
  return *this;
}

Editor& Editor::SetOnTensor(const Node& tensor, const Entries& entries) {
  if (tensor.kind == Node::Kind::kTable) {
    for (const auto& [key, value] : entries) Set(tensor, key, value);
    return *this;
  }
  Entries all = entries;
  if (all.front().first != "layout") all.insert(all.begin(), {"layout", TextOf(tensor)});
  return Replace(tensor, all.size() == 1 ? all[0].second : InlineTable(all));
}

Editor& Editor::AddTopLevelLine(const Node& root, std::string_view line) {
  const size_t begin = OffsetOf(root.children.front().key_location.line, 1);
  edits_.push_back({begin, begin, Cat(line, Newline())});
  return *this;
}

Editor& Editor::AddStepAfter(const Node& step, const Entries& entries) {
  if (step.is_inline) {
    edits_.push_back({EndOf(step), EndOf(step), Cat(',', Newline(), "  ", InlineTable(entries))});
    return *this;
  }
  std::string text = Cat(Newline(), Newline(), "[[step]]");
  for (const auto& [key, value] : entries) text += Cat(Newline(), key, " = ", value);
  const size_t end = EndOfLine(EndOf(LastValue(step)));
  edits_.push_back({end, end, text});
  return *this;
}

std::string Editor::Result() const {
  std::vector<Edit> edits = edits_;
  std::ranges::stable_sort(edits, {}, &Edit::begin);
  std::string result;
  size_t copied = 0;
  for (const Edit& edit : edits) {
    if (edit.begin < copied) continue;
    result.append(text_.substr(copied, edit.begin - copied)).append(edit.text);
    copied = edit.end;
  }
  return result.append(text_.substr(copied));
}

std::string TomlValue(const Expr& value) {
  return value.constant() ? ToString(value) : Quoted(ToString(value));
}

std::string TomlList(const std::vector<Expr>& values) {
  std::vector<std::string> items;
  items.reserve(values.size());
  for (const Expr& value : values) items.push_back(TomlValue(value));
  return Cat('[', Join(items, ", "), ']');
}

}  // namespace atomcheck
