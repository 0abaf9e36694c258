// Changes to a document's text that leave the rest, comments included, as its author wrote it.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "src/toml/node.h"
#include "src/toml/quoted.h"

namespace atomcheck {

// Keys and their values, as TOML.
using Entries = std::vector<std::pair<std::string, std::string>>;

class Editor {
 public:
  explicit Editor(std::string_view text) : text_(text) {}

  Editor& Replace(const Node& value, std::string toml);
  // Replaces the key's value, or adds the key after the table's last.
  Editor& Set(const Node& table, std::string_view key, const std::string& toml);
  // For a tensor, which may be a bare layout or a table.
  Editor& SetOnTensor(const Node& tensor, const Entries& entries);
  // Before the document's first key, and so outside any table.
  Editor& AddTopLevelLine(const Node& root, std::string_view line);
  Editor& AddStepAfter(const Node& step, const Entries& entries);

  std::string TextOf(const Node& value) const;
  Entries EntriesOf(const Node& table) const;
  std::string Result() const;

 private:
  struct Edit {
    size_t begin, end;
    std::string text;
  };

  size_t OffsetOf(int line, int column) const;
  size_t EndOf(const Node& value) const {
    return OffsetOf(value.location.end_line, value.location.end_column);
  }
  size_t EndOfLine(size_t offset) const;
  std::string_view Newline() const { return text_.contains("\r\n") ? "\r\n" : "\n"; }

  std::string_view text_;
  std::vector<Edit> edits_;
};

// A number, or a quoted expression.
std::string TomlValue(const Expr& value);
std::string TomlList(const std::vector<Expr>& values);

}  // namespace atomcheck
