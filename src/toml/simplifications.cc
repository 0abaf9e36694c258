#include "src/toml/simplifications.h"

#include <functional>

#include "src/toml/patch.h"
#include "src/toml/values.h"

namespace atomcheck {
namespace {

// Calls `visit` with each simpler state of `value`, and leaves it as it was.
void Simplify(Node& value, const std::function<void()>& visit) {
  const Node whole = value;
  if (value.kind == Node::Kind::kInteger) {
    const int64_t number = whole.number;
    for (const Int smaller :
         {Int{0}, Int{1}, Int{number} / 32 * 16, Int{number / 2}, Int{number} - 1}) {
      if (Abs(smaller) >= Abs(Int{number})) continue;
      value = ValueOf(Narrow(smaller));
      value.key = whole.key;
      visit();
    }
  }
  for (const Node& entry : whole.children) {
    if (whole.kind != Node::Kind::kTable || entry.kind == Node::Kind::kTable) continue;
    std::erase_if(value.children, [&](const Node& other) { return other.key == entry.key; });
    visit();
    value = whole;
  }
  value = whole;
  for (Node& child : value.children) Simplify(child, visit);
}

}  // namespace

std::vector<std::string> Simplifications(const std::string& text) {
  const Node parsed = ParseToml(text);
  Node simpler = parsed;
  std::vector<std::string> texts;
  Simplify(simpler, [&] {
    std::string patched = Patched(text, parsed, simpler);
    if (patched != text) texts.push_back(std::move(patched));
  });
  return texts;
}

}  // namespace atomcheck
