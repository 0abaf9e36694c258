#include "src/toml/node.h"

#include <algorithm>

#include "src/layout/parse.h"
#include "src/notation/printed_layout.h"

namespace atomcheck {
namespace {

const std::vector<Node> kNoNodes;

void Expect(const Node& node, Node::Kind kind, std::string_view what) {
  if (node.kind != kind) node.Fail(Cat('`', node.key, "` must be ", what));
}

}  // namespace

void Node::Fail(std::string_view message) const {
  throw InputError(std::string(message), location);
}

const std::string& Node::String() const {
  Expect(*this, Kind::kString, "a string");
  return text;
}

bool Node::Boolean() const {
  Expect(*this, Kind::kBoolean, "true or false");
  return number != 0;
}

Expr Node::Expression(const Scope& scope) const {
  if (kind == Kind::kString) return At(location, [&] { return ParseExpr(text, scope); });
  Expect(*this, Kind::kInteger, "an integer");
  return number;
}

int64_t Node::Integer(int64_t least, int64_t most) const {
  const Int value = Expression({}).bounds().low;
  if (value < least) Fail(Cat('`', key, "` must be at least ", least, ", not ", value));
  if (value > most) Fail(Cat('`', key, "` must be at most ", most, ", not ", value));
  return static_cast<int64_t>(value);
}

Layout Node::AsLayout() const {
  return At(location, [&] {
    const PrintedLayout printed = ReadPrintedLayout(String());
    if (printed.swizzle != Swizzle{}) Fail(Cat('`', key, "` cannot have a swizzle"));
    return ParseLayout(printed.text);
  });
}

const std::vector<Node>& Node::Array() const {
  Expect(*this, Kind::kArray, "a list");
  return children;
}

std::span<const Node> Node::OneOrMany() const {
  return kind == Kind::kArray ? std::span(children) : std::span(this, 1);
}

std::vector<std::string> Node::Strings() const {
  std::vector<std::string> values;
  for (const Node& item : Array()) values.push_back(item.String());
  return values;
}

std::vector<int64_t> Node::Integers(int64_t least) const {
  std::vector<int64_t> values;
  for (const Node& item : Array()) values.push_back(item.Integer(least));
  return values;
}

std::vector<Expr> Node::Expressions(const Scope& scope) const {
  std::vector<Expr> values;
  for (const Node& item : Array()) values.push_back(item.Expression(scope));
  return values;
}

const std::vector<Node>& Node::Table() const {
  Expect(*this, Kind::kTable, "a table");
  return children;
}

void Node::AllowKeys(std::initializer_list<std::string_view> keys) const {
  for (const Node& entry : Table()) {
    if (std::ranges::contains(keys, entry.key)) continue;
    const std::string suggestion = Suggestion(entry.key, {keys.begin(), keys.end()});
    throw InputError(
        Cat("unknown key `", entry.key, '`', key.empty() ? "" : " in `" + key + "`",
            suggestion.empty() ? "; the keys here are " + Join(keys, ", ") : suggestion),
        entry.key_location);
  }
}

void Node::ForbidKeys(std::initializer_list<std::string_view> keys, std::string_view cause) const {
  for (const std::string_view name : keys) {
    if (const Node* entry = Find(name)) entry->Fail(Cat('`', name, "` cannot go with ", cause));
  }
}

const Node* Node::Find(std::string_view name) const {
  if (kind != Kind::kTable) return nullptr;
  const auto found = std::ranges::find(children, name, &Node::key);
  return found == children.end() ? nullptr : &*found;
}

const Node& Node::Get(std::string_view name) const {
  Table();
  const Node* entry = Find(name);
  if (!entry) Fail(Cat('`', key, "` needs the key `", name, '`'));
  return *entry;
}

const std::vector<Node>& Node::EntriesOf(std::string_view name) const {
  return Find(name) ? Get(name).Table() : kNoNodes;
}

const std::vector<Node>& Node::ItemsOf(std::string_view name) const {
  return Find(name) ? Get(name).Array() : kNoNodes;
}

Location Node::LocationOf(std::string_view name) const {
  return Find(name) ? Get(name).location : location;
}

bool Node::BooleanOr(std::string_view name, bool otherwise) const {
  return Find(name) ? Get(name).Boolean() : otherwise;
}

std::string Node::StringOr(std::string_view name, std::string_view otherwise) const {
  return Find(name) ? Get(name).String() : std::string(otherwise);
}

int64_t Node::IntegerOr(std::string_view name, int64_t otherwise, int64_t least,
                        int64_t most) const {
  return Find(name) ? Get(name).Integer(least, most) : otherwise;
}

Expr Node::ExpressionOr(std::string_view name, const Expr& otherwise, const Scope& scope) const {
  return Find(name) ? Get(name).Expression(scope) : otherwise;
}

}  // namespace atomcheck
