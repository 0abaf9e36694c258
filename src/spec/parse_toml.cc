// The only user of toml++, which is slow to compile.
#define TOML_ENABLE_FORMATTERS 0
// Its assertions become assumptions in an optimised build, and some malformed input breaks them.
#define TOML_ASSERT(condition) static_cast<void>(0)
#undef NDEBUG
#include <toml++/toml.h>

#include <algorithm>

#include "src/spec/node.h"

namespace atomcheck {
namespace {

constexpr int kMostDotsInLine = 1000;

Location LocationOf(const toml::source_region& region) {
  return {static_cast<int>(region.begin.line), static_cast<int>(region.begin.column),
          static_cast<int>(region.end.line), static_cast<int>(region.end.column)};
}

Node Convert(const toml::node& source, std::string_view key, Location key_location) {
  Node node{.key = std::string(key),
            .key_location = key_location,
            .location = LocationOf(source.source())};
  if (const toml::table* table = source.as_table()) {
    node.is_inline = table->is_inline();
    for (const auto& [name, value] : *table) {
      node.children.push_back(Convert(value, name.str(), LocationOf(name.source())));
    }
    std::ranges::sort(node.children, {}, [](const Node& child) {
      return std::pair(child.key_location.line, child.key_location.column);
    });
  } else if (const toml::array* array = source.as_array()) {
    node.kind = Node::Kind::kArray;
    for (const toml::node& item : *array) node.children.push_back(Convert(item, key, key_location));
  } else if (source.is_string()) {
    node.kind = Node::Kind::kString;
    node.text = source.as_string()->get();
  } else if (source.is_integer()) {
    node.kind = Node::Kind::kInteger;
    node.number = source.as_integer()->get();
  } else if (source.is_boolean()) {
    node.kind = Node::Kind::kBoolean;
    node.number = source.as_boolean()->get();
  } else {
    node.kind = Node::Kind::kOther;
  }
  return node;
}

// Finds what the parser would report obscurely, or recurse too deeply on.
void CheckText(std::string_view text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    throw InputError("the file is UTF-16; save it as UTF-8", {1, 1, 1, 1});
  }
  int number = 0;
  for (const std::string_view line : Split(text, '\n')) {
    ++number;
    if (!Trim(line).starts_with('#') && std::ranges::count(line, '.') > kMostDotsInLine) {
      throw InputError("keys are nested too deeply", {number, 1, number, 1});
    }
  }
}

std::string Hint(std::string_view text, int line_number) {
  const std::vector<std::string_view> lines = Split(text, '\n');
  const std::string_view line = lines[std::clamp<size_t>(line_number, 1, lines.size()) - 1];
  if (line.starts_with("```")) return " (remove the Markdown fence)";
  if (Trim(line).contains('\r')) return " (lines must end with LF or CRLF, not CR alone)";
  if (line.contains("\xC2\xA0")) return " (the line has a non-breaking space)";
  if (line.contains("\xE2\x80\x9C") || line.contains("\xE2\x80\x9D")) {
    return " (the line has curly quotes; use straight ones)";
  }
  return "";
}

}  // namespace

Node ParseToml(std::string_view text) {
  CheckText(text);
  try {
    return Convert(toml::parse(text), "", {});
  } catch (const toml::parse_error& error) {
    const Location location = LocationOf(error.source());
    throw InputError(Cat("not valid TOML: ", error.description(), Hint(text, location.line)),
                     location);
  }
}

}  // namespace atomcheck
