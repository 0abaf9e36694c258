// Making TOML values, and their text.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "src/toml/node.h"

namespace atomcheck {

Node ValueOf(std::string_view text);
Node ValueOf(int64_t number);
// A number, or else a string that Node::Expression reads back with the same meaning.
Node ValueOf(const Expr& expr);
Node ValueOf(const Layout& layout);
inline Node ValueOf(Node value) { return value; }
template <Spelled Enum>
Node ValueOf(Enum value) {
  return ValueOf(ToString(value));
}
template <typename T>
Node ValueOf(const std::vector<T>& items) {
  Node list{.kind = Node::Kind::kArray};
  for (const T& item : items) list.children.push_back(ValueOf(item));
  return list;
}
Node TrueValue();
// In hexadecimal, where it is as large as a real pointer.
Node AddressValue(const Expr& address);

template <typename T>
void Put(Node& table, std::string_view key, const T& value) {
  table.children.push_back(ValueOf(value));
  table.children.back().key = key;
}

// In quotes only if it needs them.
std::string KeyText(std::string_view key);
// On one line, so a table is inline.
std::string ValueText(const Node& value);
// "key = value".
std::string AssignmentText(const Node& entry);

}  // namespace atomcheck
