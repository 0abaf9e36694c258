#include "src/catalogue/family.h"

#include <algorithm>

namespace atomcheck {
namespace {

constexpr size_t kMostMembers = 1024;
constexpr size_t kLongestFilledText = 1 << 14;

constexpr size_t kMostFamilyWeight = 64 << 20;

// Roughly the bytes that a copy takes.
size_t WeightOf(const Node& node) {
  size_t bytes = sizeof node + node.text.size();
  for (const Node& child : node.children) bytes += WeightOf(child);
  return bytes;
}

}  // namespace

std::vector<FamilyMember> FamilyMember::Of(const Node& entry) {
  std::vector<FamilyMember> members = {FamilyMember(entry)};
  for (const std::string_view key : {"each", "also_each"}) {
    const Node* each = entry.Find(key);
    if (!each) continue;
    std::vector<FamilyMember> all;
    for (const Node& row : each->OneOrMany()) {
      std::vector<FamilyMember> product = members;
      for (const Node& variable : row.Table()) {
        std::vector<FamilyMember> extended;
        for (const FamilyMember& member : product) {
          for (const Node& value : variable.OneOrMany()) {
            extended.emplace_back(member).values_.emplace_back(&variable, &value);
            if (all.size() + extended.size() > kMostMembers)
              each->Fail(Cat("`each` may give at most ", kMostMembers, " entries"));
          }
        }
        product = std::move(extended);
      }
      all.insert(all.end(), product.begin(), product.end());
    }
    members = std::move(all);
  }
  if (members.size() > 1 && members.size() * WeightOf(entry) > kMostFamilyWeight)
    entry.Fail("`each` repeats too large an entry");
  return members;
}

std::string FamilyMember::Fill(std::string_view text) const {
  std::string filled;
  for (size_t start = text.find("${"); start != std::string_view::npos; start = text.find("${")) {
    const size_t end = text.find('}', start);
    if (end == std::string_view::npos) entry_->Fail("`${` is never closed");
    const std::string_view inner = text.substr(start + 2, end - start - 2);
    filled += text.substr(0, start);
    const auto found =
        std::ranges::find_if(values_, [&](const auto& known) { return known.first->key == inner; });
    if (found != values_.end()) {
      const Node& value = *found->second;
      filled += value.kind == Node::Kind::kInteger ? Cat(value.number) : value.String();
    } else {
      Scope scope;
      for (const auto& [variable, value] : values_) {
        if (value->kind == Node::Kind::kInteger) scope[variable->key] = value->number;
      }
      filled += At(entry_->location, [&] { return ToString(ParseExpr(inner, scope)); });
    }
    if (filled.size() > kLongestFilledText)
      entry_->Fail(Cat("`${...}` may make a text of at most ", kLongestFilledText, " bytes"));
    text.remove_prefix(end + 1);
  }
  return filled.append(text);
}

std::vector<std::string> FamilyMember::aliases() const {
  std::vector<std::string> names;
  for (const Node& alias : entry_->ItemsOf("aliases")) names.push_back(Fill(alias.String()));
  if (const Node* former = entry_->Find("former_name")) names.push_back(Fill(former->String()));
  return names;
}

void FamilyMember::FillIn(Node& node) const {
  node.key = Fill(node.key);
  node.text = Fill(node.text);
  for (Node& child : node.children) FillIn(child);
}

Node FamilyMember::Instantiate() const {
  Node node{.key = name(), .key_location = entry_->key_location, .location = entry_->location};
  for (const Node& child : entry_->Table()) {
    if (child.key != "each" && child.key != "also_each") FillIn(node.children.emplace_back(child));
  }
  return node;
}

}  // namespace atomcheck
