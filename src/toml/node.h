// A TOML value that knows where it stands. Accessors throw a located error on the wrong kind.
#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "src/base/spelling.h"
#include "src/expr/syntax.h"
#include "src/layout/layout.h"

namespace atomcheck {

struct Node {
  enum class Kind : uint8_t { kString, kInteger, kReal, kBoolean, kArray, kTable, kOther };

  Kind kind = Kind::kTable;
  std::string key;  // Of the nearest table entry.
  Location key_location;
  Location location;
  std::string text;
  int64_t number = 0;
  double real = 0;
  std::vector<Node> children;  // In the order of the file.
  bool is_inline = false;

  [[noreturn]] void Fail(std::string_view message) const;

  const std::string& String() const;
  bool Boolean() const;
  // An integer, or a string that holds an expression.
  Expr Expression(const Scope& scope) const;
  int64_t Integer(int64_t least = INT64_MIN, int64_t most = INT64_MAX) const;
  Layout AsLayout() const;
  template <Spelled Enum>
  Enum As() const {
    return At(location, [&] { return ParseSpelling<Enum>(String(), key); });
  }

  const std::vector<Node>& Array() const;
  // A list's items, or else this value alone.
  std::span<const Node> OneOrMany() const;
  std::vector<std::string> Strings() const;
  std::vector<int64_t> Integers(int64_t least) const;
  std::vector<Expr> Expressions(const Scope& scope) const;

  const std::vector<Node>& Table() const;
  // Rejects any other key.
  void AllowKeys(std::initializer_list<std::string_view> keys) const;
  // Rejects `keys`, because of the key `cause`.
  void ForbidKeys(std::initializer_list<std::string_view> keys, std::string_view cause) const;
  const Node* Find(std::string_view name) const;
  const Node& Get(std::string_view name) const;
  // The entries of the table `name`, or the items of that array; none if it is absent.
  const std::vector<Node>& EntriesOf(std::string_view name) const;
  const std::vector<Node>& ItemsOf(std::string_view name) const;
  // Where `name` stands, or else where this table does.
  Location LocationOf(std::string_view name) const;

  bool BooleanOr(std::string_view name, bool otherwise) const;
  std::string StringOr(std::string_view name, std::string_view otherwise) const;
  int64_t IntegerOr(std::string_view name, int64_t otherwise, int64_t least = INT64_MIN,
                    int64_t most = INT64_MAX) const;
  Expr ExpressionOr(std::string_view name, const Expr& otherwise, const Scope& scope) const;
  template <Spelled Enum>
  Enum AsOr(std::string_view name, Enum otherwise) const {
    return Find(name) ? Get(name).As<Enum>() : otherwise;
  }
};

Node ParseToml(std::string_view text);

}  // namespace atomcheck
