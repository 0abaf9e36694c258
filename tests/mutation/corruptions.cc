#include "tests/mutation/corruptions.h"

#include <algorithm>
#include <set>

namespace atomcheck {
namespace {

bool IsOneOf(const std::string& key, std::initializer_list<std::string_view> keys) {
  return std::ranges::contains(keys, key);
}

// Where it can be, the result is still a well-formed entry, which only knowledge of the instruction
// can refute.
std::string Corrupted(const std::string& parent, const std::string& key, const std::string& text) {
  if (parent == "let" || parent == "comes_from" || parent == "goes_to" || key == "run_at")
    return Cat('(', text, ") ^ 1");
  if (IsOneOf(key, {"source", "caveat", "doubt", "assumes"}))
    return text.empty() ? "something" : "";
  if (IsOneOf(key, {"reads", "writes", "defined", "pads_with_zeros"})) return Cat("!(", text, ')');
  if (IsOneOf(key, {"phase", "merged"})) return Cat('(', text, ") * 2 + lane % 2");
  if (IsOneOf(key, {"aliases", "former_name"})) return text + "0";
  if (key == "reduce") return text == "add" ? "xor" : "add";
  if (key == "format") return text == "signed" ? "unsigned" : "signed";
  if (key == "proxy") return text == "async" ? "generic" : "async";
  if (key == "completion")
    return text == "tcgen05.wait::ld" ? "tcgen05.wait::st" : "tcgen05.wait::ld";
  if (key == "arch")
    return text.starts_with("gfx") ? (text == "gfx942" ? "gfx950" : "gfx942")
           : text == "sm_90"       ? "sm_80"
                                   : "sm_90";
  if (key == "space") return text == "shared" ? "global" : "shared";
  if (key == "evidence") return text == "assembled" ? "manual" : "assembled";
  if (key == "assembly")
    return ReplaceAll(ReplaceAll(ReplaceAll(text, "%to", "%was_to"), "%from", "%to"), "%was_to",
                      "%from");
  return Cat("max(1, 2 * (", text, "))");
}

void Collect(Node& entry, Node& node, const std::string& path, std::vector<Corruption>& all) {
  std::set<std::string> names = {entry.key};
  for (Node& child : node.children) {
    const bool is_item = node.kind == Node::Kind::kArray;
    const std::string field = is_item ? Cat(path, '[', &child - node.children.data(), ']')
                                      : Cat(path, path.empty() ? "" : ".", child.key);
    Collect(entry, child, field, all);
    if (!child.children.empty() || (child.key == "aliases" && !names.insert(child.text).second))
      continue;
    const Node before = child;
    child.number =
        child.kind == Node::Kind::kBoolean ? !child.number : std::max<int64_t>(1, 2 * child.number);
    if (child.kind == Node::Kind::kString) child.text = Corrupted(node.key, child.key, child.text);
    all.push_back({field, entry});
    child = before;
  }
}

}  // namespace

std::vector<Corruption> CorruptionsOf(const Node& entry) {
  Node changing = entry;
  std::vector<Corruption> all;
  Collect(changing, changing, "", all);
  return all;
}

}  // namespace atomcheck
